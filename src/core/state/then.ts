// A batch's `then` job, called the merge here. It is one more item, on a page of its own and outside the counts, so it
// has attempts, retries, stuck limits, cancels and logs as any other has.
//
//   items run ──they end within `tolerate`──▶ sealed ──a task writes the manifest──▶ the merge runs ──▶ the batch ends
//
// From the seal to the end the items' pages are left alone, as a finished batch's are, and `retry` is refused. So an
// ending has one manifest, and at most one merge that succeeds.
import type { Cause } from '../batch/batch.ts';
import type { Head } from './head.ts';
import { type Item, type ItemState, THEN_ITEM } from './item.ts';
import { countPages, type Page, THEN_PAGE } from './page.ts';
import { countItemStates, sum, type Tally } from './tally.ts';

/** What the merge's present attempts were given. */
export interface Manifest {
  opening: number;
  basis: string;
}

export interface ThenView {
  /** `skipped` if the batch ended before it could start. */
  state: ItemState | 'skipped';
  /** The number that asks for its attempts and its log. */
  item: number;
  /** The latest, once there is one. */
  job?: string | undefined;
  cause?: Cause | undefined;
  message?: string | undefined;
  outputs: Record<string, string>;
}

export type ThenTally = Manifest & { view: ThenView };

/** It has no parameters, and cannot start, until it has a manifest. */
export const newThenItem = (): Item => ({
  number: THEN_ITEM,
  params: {},
  template: -1,
  state: 'waiting',
  attempts: [],
  undecided: true,
});

export const isSealed = ({ merge, opening }: Head): boolean => merge?.sealedIn === opening.number;

/** Whether the merge has been given this ending's manifest. */
const isOffered = ({ tallies, opening }: Head): boolean => tallies[THEN_PAGE]?.merge?.opening === opening.number;

/** The pages that the batch's loop attends to. An earlier ending's merge may have left a stray. */
export function pagesInPlay(head: Head): number[] {
  const items = Array.from({ length: isSealed(head) ? 0 : countPages(head.total) }, (_, page) => page);
  return THEN_PAGE in head.tallies ? [...items, THEN_PAGE] : items;
}

export const talliesInPlay = (head: Head): Tally[] => pagesInPlay(head).flatMap((page) => head.tallies[page] ?? []);

/** What the loop is waiting for, the merge included. */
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

/** Whether the batch has a merge, and it has yet to succeed on what the items now come to. */
export function lacksThen(head: Head): boolean {
  const merge = head.tallies[THEN_PAGE]?.merge;
  return head.merge !== undefined && !(merge?.view.state === 'succeeded' && merge.basis === basisOf(head));
}

/** For when nothing is open and the items are within tolerance. Says whether a manifest is now to be written. */
export function seal(head: Head): boolean {
  if (!lacksThen(head) || head.halt || isOffered(head) || head.tallies[THEN_PAGE]?.live) return false;
  head.merge = { sealedIn: head.opening.number };
  head.look.left = head.look.left.filter((page) => page === THEN_PAGE);
  return true;
}

/** Lets the merge start, with a fresh budget. Only the first offer of an ending counts. */
export function offer(page: Page, head: Head, params: Item['params']): void {
  const isOutdated = page.orders > head.orders.length || (page.manifest?.opening ?? 0) >= head.opening.number;
  if (isOutdated) return;
  const { attempts = [], overrides } = page.items[0] ?? {};
  const { undecided: _decided, ...fresh } = newThenItem();
  page.items = [{ ...fresh, params, attempts, overrides, budgetFrom: attempts.length }];
  page.manifest = { opening: head.opening.number, basis: basisOf(head) };
  delete page.only;
}

export function viewThen(head: Head): ThenView | undefined {
  if (!head.merge) return undefined;
  const view = isOffered(head) || !lacksThen(head) ? head.tallies[THEN_PAGE]?.merge?.view : undefined;
  return view ?? { state: head.end ? 'skipped' : 'waiting', item: THEN_ITEM, outputs: {} };
}
