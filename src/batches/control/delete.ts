import pLimit from 'p-limit';
import { batchOf, jobNamedBy } from '../../azureml/jobs/jobs.ts';
import { Problem } from '../../core/base/problem.ts';
import { MINUTE } from '../../core/base/time.ts';
import type { Head } from '../../core/state/head.ts';
import { type Attempt, isTerminal } from '../../core/state/item.ts';
import { findHead } from '../../engine/lookup.ts';
import type { Services } from '../../engine/services.ts';
import { announce } from '../../engine/tasks/announce.ts';
import { markerName } from '../../ledger/ledger.ts';
import type { Tombstone } from '../../ledger/records.ts';

/** Far longer than a PUT may wait for its turn and then be under way. */
const TOMBSTONE_MS = 15 * MINUTE;

export interface DeleteRequest {
  /** Also delete its jobs: all, or those that match every filter given. An empty filter matches nothing. */
  jobs?: { states?: string[] | undefined; names?: string[] | undefined } | undefined;
  keepRecord?: boolean | undefined;
  /** Only say what would go. */
  dryRun?: boolean | undefined;
}

export interface Deletion {
  id: string;
  record: boolean;
  jobs: string[];
}

export async function deleteBatch(services: Services, reference: string, request: DeleteRequest): Promise<Deletion> {
  const { ledger, clock } = services;
  const head = await findHead(ledger, reference, services.caller);
  checkFinished(head);
  const attempts: Attempt[] = [];
  for (const page of await ledger.pages(head.id).list()) {
    for (const item of (await ledger.pages(head.id).read(page))?.items ?? [])
      attempts.push(...item.attempts.filter(isOwn));
  }
  const jobs = selectJobs(head, attempts, request.jobs);
  const isEmptySelection = jobs.length === 0 && Boolean(request.jobs?.states ?? request.jobs?.names);
  const deletion = { id: head.id, record: !request.keepRecord && !isEmptySelection, jobs };
  if (request.dryRun || isEmptySelection) return deletion;

  // A PUT that is still under way would make a job that is gone, or was never seen, all over again.
  const going = new Set(jobs);
  const since = clock.now() - TOMBSTONE_MS;
  const mayLand = attempts.filter(({ job, status, end }) => !end || (end.at > since && (!status || going.has(job))));
  await ledger.tombstones.update(head.id, (earlier) => ({
    workspace: head.workspace,
    jobs: [...new Set([...(earlier?.jobs ?? []), ...mayLand.map(({ job }) => job)])],
    until: clock.now() + TOMBSTONE_MS,
  }));
  if (jobs.length > 0) await deleteJobs(services, head, jobs);
  if (deletion.record) await deleteRecord(services, await findHead(ledger, head.id));
  return deletion;
}

/** A reused job stays with the batch that made it. */
const isOwn = ({ reusedFrom }: Attempt): boolean => !reusedFrom;

function checkFinished({ id, end }: Head): void {
  if (end) return;
  throw new Problem('conflict', {
    code: 'batch_unfinished',
    message: `${id} is unfinished, and deleting it would leave its jobs running unwatched.`,
    remedy: `Cancel it first: amlherd cancel ${id}`,
  });
}

/** A state is Azure's word for it or ours, in any case. */
function selectJobs({ id }: Head, attempts: Attempt[], filter: DeleteRequest['jobs']): string[] {
  if (!filter) return [];
  const jobs = attempts.filter(({ status }) => status);
  const states = filter.states?.map((state) => state.toLowerCase().replace('succeeded', 'completed'));
  const names = filter.names && new Set(filter.names.map(jobNamedBy));
  const known = new Set(jobs.map(({ job }) => job));
  const stranger = filter.names?.find((name) => !known.has(jobNamedBy(name)));
  const badState = states?.find((state) => !/^(completed|failed|canceled)$/.test(state));
  if (stranger !== undefined || badState !== undefined) {
    throw new Problem('invalid', {
      code: 'bad_selection',
      message: stranger === undefined ? `${badState} is no state of an ended job.` : `${id} has no job ${stranger}.`,
      remedy: `Select by succeeded, failed or canceled, or by the names that \`amlherd results ${id} --json\` shows.`,
    });
  }
  return jobs
    .filter(({ job, status = '' }) => (states?.includes(status.toLowerCase()) ?? true) && (names?.has(job) ?? true))
    .map(({ job }) => job);
}

async function deleteJobs(services: Services, head: Head, jobs: string[]): Promise<void> {
  const workspace = await services.connect(head.workspace);
  const refusals = await pLimit(16).map(jobs, (job) => workspace.jobs.delete(job));
  const at = refusals.findIndex(Boolean);
  if (at < 0) return;
  throw new Problem('conflict', {
    code: 'job_not_deleted',
    message: `Azure would not delete ${refusals.filter(Boolean).length} of the jobs, such as ${jobs[at]}: ${refusals[at]}`,
    remedy: 'The record is kept. Try again once those jobs have ended.',
  });
}

/** The head goes before the rest, so that nobody sees half a batch. The sweeper clears what a crash leaves. */
async function deleteRecord(services: Services, head: Head): Promise<void> {
  const { ledger } = services;
  checkFinished(head);
  await announce(services, head);
  if (head.claim) await ledger.claims.delete(head.claim);
  await ledger.heads.delete(head.id);
  await ledger.clearContents(head.id);
  await ledger.markers.delete(markerName(head.id, head.opening.number));
}

/** Cancels what has landed late, and removes the tombstone once nothing more can. */
export async function tendTombstone(services: Services, batch: string, tombstone: Tombstone): Promise<void> {
  const { ledger, clock } = services;
  const isOld = clock.now() > tombstone.until;
  const clear = await pLimit(16).map(tombstone.jobs, async (name) => {
    const { jobs } = await services.connect(tombstone.workspace);
    const job = await jobs.get(name);
    if (job.kind !== 'found') return job.kind === 'missing';
    const isOver = batchOf(job) !== batch || isTerminal(job.definition.status ?? undefined);
    return isOver || (await jobs.cancel(name)).kind !== 'failed';
  });
  if (!isOld || clear.includes(false)) return;
  if (!(await ledger.heads.read(batch))) await ledger.clearContents(batch);
  await ledger.tombstones.delete(batch);
}
