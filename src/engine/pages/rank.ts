// Ranks items across pages, with one page in memory at a time.

import { compareStandings, Ranking } from '../../core/results/ranking.ts';
import { isUnranked } from '../../core/results/steering.ts';
import type { Head } from '../../core/state/head.ts';
import type { Item } from '../../core/state/item.ts';
import type { Standing } from '../../core/state/measures.ts';
import { countPages, pageOf } from '../../core/state/page.ts';
import type { Contest, Leader, Steering } from '../../core/state/steering.ts';
import type { Tally } from '../../core/state/tally.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { untilCommanded } from '../give-way.ts';
import { readPage } from './pages.ts';
import { talliesUnder } from './shelves.ts';

const LEADERS = 5;

type Entry = [page: string, tally: Tally];

const isLacking = ([, { unranked }]: Entry): boolean => Boolean(unranked);

const bestOf = (entries: Entry[]): Entry[] =>
  entries
    .filter(([, { best }]) => best)
    .sort(([, a], [, b]) => compareStandings(a.best as Standing, b.best as Standing))
    .slice(0, LEADERS);

/** The best few items lie on the best few pages. A group may lie on any. */
export async function findLeaders(
  ledger: Ledger,
  head: Head,
  contest: Contest,
): Promise<Pick<Steering, 'leaders' | 'unranked'>> {
  const pagesUnder = async (entries: Entry[]): Promise<Entry[]> =>
    (await Promise.all(entries.map(([page]) => talliesUnder(ledger, head, Number(page))))).flatMap(Object.entries);
  const entries = Object.entries(head.tallies);
  const top = bestOf(await pagesUnder(bestOf(entries))).map(([page]) => Number(page));
  const pages = contest.metric.mean_over?.length && top.length > 0 ? allPages(head) : top;
  const ranking = await rankPages(ledger, head, contest, untilCommanded(ledger, head, pages));

  const lacking = (await pagesUnder(entries.filter(isLacking).slice(0, 1))).find(isLacking);
  const example = lacking && (await readPage(ledger, head, Number(lacking[0]))).items.find(isUnranked);
  return {
    leaders: await readRanked(ledger, head, ranking.leaders(LEADERS), ranking),
    unranked: example && `Item ${example.number}: ${example.reading?.value}`,
  };
}

export const allPages = ({ total }: Head): number[] => Array.from({ length: countPages(total) }, (_, page) => page);

export async function rankPages(
  ledger: Ledger,
  head: Head,
  contest: Contest,
  pages: Iterable<number> | AsyncIterable<number>,
  visit?: (item: Item) => void,
): Promise<Ranking> {
  const ranking = new Ranking(contest);
  for await (const page of pages) {
    for (const item of (await readPage(ledger, head, page)).items) {
      ranking.add(item);
      visit?.(item);
    }
  }
  return ranking;
}

/** Reads the items with these numbers, in the same order. */
export async function readRanked(ledger: Ledger, head: Head, numbers: number[], ranking: Ranking): Promise<Leader[]> {
  const places = new Map(numbers.map((number, place) => [number, place]));
  const ranked = new Array<Leader>(numbers.length);
  for (const page of new Set(numbers.map(pageOf))) {
    for (const item of (await readPage(ledger, head, page)).items) {
      const place = places.get(item.number);
      if (place !== undefined) ranked[place] = { item, group: ranking.groupOf(item) };
    }
  }
  return ranked;
}
