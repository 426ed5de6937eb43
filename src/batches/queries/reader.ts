import type { ItemName } from '../../core/batch/ids.ts';
import type { Head } from '../../core/state/head.ts';
import { viewItem } from '../../core/views/item.ts';
import type { ItemView } from '../../core/views/types.ts';
import { findHead } from '../../engine/heads/lookup.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Clock } from '../../support/clock.ts';
import type { ItemQuery, Slice } from './query.ts';
import { listItems, readItem } from './read.ts';
import { type Summaries, summariesOf } from './summaries.ts';

export interface Reader extends Summaries {
  items(batch: string, query?: ItemQuery): Promise<Slice<ItemView>>;
  item(batch: string, item: ItemName): Promise<ItemView>;
}

/** The part of a herd that needs only the ledger. It loads no SDK, so a command that only reads starts fast. */
export function readerOf(ledger: Ledger, caller?: string, clock?: Clock): Reader {
  const find = (batch: string): Promise<Head> => findHead(ledger, batch, caller);
  return {
    ...summariesOf(ledger, caller, clock),
    items: async (batch, query = {}) => listItems(ledger, await find(batch), query),
    async item(batch, name) {
      const { item, head } = await readItem(ledger, await find(batch), name);
      return viewItem(item, head);
    },
  };
}
