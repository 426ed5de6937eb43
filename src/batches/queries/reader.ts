import type { Head } from '../../core/state/head.ts';
import { summarize, viewItem } from '../../core/views/summary.ts';
import { findHead } from '../../engine/lookup.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Herd } from '../herd.ts';
import { groupFailures, listBatches, listItems, readItem } from './read.ts';

/** The part of a herd that needs only the ledger. It loads no SDK, so a command that only looks starts fast. */
export function readerOf(ledger: Ledger, caller?: string): Pick<Herd, 'get' | 'list' | 'items' | 'item' | 'failures'> {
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
