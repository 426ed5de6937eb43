// A wave must end before the next begins, so a task that reads page after page would hold up a cancel.
import type { Head } from '../core/state/head.ts';
import type { Ledger } from '../ledger/ledger.ts';

/** Thrown by a long task that gives way to a command. Nothing is wrong, and it will be run again. */
export class GaveWay extends Error {}

const PAGES_BETWEEN_CHECKS = 16;

/** Gives the pages one by one, until the batch has a new order. */
export async function* untilCommanded(ledger: Ledger, head: Head, pages: number[]): AsyncGenerator<number> {
  for (const [at, page] of pages.entries()) {
    const isDue = at > 0 && at % PAGES_BETWEEN_CHECKS === 0;
    if (isDue && (await ledger.heads.read(head.id))?.lastOrder !== head.lastOrder) throw new GaveWay();
    yield page;
  }
}
