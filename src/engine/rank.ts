// A batch's items, best first. One page of them is in memory at a time, beside an index and the slice that is asked for.

import type { ItemQuery, Slice } from '../batches/queries/read.ts';
import { type Contest, compareStandings, Ranking } from '../core/results/ranking.ts';
import { changesOf, isUnranked, type Steering } from '../core/results/steering.ts';
import type { Head } from '../core/state/head.ts';
import type { Item } from '../core/state/item.ts';
import { countPages, PAGE_SIZE, pageOf } from '../core/state/page.ts';
import { type ItemView, viewItem } from '../core/views/summary.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { readPage } from './pages.ts';

const LEADERS = 5;
const INDEXES_KEPT = 4;

interface Index {
  ranking: Ranking;
  order: number[];
}

/** So that paging through a ranking makes it once, and sees one order while the batch runs. Any process can make it again. */
const indexes = new Map<string, Index>();

export async function rankItems(
  ledger: Ledger,
  head: Head,
  contest: Contest,
  query: ItemQuery,
): Promise<Slice<ItemView>> {
  const { state, cursor, limit = PAGE_SIZE } = query;
  const [, stamp = changesOf(head), from = 0] = /^(\d+)-(\d+)$/.exec(cursor ?? '') ?? [];
  const name = `${head.id} ${stamp} ${state}`;
  const index = (cursor && indexes.get(name)) || (await makeIndex(ledger, head, contest, state));
  const end = Number(from) + limit;
  const value = await viewItems(ledger, head, index.order.slice(Number(from), end), index.ranking);

  indexes.delete(name);
  if (end >= index.order.length) return { value };
  indexes.set(name, index);
  for (const old of [...indexes.keys()].slice(0, -INDEXES_KEPT)) indexes.delete(old);
  return { value, next: `${stamp}-${end}` };
}

/** Items in another state still count towards their group's mean. */
async function makeIndex(ledger: Ledger, head: Head, contest: Contest, state: ItemQuery['state']): Promise<Index> {
  const isWanted = new Uint8Array(head.total);
  const ranking = await rankPages(ledger, head, contest, allPages(head), (item) => {
    if (!state || item.state === state) isWanted[item.number] = 1;
  });
  return { ranking, order: ranking.order().filter((number) => isWanted[number]) };
}

/** The best few items lie on the best few pages. A group may lie on any. */
export async function findLeaders(
  ledger: Ledger,
  head: Head,
  contest: Contest,
): Promise<Pick<Steering, 'leaders' | 'unranked'>> {
  const tallies = Object.entries(head.tallies).map(([page, tally]) => ({ page: Number(page), ...tally }));
  const best = tallies.flatMap(({ page, best }) => (best ? { page, best } : []));
  const top = best.sort((a, b) => compareStandings(a.best, b.best)).slice(0, LEADERS);
  const pages = contest.metric.mean_over?.length && top.length > 0 ? allPages(head) : top.map(({ page }) => page);
  const ranking = await rankPages(ledger, head, contest, pages);

  const lacking = tallies.find(({ unranked }) => unranked);
  const example = lacking && (await readPage(ledger, head, lacking.page)).items.find(isUnranked);
  return {
    leaders: await viewItems(ledger, head, ranking.leaders(LEADERS), ranking),
    unranked: example && `Item ${example.number}: ${example.reading?.value}`,
  };
}

const allPages = ({ total }: Head): number[] => Array.from({ length: countPages(total) }, (_, page) => page);

async function rankPages(
  ledger: Ledger,
  head: Head,
  contest: Contest,
  pages: number[],
  visit?: (item: Item) => void,
): Promise<Ranking> {
  const ranking = new Ranking(contest);
  for (const page of pages) {
    for (const item of (await readPage(ledger, head, page)).items) {
      ranking.add(item);
      visit?.(item);
    }
  }
  return ranking;
}

async function viewItems(ledger: Ledger, head: Head, numbers: number[], ranking: Ranking): Promise<ItemView[]> {
  const places = new Map(numbers.map((number, place) => [number, place]));
  const views = new Array<ItemView>(numbers.length);
  for (const page of new Set(numbers.map(pageOf))) {
    for (const item of (await readPage(ledger, head, page)).items) {
      const place = places.get(item.number);
      if (place !== undefined) views[place] = { ...viewItem(item, head), group: ranking.groupOf(item) };
    }
  }
  return views;
}
