import { isSpread } from '../../state/targets.ts';
import { sumTallies } from '../../state/totals.ts';
import type { Gate } from '../gate.ts';

/** With this many PUTs unanswered, Azure is in trouble, and each further attempt is only more to settle later. */
export const MAX_UNANSWERED = 64;

/** Across workspaces, each target has this limit for itself. */
export const unanswered: Gate = (head) =>
  !isSpread(head) && sumTallies(head, (tally) => tally.unanswered?.count) >= MAX_UNANSWERED ? [{ room: 0 }] : [];
