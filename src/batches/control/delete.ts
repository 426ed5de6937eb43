import { jobNamedBy } from '../../azureml/jobs/jobs.ts';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Head } from '../../core/state/head.ts';
import type { Attempt } from '../../core/state/item.ts';
import { jobsOn } from '../../core/state/page-jobs.ts';
import { findHead, findId } from '../../engine/heads/lookup.ts';
import { finishRemoval } from '../../engine/heads/removal.ts';
import type { Services } from '../../engine/services.ts';
import { announce } from '../../engine/tasks/announce.ts';
import { type Ledger, markerName } from '../../ledger/ledger.ts';
import type { Tombstone } from '../../ledger/records.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { deleteJobs, forgetDeleting, unattended } from './delete-jobs.ts';
import { leaveTombstone, sitesOfJobs, TOMBSTONE_MS, tendTombstone } from './tombstones.ts';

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
  /** Only where time ran out: how many more jobs are to go. The sweeper goes on with them, and then with the record. */
  remaining?: number | undefined;
}

/** The sweeper comes each minute, and its other chores must not wait. */
const SWEEPERS_TURN_MS = 30 * SECOND;

/** `limitMs` is for a caller who must answer in time. */
export async function deleteBatch(
  services: Services,
  reference: string,
  request: DeleteRequest,
  limitMs = Infinity,
): Promise<Deletion> {
  const { ledger, clock } = services;
  const until = clock.now() + limitMs;
  const head = await findHead(ledger, reference, services.caller).catch(skipUnreadable);
  if (!head) return deleteUnreadable(services, await findId(ledger, reference, services.caller), request);
  checkFinished(head);
  const attempts = await ownAttempts(ledger, head.id);
  const jobs = selectJobs(head, attempts, request.jobs);
  const isEmptySelection = jobs.length === 0 && Boolean(request.jobs?.states ?? request.jobs?.names);
  const deletion = { id: head.id, record: !request.keepRecord && !isEmptySelection, jobs };
  if (request.dryRun || isEmptySelection) return deletion;

  // A PUT that is still under way would make a job that is gone, or was never seen, all over again.
  const going = new Set(jobs);
  const since = clock.now() - TOMBSTONE_MS;
  const mayLand = attempts.filter(({ job, status, end }) => !end || (end.at > since && (!status || going.has(job))));
  await leaveTombstone(services, head.id, head.workspace, mayLand);
  const asked = { jobs: request.jobs, keepRecord: request.keepRecord };
  const done =
    jobs.length > 0
      ? await deleteJobs(services, head, { request: asked, jobs, sites: sitesOfJobs(attempts), until })
      : 0;
  if (done < jobs.length)
    return { id: head.id, record: false, jobs: jobs.slice(0, done), remaining: jobs.length - done };
  if (deletion.record) await deleteRecord(services, head);
  return deletion;
}

/** Goes on with a deletion whose caller ran out of time and has not asked again. A retry that came between ends it. */
export async function resumeDeletion(services: Services, batch: string, tombstone: Tombstone): Promise<void> {
  const deleting = unattended(tombstone, services.clock.now());
  if (!deleting) return;
  const head = await services.ledger.heads.read(batch).catch(skipUnreadable);
  if (head?.opening.number !== deleting.opening || head.deleted) return forgetDeleting(services, batch);
  await deleteBatch(services, batch, deleting.request, SWEEPERS_TURN_MS);
}

/** A reused job stays with the batch that made it. The jobs of a page that cannot be read are unknown, and stay too. */
async function ownAttempts(ledger: Ledger, batch: string): Promise<Attempt[]> {
  // By name, since release 0.1.0 had the `then` job's attempts on another page, where they stay.
  const attempts = new Map<string, Attempt>();
  for (const id of await ledger.idsWithin(batch)) {
    for (const page of await ledger.pages(id).list()) {
      const stored = await ledger.pages(id).read(page).catch(skipUnreadable);
      for (const attempt of stored ? jobsOn(stored) : []) if (!attempt.reusedFrom) attempts.set(attempt.job, attempt);
    }
  }
  return [...attempts.values()];
}

/** Nothing can drive or cancel a batch whose head cannot be read, so it may go unfinished. Its live jobs are canceled. */
async function deleteUnreadable(services: Services, id: string, request: DeleteRequest): Promise<Deletion> {
  const { ledger } = services;
  if (request.jobs) {
    const message = `The head of ${id} cannot be read, so amlherd cannot tell where its jobs are.`;
    throw new Problem('invalid', {
      code: 'bad_selection',
      message,
      remedy: 'Delete its record alone, without --jobs.',
    });
  }
  if (!request.dryRun) {
    const claim = (await ledger.markers.read(markerName(id, 1)).catch(skipUnreadable))?.claim;
    const first = claim === undefined ? undefined : (await ledger.claims.read(claim).catch(skipUnreadable))?.head;
    const live = (await ownAttempts(ledger, id)).filter(({ end }) => !end);
    const tombstone =
      live.length > 0 && (await leaveTombstone(services, id, first?.workspace ?? services.defaultWorkspace(), live));
    await finishRemoval(ledger, { id, claim });
    if (tombstone) await tendTombstone(services, id, tombstone);
  }
  return { id, record: true, jobs: [] };
}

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

/** Deletes only if the batch still stands as it did when its jobs were chosen. A retry that came between wins. */
async function deleteRecord(services: Services, chosen: Head): Promise<void> {
  const { ledger } = services;
  await announce(services, chosen);
  await ledger.heads.update(chosen.id, (head) => {
    if (head) checkFinished(head.opening.number === chosen.opening.number ? head : { ...head, end: undefined });
    return head && { ...head, deleted: true as const };
  });
  await finishRemoval(ledger, chosen);
}
