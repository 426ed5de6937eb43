// What heads and stored pages tell of batches. No page is made here, so `status` and `list` start without the code
// that numbers a batch's items.

import { sinceToMs } from '../../core/base/time.ts';
import { summarize } from '../../core/views/summary.ts';
import { type FailureGroup, isFinished, type Summary, type Usage } from '../../core/views/types.ts';
import {
  claimOfKey,
  findHead,
  listBatchIds,
  mayHaveInName,
  newestFirst,
  stampOf,
  timeOf,
  unfinishedIds,
} from '../../engine/heads/lookup.ts';
import { groupFailures } from '../../engine/pages/failures.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { type Clock, systemClock } from '../../support/clock.ts';
import { type BatchQuery, Gathering, type Slice } from './query.ts';
import { readUsage, type UsageQuery } from './usage.ts';

export interface Summaries {
  get(batch: string): Promise<Summary>;
  list(query?: BatchQuery): Promise<Slice<Summary>>;
  failures(batch: string): Promise<FailureGroup[]>;
  usage(query?: UsageQuery): Promise<Slice<Usage>>;
}

export function summariesOf(ledger: Ledger, caller?: string, clock = systemClock): Summaries {
  return {
    get: (batch) => findHead(ledger, batch, caller).then(summarize),
    list: (query = {}) => listBatches(ledger, clock, query),
    usage: (query = {}) => readUsage(ledger, query, clock.now()),
    failures: async (batch) => groupFailures(ledger, await findHead(ledger, batch, caller)),
  };
}

/** Newest first. */
async function listBatches(ledger: Ledger, clock: Clock, query: BatchQuery): Promise<Slice<Summary>> {
  const { state, key, owner, name = '', since, cursor, limit = 50 } = query;
  const from = since === undefined ? 0 : sinceToMs(since, clock.now());
  const claimed = key === undefined ? undefined : await ledger.claims.read(claimOfKey(key));
  const candidates = async (): Promise<string[]> => {
    if (key !== undefined) return claimed ? [claimed.head.id] : [];
    return state && !isFinished(state) ? newestFirst(await unfinishedIds(ledger)) : listBatchIds(ledger);
  };
  const found = new Gathering<Summary>();
  for (const id of (await candidates()).filter(
    (id) => (!cursor || stampOf(id) <= cursor) && timeOf(id) >= from && mayHaveInName(id, name),
  )) {
    if (found.value.length >= limit) return found.until(stampOf(id));
    const head = await ledger.heads.read(id).catch(found.skip);
    const isWanted =
      head &&
      (!owner || head.owner === owner) &&
      head.createdAt >= from &&
      head.name.toLowerCase().includes(name.toLowerCase());
    const summary = isWanted && !head.deleted && summarize(head);
    if (summary && (!state || summary.state === state)) found.value.push(summary);
  }
  return found.until(undefined);
}
