import type { Head } from '../../core/state/head.ts';
import { viewItem } from '../../core/views/item.ts';
import { summarize } from '../../core/views/summary.ts';
import type { FailureGroup, ItemView, Summary } from '../../core/views/types.ts';
import { findHead } from '../../engine/lookup.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { BatchQuery, ItemQuery, Slice } from './query.ts';
import { groupFailures, listBatches, listItems, readItem } from './read.ts';

export interface Reader {
  get(batch: string): Promise<Summary>;
  list(query?: BatchQuery): Promise<Slice<Summary>>;
  items(batch: string, query?: ItemQuery): Promise<Slice<ItemView>>;
  item(batch: string, item: number): Promise<ItemView>;
  failures(batch: string): Promise<FailureGroup[]>;
}

/** The part of a herd that needs only the ledger. It loads no SDK, so a command that only looks starts fast. */
export function readerOf(ledger: Ledger, caller?: string): Reader {
  const find = (batch: string): Promise<Head> => findHead(ledger, batch, caller);
  return {
    get: (batch) => find(batch).then(summarize),
    list: (query = {}) => listBatches(ledger, query),
    items: async (batch, query = {}) => listItems(ledger, await find(batch), query),
    async item(batch, item) {
      const head = await find(batch);
      return viewItem(await readItem(ledger, head, item), head);
    },
    failures: async (batch) => groupFailures(ledger, await find(batch)),
  };
}
