import { sum } from '../base/objects.ts';
import type { Head } from './head.ts';
import { type Item, THEN_ITEM } from './item.ts';
import { type Page, THEN_PAGE } from './page.ts';
import { unshelvedPages } from './shelves.ts';
import type { Tally } from './tally.ts';
import { countItemStates } from './totals.ts';

/** The `then` job's item has no parameters, and cannot start, until it has a manifest. */
export const newThenItem = (): Item => ({
  number: THEN_ITEM,
  params: {},
  template: -1,
  state: 'waiting',
  attempts: [],
  undecided: true,
});

export const isSealed = ({ merge, opening }: Head): boolean => merge?.sealedIn === opening.number;

/** Whether the `then` job has been given this ending's manifest. */
export const isOffered = ({ tallies, opening }: Head): boolean => tallies[THEN_PAGE]?.merge?.opening === opening.number;

/** The pages that the batch's loop attends to. An earlier ending's `then` job may have left a stray. */
export function pagesInPlay(head: Head): number[] {
  const items = isSealed(head) ? [] : unshelvedPages(head);
  return THEN_PAGE in head.tallies ? [...items, THEN_PAGE] : items;
}

export const talliesInPlay = (head: Head): Tally[] => pagesInPlay(head).flatMap((page) => head.tallies[page] ?? []);

/** What the loop is waiting for, the `then` job included. */
export function countOpen(head: Head): { waiting: number; active: number } {
  const items = isSealed(head) ? { waiting: 0, active: 0 } : countItemStates(head);
  const { waiting = 0, active = 0 } = head.tallies[THEN_PAGE]?.counts ?? {};
  return { waiting: items.waiting + (isOffered(head) ? waiting : 0), active: items.active + active };
}

/** Changes whenever the succeeded attempts do, or their metrics come to be read, so that `then` reruns only on new results. */
function basisOf(head: Head): string {
  const tallies = Object.entries(head.tallies).flatMap(([page, tally]) => (Number(page) === THEN_PAGE ? [] : tally));
  const unread = tallies.filter((tally) => tally.refusals?.metric).length;
  return `${countItemStates(head).succeeded}+${sum(tallies, (tally) => tally.superseded)}${unread ? `-${unread}` : ''}`;
}

/** Whether the batch has a `then` job, and it has yet to succeed on what the items now come to. */
export function lacksThen(head: Head): boolean {
  const then = head.tallies[THEN_PAGE]?.merge;
  return head.merge !== undefined && !(then?.view.state === 'succeeded' && then.basis === basisOf(head));
}

/** Call it when nothing is open and the items are within tolerance. Says whether a manifest is now to be written. */
export function seal(head: Head): boolean {
  if (!lacksThen(head) || head.halt || isOffered(head) || head.tallies[THEN_PAGE]?.live) return false;
  head.merge = { sealedIn: head.opening.number };
  head.look.left = head.look.left.filter((page) => page === THEN_PAGE);
  return true;
}

/** Lets the `then` job start, with a fresh budget. Only the first offer of an ending counts. */
export function offer(page: Page, head: Head, params: Item['params']): void {
  const isOutdated = page.orders > head.lastOrder || (page.manifest?.opening ?? 0) >= head.opening.number;
  if (isOutdated) return;
  const { attempts = [], overrides } = page.items[0] ?? {};
  const { undecided: _decided, ...fresh } = newThenItem();
  page.items = [{ ...fresh, params, attempts, overrides, budgetFrom: attempts.length }];
  page.manifest = { opening: head.opening.number, basis: basisOf(head) };
  delete page.only;
}

export function pagesWhere(head: Head, test: (tally: Tally | undefined, page: number) => unknown): number[] {
  return pagesInPlay(head).filter((page) => test(head.tallies[page], page));
}
