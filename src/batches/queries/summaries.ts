// What heads and stored pages tell of batches. No page is made here, so `status` and `list` start without the code
// that numbers a batch's items.

import type { Head } from '../../core/state/head.ts';
import { catchUp } from '../../core/state/orders.ts';
import { countPages } from '../../core/state/page.ts';
import { tallyOf } from '../../core/state/shelves.ts';
import type { Tally } from '../../core/state/tally.ts';
import { groupFailure } from '../../core/views/item.ts';
import { summarize } from '../../core/views/summary.ts';
import { type FailureGroup, isFinished, type Summary } from '../../core/views/types.ts';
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

/** The largest group first. */
async function groupFailures(ledger: Ledger, head: Head): Promise<FailureGroup[]> {
  const groups = new Map<string, FailureGroup>();
  for (let number = 0; number < countPages(head.total); number++) {
    const tally = tallyOf(head, number);
    const page = tally && mayHaveFailures(tally) && (await ledger.pages(head.id).read(String(number)));
    if (!page) continue;
    catchUp(page, head);
    for (const item of page.items) groupFailure(groups, item);
  }
  return [...groups.values()].sort((a, b) => b.count - a.count);
}

const mayHaveFailures = ({ unreadable, counts, endedJobs, reused = 0 }: Tally): boolean =>
  !unreadable && Boolean(counts.failed || endedJobs + reused > (counts.succeeded ?? 0));
