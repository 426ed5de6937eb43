// A batch's items. Nothing here writes, and no more than a page of them is in memory at a time.

import { checkItems } from '../../core/loop/control.ts';
import type { Head } from '../../core/state/head.ts';
import { type Item, THEN_ITEM } from '../../core/state/item.ts';
import { concernsOf } from '../../core/state/orders.ts';
import { countPages, PAGE_SIZE, pageOf } from '../../core/state/page.ts';
import { tallyOf } from '../../core/state/shelves.ts';
import { untouchedState } from '../../core/state/totals.ts';
import { viewItem } from '../../core/views/item.ts';
import type { ItemView } from '../../core/views/types.ts';
import { readPage } from '../../engine/pages.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { ItemQuery, Slice } from './query.ts';

export async function listItems(ledger: Ledger, head: Head, query: ItemQuery): Promise<Slice<ItemView>> {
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
  for await (const item of itemsOf(ledger, head, (page) => page >= pageOf(from) && mayHold(page))) {
    if (item.number < from || (state && item.state !== state)) continue;
    value.push(viewItem(item, head));
    if (value.length >= limit && item.number + 1 < head.total) return { value, next: String(item.number + 1) };
  }
  return { value };
}

export async function readItem(ledger: Ledger, head: Head, number: number): Promise<Item> {
  if (number !== THEN_ITEM || !head.merge) checkItems(head, [number]);
  return (await readPage(ledger, head, pageOf(number))).items[number % PAGE_SIZE] as Item;
}

async function* itemsOf(ledger: Ledger, head: Head, isWanted: (page: number) => boolean): AsyncGenerator<Item> {
  for (let page = 0; page < countPages(head.total); page++) {
    if (isWanted(page)) yield* (await readPage(ledger, head, page)).items;
  }
}
