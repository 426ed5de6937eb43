// What batches have used and cost, from their heads alone.

import { sinceToMs } from '../../core/base/time.ts';
import type { Use } from '../../core/state/tally.ts';
import { useOf } from '../../core/state/use.ts';
import { costOfUses, hoursOfUses } from '../../core/views/money.ts';
import type { Usage } from '../../core/views/types.ts';
import { listBatchIds, timeOf } from '../../engine/heads/lookup.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { Gathering, type Slice } from './query.ts';

export const USAGE_KEYS = ['owner', 'name', 'compute'] as const;

export interface UsageQuery {
  by?: (typeof USAGE_KEYS)[number] | undefined;
  /** A batch counts whole, by when it was started. */
  since?: string | undefined;
}

/** The most node-hours first. */
export async function readUsage(
  ledger: Ledger,
  { by = 'owner', since }: UsageQuery,
  now: number,
): Promise<Slice<Usage>> {
  const from = since === undefined ? 0 : sinceToMs(since, now);
  const found = new Gathering<Usage>();
  const groups = new Map<string, { uses: Use[]; currencies: Set<string | undefined> }>();
  for (const id of (await listBatchIds(ledger)).filter((id) => timeOf(id) >= from)) {
    const head = await ledger.heads.read(id).catch(found.skip);
    if (!head || head.deleted) continue;
    for (const [machine, use] of Object.entries(useOf(head))) {
      const key = by === 'compute' ? machine : head[by];
      const group = groups.get(key) ?? { uses: [], currencies: new Set() };
      group.uses.push(use);
      group.currencies.add(head.pricing?.currency);
      groups.set(key, group);
    }
  }
  for (const [key, { uses, currencies }] of groups) {
    const cost = currencies.size === 1 ? costOfUses(uses) : null;
    found.value.push({
      key,
      nodeHours: hoursOfUses(uses),
      cost,
      currency: cost === null ? undefined : [...currencies][0],
    });
  }
  found.value.sort((a, b) => b.nodeHours - a.nodeHours);
  return found.until(undefined);
}
