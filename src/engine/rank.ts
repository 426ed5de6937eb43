// Ranks items across pages, with one page in memory at a time.

import { compareStandings, Ranking } from '../core/results/ranking.ts';
import { isUnranked } from '../core/results/steering.ts';
import type { Head } from '../core/state/head.ts';
import type { Item } from '../core/state/item.ts';
import { countPages, pageOf } from '../core/state/page.ts';
import type { Contest, Leader, Steering } from '../core/state/steering.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { readPage } from './pages.ts';

const LEADERS = 5;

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
    leaders: await readRanked(ledger, head, ranking.leaders(LEADERS), ranking),
    unranked: example && `Item ${example.number}: ${example.reading?.value}`,
  };
}

export const allPages = ({ total }: Head): number[] => Array.from({ length: countPages(total) }, (_, page) => page);

export async function rankPages(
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

/** These items, in this order. */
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
