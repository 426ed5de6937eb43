// A batch's items, best first. One page of them is in memory at a time, beside an index and the slice that is asked for.

import { LRUCache } from 'lru-cache';
import type { Ranking } from '../../core/results/ranking.ts';
import { changesOf } from '../../core/results/steering.ts';
import type { Head } from '../../core/state/head.ts';
import { PAGE_SIZE } from '../../core/state/page.ts';
import type { Contest } from '../../core/state/steering.ts';
import { viewLeader } from '../../core/views/item.ts';
import type { ItemView } from '../../core/views/types.ts';
import { allPages, rankPages, readRanked } from '../../engine/pages/rank.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { PageReader } from './page-reader.ts';
import type { ItemQuery, Slice } from './query.ts';
import { Spool } from './spool.ts';

const INDEXES_KEPT = 4;

interface Index {
  ranking: Ranking;
  order: number[];
  /** A slice's items lie on pages all over the batch, which would all be read again for each slice. */
  spool: Spool | undefined;
  leftOut: PageReader['leftOut'];
}

/** Rankings are kept, so that paging through one makes it once and sees one order. Any process can make it again. */
const indexes = new LRUCache<string, Index>({ max: INDEXES_KEPT, dispose: ({ spool }) => spool?.close() });

export async function rankItems(
  ledger: Ledger,
  head: Head,
  contest: Contest,
  query: ItemQuery,
): Promise<Slice<ItemView>> {
  const { state, cursor, limit = PAGE_SIZE } = query;
  const [, stamp = changesOf(head), from = 0] = /^(\d+)-(\d+)$/.exec(cursor ?? '') ?? [];
  const name = `${head.id} ${stamp} ${state} ${query.partial}`;
  // Whoever asks for the first few items seldom goes on.
  const isPaging = cursor !== undefined || (limit >= PAGE_SIZE && limit < head.total);
  const kept = cursor ? indexes.get(name) : undefined;
  const index = kept ?? (await makeIndex(ledger, head, contest, query, isPaging ? new Spool(head.total) : undefined));
  const { ranking, order, spool, leftOut } = index;
  if (!kept) indexes.set(name, index);

  const end = Number(from) + limit;
  const numbers = order.slice(Number(from), end);
  const spooled = spool?.read(numbers)?.map((item) => ({ item, group: ranking.groupOf(item) }));
  const value = (spooled ?? (await readRanked(ledger, head, numbers, ranking))).map((each) => viewLeader(each, head));
  if (end < order.length) return { value, next: `${stamp}-${end}`, ...leftOut };
  indexes.delete(name);
  return { value, ...leftOut };
}

/** Items in another state still count towards their group's mean. */
async function makeIndex(
  ledger: Ledger,
  head: Head,
  contest: Contest,
  { state, partial }: ItemQuery,
  spool: Spool | undefined,
): Promise<Index> {
  const isWanted = new Uint8Array(head.total);
  const reader = new PageReader(ledger, head, partial);
  try {
    const ranking = await rankPages(ledger, head, contest, reader.readable(allPages(head)), (item) => {
      if (state && item.state !== state) return;
      isWanted[item.number] = 1;
      spool?.add(item);
    });
    return { ranking, order: ranking.order().filter((number) => isWanted[number]), spool, leftOut: reader.leftOut };
  } catch (error) {
    spool?.close();
    throw error;
  }
}
