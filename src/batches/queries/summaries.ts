// What heads and stored pages tell of batches. No page is made here, so `status` and `list` start without the code
// that numbers a batch's items.

import { summarize } from '../../core/views/summary.ts';
import { type FailureGroup, isFinished, type Summary } from '../../core/views/types.ts';
import { groupFailures } from '../../engine/failures.ts';
import { claimOfKey, findHead, listBatchIds, newestFirst, stampOf, unfinishedIds } from '../../engine/lookup.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { type BatchQuery, Gathering, type Slice } from './query.ts';

export interface Summaries {
  get(batch: string): Promise<Summary>;
  list(query?: BatchQuery): Promise<Slice<Summary>>;
  failures(batch: string): Promise<FailureGroup[]>;
}

export function summariesOf(ledger: Ledger, caller?: string): Summaries {
  return {
    get: (batch) => findHead(ledger, batch, caller).then(summarize),
    list: (query = {}) => listBatches(ledger, query),
    failures: async (batch) => groupFailures(ledger, await findHead(ledger, batch, caller)),
  };
}

/** Newest first. */
async function listBatches(ledger: Ledger, query: BatchQuery): Promise<Slice<Summary>> {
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
