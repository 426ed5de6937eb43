import { slotsTaken } from '../../state/totals.ts';
import type { Gate } from '../gate.ts';

/** A stage has a limit of its own, and shares the batch's with the other stages. */
export const concurrency: Gate = (head) => [
  { room: Math.min(head.policy.concurrency - slotsTaken(head), head.room ?? Infinity) },
];
