// What the dashboard asks for, again and again. It takes every item, so a page is kept in memory, pared down, for as long
// as the head shows that it has not changed. Any process can do without that memory.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { headline } from '../../core/attempts/causes/headline.ts';
import type { Head } from '../../core/state/head.ts';
import type { Attempt, Item } from '../../core/state/item.ts';
import { countPages, THEN_PAGE } from '../../core/state/page.ts';
import { talliedPages, tallyOf } from '../../core/state/shelves.ts';
import { type Leaderboard, type LeaderboardQuery, leaderboardOf } from '../../core/views/overview/leaderboard.ts';
import { type Overview, overviewOf } from '../../core/views/overview/overview.ts';
import { summarize } from '../../core/views/summary.ts';
import { findHead } from '../../engine/lookup.ts';
import { readPage } from '../../engine/pages.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';

const READS_AT_ONCE = 16;
/** How much is kept of the batches that were asked for last. The very last is kept whatever its size. */
const PAGES_KEPT = 1000;

type KeptPages = Map<number, { stamp: string; items: Promise<Item[]> }>;
const kept = new WeakMap<Ledger, LRUCache<string, KeptPages>>();

export async function readOverview({ ledger, clock, isDriven, studio }: Services, batch: string): Promise<Overview> {
  const head = await findHead(ledger, batch);
  const pages = talliedPages(head).filter((page) => page !== THEN_PAGE);
  const items = await readItems(ledger, head, pages);
  const isAbandoned = !head.end && (await isDriven?.(head)) === false;
  return { ...overviewOf(summarize(head), items, clock.now()), isAbandoned, lastOrder: head.lastOrder, studio };
}

export async function readLeaderboard(
  { ledger, clock }: Services,
  batch: string,
  query: LeaderboardQuery,
): Promise<Leaderboard> {
  const head = await findHead(ledger, batch);
  const pages = Array.from({ length: countPages(head.total) }, (_, page) => page);
  return leaderboardOf(await readItems(ledger, head, pages), head, query, head.end?.at ?? clock.now());
}

async function readItems(ledger: Ledger, head: Head, numbers: number[]): Promise<Item[]> {
  const pages = keptPagesOf(ledger, head.id);
  const limit = pLimit(READS_AT_ONCE);
  const read = (number: number): Promise<Item[]> => {
    const stamp = `${tallyOf(head, number)?.shelf ?? tallyOf(head, number)?.version} ${head.lastOrder} ${head.revision} ${head.prepared}`;
    const known = pages.get(number);
    if (known?.stamp === stamp) return known.items;
    const items = limit(async () => (await readPage(ledger, head, number)).items.map(pare));
    pages.set(number, { stamp, items });
    items.catch(() => pages.delete(number));
    return items;
  };
  return (await Promise.all(numbers.map(read))).flat();
}

function keptPagesOf(ledger: Ledger, batch: string): KeptPages {
  const batches = kept.get(ledger) ?? new LRUCache<string, KeptPages>({ maxSize: PAGES_KEPT, sizeCalculation });
  const pages = batches.get(batch) ?? new Map();
  // The cache measures a batch only when it is added, and its pages have grown since.
  batches.delete(batch);
  kept.set(ledger, batches.set(batch, pages));
  return pages;
}

const sizeCalculation = (pages: KeptPages): number => Math.min(pages.size + 1, PAGES_KEPT);

function pare({ number, params, template, state, attempts, reading }: Item): Item {
  return { number, params, template, state, attempts: attempts.map(pareAttempt), reading };
}

/** The ends of logs and the outputs' addresses are most of a page. */
function pareAttempt({ job, revision, target, recordedAt, startedAt, overrides, cancel, end }: Attempt): Attempt {
  const failure = end?.failure && { cause: end.failure.cause, message: headline(end.failure) };
  return { job, revision, target, recordedAt, startedAt, overrides, cancel, end: end && { at: end.at, failure } };
}
