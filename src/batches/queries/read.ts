// Looking at batches. Nothing here writes, and no more than a page of items is in memory at a time.

import { checkItems } from '../../core/loop/control.ts';
import type { Head } from '../../core/state/head.ts';
import { type Item, THEN_ITEM } from '../../core/state/item.ts';
import { concernsOf } from '../../core/state/orders.ts';
import { countPages, PAGE_SIZE, pageOf } from '../../core/state/page.ts';
import { tallyOf } from '../../core/state/shelves.ts';
import { untouchedState } from '../../core/state/totals.ts';
import { groupFailure, viewItem } from '../../core/views/item.ts';
import { summarize } from '../../core/views/summary.ts';
import { type FailureGroup, type ItemView, isFinished, type Summary } from '../../core/views/types.ts';
import { claimOfKey, listBatchIds, newestFirst, stampOf, unfinishedIds } from '../../engine/lookup.ts';
import { readPage } from '../../engine/pages.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { type BatchQuery, Gathering, type ItemQuery, type Slice } from './query.ts';

/** Newest first. */
export async function listBatches(ledger: Ledger, query: BatchQuery): Promise<Slice<Summary>> {
  const { state, key, owner, cursor, limit = 50 } = query;
  const claimed = key === undefined ? undefined : await ledger.claims.read(claimOfKey(key));
  const candidates = async (): Promise<string[]> => {
    if (key !== undefined) return claimed ? [claimed.head.id] : [];
    return state && !isFinished(state) ? newestFirst(await unfinishedIds(ledger)) : listBatchIds(ledger);
  };
  const found = new Gathering<Summary>();
  for (const id of (await candidates()).filter((id) => !cursor || stampOf(id) <= cursor)) {
    if (found.value.length >= limit) return found.until(stampOf(id));
    const head = await ledger.heads.read(id).catch(found.skip);
    const summary = head && !head.deleted && (!owner || head.owner === owner) && summarize(head);
    if (summary && (!state || summary.state === state)) found.value.push(summary);
  }
  return found.until(undefined);
}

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

/** The largest group first. */
export async function groupFailures(ledger: Ledger, head: Head): Promise<FailureGroup[]> {
  const groups = new Map<string, FailureGroup>();
  const mayHold = (page: number): boolean => {
    const tally = tallyOf(head, page);
    return Boolean(
      tally &&
        !tally.unreadable &&
        (tally.counts.failed || tally.endedJobs + (tally.reused ?? 0) > (tally.counts.succeeded ?? 0)),
    );
  };
  for await (const item of itemsOf(ledger, head, mayHold)) groupFailure(groups, item);
  return [...groups.values()].sort((a, b) => b.count - a.count);
}

async function* itemsOf(ledger: Ledger, head: Head, isWanted: (page: number) => boolean): AsyncGenerator<Item> {
  for (let page = 0; page < countPages(head.total); page++) {
    if (isWanted(page)) yield* (await readPage(ledger, head, page)).items;
  }
}
