// Stores and fetches the shelves of `core/state/shelves.ts`.

import { shelve, shelvesToEmpty, shelvesToFill } from '../../core/loop/shelving.ts';
import type { Head } from '../../core/state/head.ts';
import { pagesOnShelf, type Shelf } from '../../core/state/shelves.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { digest } from '../../support/digest.ts';
import { newsOf, readStoredPages } from './pages.ts';

/** Call it after a round, on the head that is about to be stored. A shelf is named for its content, so it never changes. */
export async function fillShelves(ledger: Ledger, head: Head): Promise<void> {
  for (const [first, shelf] of shelvesToFill(head)) {
    const name = `${first}-${digest(shelf).slice(0, 12)}`;
    await ledger.shelves(head.id).create(name, shelf);
    shelve(head, first, shelf, name);
  }
}

/** Call it before a round, so that the round sees every page that has an order to carry out. */
export async function emptyShelves(ledger: Ledger, head: Head): Promise<void> {
  for (const first of shelvesToEmpty(head)) Object.assign(head.tallies, await talliesUnder(ledger, head, first));
}

/** The tallies that the head's entry for a page stands for. A shelf that is lost is counted again from its pages. */
export async function talliesUnder(ledger: Ledger, head: Head, page: number): Promise<Shelf> {
  const tally = head.tallies[page];
  if (!tally?.shelf) return tally ? { [page]: tally } : {};
  const shelf = await ledger.shelves(head.id).read(tally.shelf).catch(skipUnreadable);
  if (shelf) return shelf;
  const pages = newsOf(await readStoredPages(ledger, head.id, pagesOnShelf(page)), head, head.roundAt);
  return Object.fromEntries(pages.map((each) => [each.number, each.tally]));
}
