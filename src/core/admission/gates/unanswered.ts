import { sumTallies } from '../../state/totals.ts';
import type { Gate } from '../gate.ts';

/** With this many PUTs unanswered, Azure is in trouble, and each further attempt is only more to settle later. */
const MAX_UNANSWERED = 64;

export const unanswered: Gate = (head) =>
  sumTallies(head, (tally) => tally.unanswered?.count) >= MAX_UNANSWERED ? [{ room: 0 }] : [];
