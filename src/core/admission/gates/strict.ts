import type { Head } from '../../state/head.ts';
import { countItemStates, toleratedItems } from '../../state/totals.ts';
import type { Gate } from '../gate.ts';

/** The items that a retry left as they were do not count, or a retry of a few would never start. */
export function isPastTolerance(head: Head): boolean {
  const { failed, canceled } = countItemStates(head);
  return failed + canceled - (head.opening.lostBefore ?? Infinity) > toleratedItems(head);
}

/** With `fail_fast: strict`, a batch that can no longer succeed starts nothing more. */
export const strict: Gate = (head) =>
  head.policy.fail_fast === 'strict' && isPastTolerance(head)
    ? [{ room: 0, reason: 'The live jobs. No more start, since more items failed than are tolerated.' }]
    : [];
