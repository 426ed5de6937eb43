// A batch's items. Nothing here writes, and no more than a page of them is in memory at a time.

import type { ItemName } from '../../core/batch/ids.ts';
import type { Head } from '../../core/state/head.ts';
import type { Item } from '../../core/state/item.ts';
import { concernsOf } from '../../core/state/orders.ts';
import { countPages, PAGE_SIZE, pageOf } from '../../core/state/page.ts';
import { tallyOf } from '../../core/state/shelves.ts';
import { locateForLooking, resultHeads } from '../../core/state/stages.ts';
import { untouchedState } from '../../core/state/totals.ts';
import { viewItem } from '../../core/views/item.ts';
import type { ItemView } from '../../core/views/types.ts';
import { readPage } from '../../engine/pages/pages.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { PageReader } from './page-reader.ts';
import type { ItemQuery, Slice } from './query.ts';

/** With stages, one stage after another. Their cursor is the stage's name, a dot, and the cursor within it. */
export async function listItems(ledger: Ledger, batch: Head, query: ItemQuery): Promise<Slice<ItemView>> {
  const heads = resultHeads(batch, query.stage);
  if (heads[0] === batch) return listItemsOf(ledger, batch, query);
  const { limit = PAGE_SIZE } = query;
  let [stage, cursor] = query.cursor?.split('.') ?? [];
  const all: Slice<ItemView> = { value: [] };
  for (const head of heads.slice(
    Math.max(
      0,
      heads.findIndex((each) => each.stage?.name === stage),
    ),
  )) {
    if (all.value.length >= limit) return { ...all, next: head.stage?.name };
    const { value, warnings, next } = await listItemsOf(ledger, head, {
      ...query,
      cursor,
      limit: limit - all.value.length,
    });
    all.value = all.value.concat(value);
    if (warnings) all.warnings = [...(all.warnings ?? []), ...warnings];
    if (next) return { ...all, next: `${head.stage?.name}.${next}` };
    cursor = undefined;
  }
  return all;
}

async function listItemsOf(ledger: Ledger, head: Head, query: ItemQuery): Promise<Slice<ItemView>> {
  if (query.order === 'rank' && head.steering)
    return (await import('./rank.ts')).rankItems(ledger, head, head.steering, query);
  const { state, cursor, limit = PAGE_SIZE } = query;
  const from = Math.max(0, Math.trunc(Number(cursor)) || 0);
  const concerns = concernsOf(head);
  const mayHold = (page: number): boolean => {
    const tally = tallyOf(head, page);
    if (!state || page in head.grants || tally?.live || concerns(page, tally)) return true;
    return tally ? state in tally.counts : state === untouchedState(head.orders);
  };
  const value: ItemView[] = [];
  const reader = new PageReader(ledger, head, query.partial);
  for await (const item of itemsOf(reader, head, (page) => page >= pageOf(from) && mayHold(page))) {
    if (item.number < from || (state && item.state !== state)) continue;
    value.push(viewItem(item, head));
    if (value.length >= limit && item.number + 1 < head.total)
      return { value, next: String(item.number + 1), ...reader.leftOut };
  }
  return { value, ...reader.leftOut };
}

/** An item, and the head that it belongs to. */
export async function readItem(ledger: Ledger, batch: Head, name: ItemName): Promise<{ item: Item; head: Head }> {
  const { head, number } = locateForLooking(batch, name);
  return { item: (await readPage(ledger, head, pageOf(number))).items[number % PAGE_SIZE] as Item, head };
}

async function* itemsOf(reader: PageReader, head: Head, isWanted: (page: number) => boolean): AsyncGenerator<Item> {
  for (let page = 0; page < countPages(head.total); page++) {
    if (isWanted(page)) yield* (await reader.read(page))?.items ?? [];
  }
}
