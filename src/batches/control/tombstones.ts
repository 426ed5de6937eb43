// What a deleted batch leaves behind, for as long as one of its PUTs could still land.

import pLimit from 'p-limit';
import { batchOf } from '../../azureml/jobs/jobs.ts';
import { own } from '../../core/base/objects.ts';
import { type Site, siteOf } from '../../core/base/site.ts';
import { MINUTE } from '../../core/base/time.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import { type Attempt, isTerminal } from '../../core/state/item.ts';
import { finishRemoval, isRemoved } from '../../engine/heads/removal.ts';
import type { Services } from '../../engine/services.ts';
import type { Tombstone } from '../../ledger/records.ts';

/** Far longer than a PUT may wait for its turn and then be under way. */
export const TOMBSTONE_MS = 15 * MINUTE;

/** By job, for those that are not in their batch's own workspace. */
export const sitesOfJobs = (attempts: Attempt[]): Record<string, Site> =>
  Object.fromEntries(attempts.flatMap(({ job, target }) => (siteOf(target) ? [[job, siteOf(target)]] : [])));

export function leaveTombstone(
  { ledger, clock }: Services,
  batch: string,
  workspace: WorkspaceId,
  mayLand: Attempt[],
): Promise<Tombstone> {
  return ledger.tombstones.update(batch, (earlier) => ({
    ...earlier,
    workspace,
    jobs: [...new Set([...(earlier?.jobs ?? []), ...mayLand.map(({ job }) => job)])],
    sites: { ...earlier?.sites, ...sitesOfJobs(mayLand) },
    until: clock.now() + TOMBSTONE_MS,
  }));
}

/** Finishes a removal that was cut short, cancels what has landed late, and removes the tombstone once nothing more can. */
export async function tendTombstone(services: Services, batch: string, tombstone: Tombstone): Promise<void> {
  const { ledger, clock } = services;
  const isOld = clock.now() > tombstone.until;
  const head = await ledger.heads.read(batch);
  if (head && (await isRemoved(ledger, head))) await finishRemoval(ledger, head);
  // A batch that was retried before it could be deleted looks after its own jobs.
  const clear = await pLimit(16).map(head && !head.end ? [] : tombstone.jobs, async (name) => {
    const { jobs } = (await services.connect(tombstone.workspace)).at(own(tombstone.sites, name));
    const job = await jobs.get(name);
    if (job.kind !== 'found') return job.kind === 'missing';
    const isOver = batchOf(job) !== batch || isTerminal(job.definition.status ?? undefined);
    return isOver || (await jobs.cancel(name)).kind !== 'failed';
  });
  if (!isOld || clear.includes(false)) return;
  // An activity that outlived the batch may have written since.
  if (!head) await ledger.clearContents(batch);
  await ledger.tombstones.deleteIf(batch, (latest) => !latest || latest.until === tombstone.until);
}
