// A batch's items, best first. One page of them is in memory at a time, beside an index and the slice that is asked for.

import { LRUCache } from 'lru-cache';
import type { Ranking } from '../../core/results/ranking.ts';
import { changesOf } from '../../core/results/steering.ts';
import type { Head } from '../../core/state/head.ts';
import { PAGE_SIZE } from '../../core/state/page.ts';
import type { Contest } from '../../core/state/steering.ts';
import { viewLeader } from '../../core/views/item.ts';
import type { ItemView } from '../../core/views/types.ts';
import { allPages, rankPages, readRanked } from '../../engine/rank.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { ItemQuery, Slice } from './query.ts';

const INDEXES_KEPT = 4;

interface Index {
  ranking: Ranking;
  order: number[];
}

/** So that paging through a ranking makes it once, and sees one order while the batch runs. Any process can make it again. */
const indexes = new LRUCache<string, Index>({ max: INDEXES_KEPT });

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
  const ranked = await readRanked(ledger, head, index.order.slice(Number(from), end), index.ranking);
  const value = ranked.map((each) => viewLeader(each, head));

  indexes.delete(name);
  if (end >= index.order.length) return { value };
  indexes.set(name, index);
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
