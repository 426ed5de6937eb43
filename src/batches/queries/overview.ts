// What the dashboard asks for, again and again. It takes every item, so a page is kept in memory, pared down, for as long
// as the head shows that it has not changed. Any process can do without that memory.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { headline } from '../../core/attempts/causes/headline.ts';
import type { Head } from '../../core/state/head.ts';
import type { Attempt, Item } from '../../core/state/item.ts';
import { countPages } from '../../core/state/page.ts';
import { talliedPages, tallyOf } from '../../core/state/shelves.ts';
import { type Leaderboard, type LeaderboardQuery, leaderboardOf } from '../../core/views/overview/leaderboard.ts';
import { type Outlook, type Overview, overviewOf } from '../../core/views/overview/overview.ts';
import { MOST_CURVES } from '../../core/views/overview/plots.ts';
import { sample } from '../../core/views/overview/sample.ts';
import { summarize } from '../../core/views/summary.ts';
import { findHead, newestFirst, unfinishedIds } from '../../engine/lookup.ts';
import { readPage } from '../../engine/pages.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';

const READS_AT_ONCE = 16;
const MOST_UNFINISHED = 100;
/** How much is kept of the batches that were asked for last. The very last is kept whatever its size. */
const PAGES_KEPT = 1000;

type KeptPages = Map<number, { stamp: string; items: Promise<Item[]> }>;
const kept = new WeakMap<Ledger, LRUCache<string, KeptPages>>();

export async function readOutlook({ ledger, isDriven }: Services): Promise<Outlook> {
  const limit = pLimit(READS_AT_ONCE);
  const ids = newestFirst(await unfinishedIds(ledger)).slice(0, MOST_UNFINISHED);
  const found = await limit.map(ids, (id) => ledger.heads.read(id).catch(skipUnreadable));
  const heads = found.flatMap((head) => (head && !head.end && !head.deleted ? head : []));
  const abandoned = await limit.map(heads, async (head) => ((await isDriven?.(head)) === false ? head.id : []));
  return { unfinished: heads.map(summarize), abandoned: abandoned.flat(), firesSchedules: !isDriven };
}

export async function readOverview({ ledger, clock, isDriven, studio }: Services, batch: string): Promise<Overview> {
  const head = await findHead(ledger, batch);
  // A configuration is complete only with all its folds, and some may be on pages that have not been made.
  const pages = head.steering?.metric.mean_over ? allPages(head) : talliedPages(head);
  const items = await readItems(ledger, head, pages);
  const isAbandoned = !head.end && (await isDriven?.(head)) === false;
  return { ...overviewOf(head, items, clock.now()), isAbandoned, studio };
}

export async function readLeaderboard(
  { ledger, clock }: Services,
  batch: string,
  query: LeaderboardQuery,
): Promise<Leaderboard> {
  const head = await findHead(ledger, batch);
  return leaderboardOf(await readItems(ledger, head, allPages(head)), head, query, head.end?.at ?? clock.now());
}

const allPages = ({ total }: Head): number[] => Array.from({ length: countPages(total) }, (_, page) => page);

async function readItems(ledger: Ledger, head: Head, numbers: number[]): Promise<Item[]> {
  const pages = keptPagesOf(ledger, head.id);
  const limit = pLimit(READS_AT_ONCE);
  const read = (number: number): Promise<Item[]> => {
    const stamp = `${tallyOf(head, number)?.shelf ?? tallyOf(head, number)?.version} ${head.lastOrder} ${head.revision} ${head.prepared}`;
    const known = pages.get(number);
    if (known?.stamp === stamp) return known.items;
    const items = limit(async () => pare((await readPage(ledger, head, number)).items));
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

/** A curve keeps its marks only if it is in its page's sample, as it must be to be in the batch's. */
function pare(items: Item[]): Item[] {
  const drawn = new Set(
    sample(
      items.filter(({ curve }) => curve),
      MOST_CURVES,
    ),
  );
  return items.map((item) => {
    const { number, params, template, state, attempts, undecided, reading } = item;
    const curve = !item.curve || drawn.has(item) ? item.curve : { ...item.curve, marks: [] };
    return { number, params, template, state, attempts: attempts.map(pareAttempt), undecided, reading, curve };
  });
}

/** The ends of logs and the outputs' addresses are most of a page. */
function pareAttempt({ end, ...attempt }: Attempt): Attempt {
  const failure = end?.failure && { cause: end.failure.cause, message: '', reason: headline(end.failure) };
  return { ...attempt, end: end && { at: end.at, failure } };
}
