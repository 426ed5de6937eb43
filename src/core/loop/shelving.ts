// When pages go onto a shelf, and when they come back. `state/shelves.ts` says why.

import { sum } from '../base/objects.ts';
import { compareStandings } from '../results/ranking.ts';
import type { Head } from '../state/head.ts';
import { ITEM_STATES } from '../state/item.ts';
import { concernsOf, pagesBehind } from '../state/orders.ts';
import { addPaces } from '../state/pack.ts';
import { pagesOnShelf, type Shelf, shelfOf, unshelvedPages } from '../state/shelves.ts';
import { isOpen, type Tally } from '../state/tally.ts';
import { addUses } from '../state/use.ts';

/** The runs of finished pages, each under its first page. */
export function shelvesToFill(head: Head): [first: number, shelf: Shelf][] {
  const behind = new Set(pagesBehind(head));
  const isFinished = (page: number): boolean => {
    const tally = head.tallies[page];
    return (
      tally !== undefined &&
      !isOpen(tally) &&
      !tally.refusals?.metric &&
      !tally.unreadable &&
      !behind.has(page) &&
      !(page in head.grants)
    );
  };
  return unshelvedPages(head)
    .filter((page) => page === shelfOf(page) && pagesOnShelf(page).every(isFinished))
    .map((first) => [
      first,
      Object.fromEntries(pagesOnShelf(first).map((page) => [page, head.tallies[page] as Tally])),
    ]);
}

/** Call it once the shelf's record is stored under `name`. */
export function shelve(head: Head, first: number, shelf: Shelf, name: string): void {
  const tallies = Object.values(shelf);
  const total = (figure: (tally: Tally) => number | undefined): number | undefined => sum(tallies, figure) || undefined;
  for (const page of pagesOnShelf(first)) delete head.tallies[page];
  const counts = ITEM_STATES.map((state) => [state, total(({ counts }) => counts[state])]);
  head.tallies[first] = {
    shelf: name,
    version: 0,
    orders: head.lastOrder,
    grant: 0,
    counts: Object.fromEntries(counts.filter(([, count]) => count)),
    jobs: sum(tallies, ({ jobs }) => jobs),
    endedJobs: sum(tallies, ({ endedJobs }) => endedJobs),
    nodeMs: sum(tallies, ({ nodeMs }) => nodeMs),
    pace: addPaces(tallies.map(({ pace }) => pace)),
    use: addUses(tallies.flatMap(({ use = {} }) => Object.entries(use))),
    reused: total(({ reused }) => reused),
    superseded: total(({ superseded }) => superseded),
    unranked: total(({ unranked }) => unranked),
    best: tallies.flatMap(({ best }) => (best ? [best] : [])).sort(compareStandings)[0],
    refusals: tallies.find(({ refusals }) => refusals)?.refusals,
  };
}

/** The first pages of the shelves that an order concerns. */
export function shelvesToEmpty(head: Head): number[] {
  const concerns = concernsOf(head);
  return Object.entries(head.tallies).flatMap(([page, tally]) =>
    tally.shelf && pagesOnShelf(Number(page)).some((each) => concerns(each, tally)) ? Number(page) : [],
  );
}
