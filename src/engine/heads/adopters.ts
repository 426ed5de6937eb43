// No two batches may look after one job at once, since both would resubmit it. A workspace has one record of the batches
// that adopt its jobs, so that of two which race, the second to write it sees the first.

import { Problem } from '../../core/base/problem.ts';
import { DAY, NEVER } from '../../core/base/time.ts';
import { type WorkspaceId, workspacePath } from '../../core/base/workspace-id.ts';
import { batchIdOf, parseJobName } from '../../core/batch/ids.ts';
import type { Head } from '../../core/state/head.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { AdoptedJob } from '../../ledger/records.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { digest } from '../../support/digest.ts';
import { unfinishedIds } from './lookup.ts';

/** An adopter that has ended still counts for those that began before its end. None takes this long to get that far. */
const REMEMBERED_MS = DAY;

const recordOf = (workspace: WorkspaceId): string => digest(workspacePath(workspace).toLowerCase());

/** Throws if an unfinished batch made or has adopted one of these jobs. `batchOfJob` gives the batch that made each. */
export async function refuseJobsInUse(
  ledger: Ledger,
  batchOfJob: Map<string, string | undefined>,
  adopter?: string,
): Promise<void> {
  const makers = new Set(batchOfJob.values());
  for (const id of await unfinishedIds(ledger)) {
    const head = id === adopter ? undefined : await ledger.heads.read(id).catch(skipUnreadable);
    if (!head || head.end) continue;
    // One that is not prepared yet may still lose the race.
    if (makers.has(id) || (head.prepared && (await hasAdopted(ledger, head, (job) => batchOfJob.has(job)))))
      throw inUse(id);
  }
}

/** Call it once the batch's own jobs are stored, and before it acts on them. */
export async function joinAdopters(ledger: Ledger, head: Head, jobs: AdoptedJob[], now: number): Promise<void> {
  const names = new Set(jobs.map(({ job }) => job));
  await ledger.adopters.update(recordOf(head.workspace), async (adopters = []) => {
    const kept: string[] = [];
    for (const id of adopters.filter((each) => each !== head.id)) {
      const other = await ledger.heads.read(id).catch(skipUnreadable);
      const endedAt = other?.end?.at ?? NEVER;
      if (!other || endedAt < now - REMEMBERED_MS) continue;
      const overlaps = endedAt > head.opening.at && !(other.end && !other.prepared);
      if (overlaps && (await hasAdopted(ledger, other, (job) => names.has(job)))) throw inUse(id);
      kept.push(id);
    }
    return [...kept, head.id];
  });
}

/** For a batch that has ended, and is to be retried. Another may have adopted its jobs since. */
export async function refuseIfAdopted(ledger: Ledger, head: Head): Promise<void> {
  const own = new Set(head.adopts && (await ledger.resolvedSources.read(head.id))?.jobs?.map(({ job }) => job));
  const isOwn = (job: string): boolean => own.has(job) || batchIdOf(parseJobName(job)?.batch ?? '') === head.id;
  for (const id of (await ledger.adopters.read(recordOf(head.workspace))) ?? []) {
    const other = await ledger.heads.read(id).catch(skipUnreadable);
    if (other && !other.end && id !== head.id && (await hasAdopted(ledger, other, isOwn))) throw inUse(id);
  }
}

async function hasAdopted(ledger: Ledger, { id, adopts }: Head, isWanted: (job: string) => boolean): Promise<boolean> {
  const adopted = adopts && (await ledger.resolvedSources.read(id).catch(skipUnreadable))?.jobs;
  return adopted?.some(({ job }) => isWanted(job)) ?? false;
}

const inUse = (id: string): Problem =>
  new Problem('conflict', {
    code: 'jobs_in_use',
    place: 'adopt',
    message: `Some of these jobs belong to ${batchIdOf(id)}, which is unfinished.`,
    remedy: `Let it finish, or follow it with: amlherd resume ${batchIdOf(id)}`,
  });
