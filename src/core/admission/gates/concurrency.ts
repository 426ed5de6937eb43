import { sum } from '../../base/objects.ts';
import { sumTallies } from '../../state/totals.ts';
import type { Gate } from '../gate.ts';

/** A slot is taken from the moment that it is granted. */
export const concurrency: Gate = (head) => {
  const granted = sum(Object.values(head.grants), (grant) => grant.slots);
  return [{ room: head.policy.concurrency - sumTallies(head, (tally) => tally.live) - granted }];
};
