// When the items of a batch, or of a stage's run, have come to their end.

import { NEVER } from '../base/time.ts';
import { steerDueAt } from '../results/steering.ts';
import type { Head } from '../state/head.ts';
import { pagesBehind } from '../state/orders.ts';
import { countItemStates, sumTallies, toleratedItems } from '../state/totals.ts';

/** Whether the tallies can be believed: no order and no grant is on its way to a page. */
export const hasCaughtUp = (head: Head): boolean =>
  Object.keys(head.grants).length === 0 && pagesBehind(head).length === 0;

export const mustPrepare = ({ prepared, halt }: Head): boolean => !prepared && !halt;

export function hasOpenItems(head: Head): boolean {
  const { waiting, active } = countItemStates(head);
  return waiting + active + sumTallies(head, ({ unread, packs }) => unread || packs) > 0 || !hasCaughtUp(head);
}

/** Nothing is left to run, to read or to rank. */
export const hasSettled = (head: Head): boolean =>
  !mustPrepare(head) && !hasOpenItems(head) && steerDueAt(head) === NEVER;

export function isTolerable(head: Head): boolean {
  const { failed, canceled } = countItemStates(head);
  return head.prepared && failed + canceled <= toleratedItems(head);
}
