// Finds the jobs that succeeded in earlier batches. They are in the ledger, so any batch can be drawn on.

import { Problem } from '../../core/base/problem.ts';
import { siteOf } from '../../core/base/site.ts';
import { workspacePath } from '../../core/base/workspace-id.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { batchIdOf } from '../../core/batch/ids.ts';
import type { Job } from '../../core/job/job.ts';
import type { Head } from '../../core/state/head.ts';
import { type Attempt, workName } from '../../core/state/item.ts';
import { namedStages } from '../../core/state/stages.ts';
import { DEFAULT_TARGET } from '../../core/state/target.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { listBatchIds } from '../heads/lookup.ts';
import { partOf } from '../specs/revisions.ts';
import { hasData, type Revision, stampKey, stampOfAddresses, workOf } from './work.ts';

/** Bounds the time and the memory that a search for earlier jobs takes. The newest come first. */
const MOST = { batches: 200, jobs: 100_000 };

export interface EarlierJob {
  attempt: Attempt;
  /** The stamp that its batch recorded, if it recorded one. */
  recorded: string | undefined;
  ofAddresses: string | undefined;
}

/** Gives the earlier jobs by fingerprint. A record that cannot be read only means fewer jobs to choose from. */
export async function earlierJobs(
  ledger: Ledger,
  path: string,
  head: Head,
  spec: Batch,
): Promise<Map<string, EarlierJob[]>> {
  const found = new Map<string, EarlierJob[]>();
  const codes = new Set(spec.jobs.map(codeOf));
  // A job that has been reused is in several batches, and counts once.
  const known = new Set<string>();
  for await (const id of earlierIds(ledger, head)) {
    const revisions = new Map<string, Revision>();
    for (const name of await ledger.specs(id).list()) {
      const part = ledger
        .specs(id)
        .read(name)
        .then((sent) => sent && partOf(ledger, id, sent));
      const [spec, references = {}] =
        (await Promise.all([part, ledger.references(id).read(name)]).catch(skipLost)) ?? [];
      if (spec?.jobs.some((job) => codes.has(codeOf(job)))) revisions.set(name, { spec, references });
    }
    for (const page of revisions.size > 0 ? await ledger.pages(id).list() : []) {
      if (known.size >= MOST.jobs) return found;
      let stamps: Record<string, string> | undefined;
      for (const item of (await ledger.pages(id).read(page).catch(skipUnreadable))?.items ?? []) {
        const attempt = item.state === 'succeeded' ? item.attempts.at(-1) : undefined;
        const revision = attempt && revisions.get(attempt.revision);
        const work = revision && workOf(path, revision, item, attempt.overrides);
        if (!attempt || typeof work !== 'object') continue;
        if (hasData(work)) stamps ??= (await ledger.stamps(id).read(page).catch(skipUnreadable)) ?? {};
        const recorded = stamps?.[stampKey(item, work)] || undefined;
        const ofAddresses = stampOfAddresses(work);
        const identity = `${workName(attempt)} ${work.fingerprint} ${recorded ?? ofAddresses}`;
        if (known.has(identity)) continue;
        known.add(identity);
        const alike = found.get(work.fingerprint) ?? [];
        alike.push({ attempt: asReused(attempt, batchIdOf(id)), recorded, ofAddresses });
        found.set(work.fingerprint, alike);
      }
    }
  }
  return found;
}

/**
 * The batches of the same workspace, newest first, each as the runs of its stages if it has any. A stage draws only on
 * stages of its own name, since two that are alike are meant as two runs. Its own earlier runs count only if the stages
 * that it needs and takes nothing from have not run since: that is why it started afresh.
 */
export async function* earlierIds(ledger: Ledger, head: Head): AsyncGenerator<string> {
  const launchOf = (run: string) => ledger.launches(batchIdOf(run)).read(run).catch(skipUnreadable);
  const ours = head.stage && (await launchOf(head.id));
  for (const id of (await listBatchIds(ledger)).filter((id) => id !== head.id).slice(0, MOST.batches)) {
    const other = await ledger.heads.read(id).catch(skipUnreadable);
    if (!other || workspacePath(other.workspace) !== workspacePath(head.workspace)) continue;
    if (namedStages(other).length === 0) yield id;
    for (const run of other.stages ? (await ledger.launches(id).list()).reverse() : []) {
      const theirs = ours && (await launchOf(run));
      const isOutdated = id === batchIdOf(head.id) && theirs?.after !== ours?.after;
      if (run !== head.id && theirs?.stage === ours?.stage && !isOutdated) yield run;
    }
  }
}

export const skipLost = (error: unknown): undefined =>
  error instanceof Problem && error.kind === 'not_found' ? undefined : skipUnreadable(error);

const codeOf = (job: Job): string | undefined =>
  'trial' in job ? job.trial.code : 'code' in job ? job.code : undefined;

function asReused(
  { job, tag, revision, target, recordedAt, status, startedAt, end, reusedFrom, packed }: Attempt,
  batch: string,
): Attempt {
  return {
    job,
    tag,
    revision,
    target: siteOf(target) ? target : DEFAULT_TARGET,
    recordedAt,
    status,
    startedAt,
    end,
    reusedFrom: reusedFrom ?? batch,
    packed,
  };
}
