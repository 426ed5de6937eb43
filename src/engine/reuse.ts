// Takes over earlier jobs that did the very same work. They are found in the ledger, so any batch can be drawn on.

import { jobFields } from '../azureml/jobs/job-body.ts';
import { digestOfFields, Links, type References } from '../azureml/jobs/links.ts';
import { asProblem } from '../azureml/transport/reply.ts';
import { workspacePath } from '../core/base/workspace-id.ts';
import type { Batch } from '../core/batch/batch.ts';
import type { Job } from '../core/job/job.ts';
import { withParams } from '../core/job/params.ts';
import { type Overrides, renderJob } from '../core/job/render.ts';
import type { News } from '../core/loop/news.ts';
import { isRepeatable } from '../core/results/sameness.ts';
import type { Head } from '../core/state/head.ts';
import type { Attempt, Item } from '../core/state/item.ts';
import { countPages } from '../core/state/page.ts';
import { DEFAULT_TARGET } from '../core/state/target.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { skipUnreadable } from '../ledger/unreadable.ts';
import { listBatchIds } from './lookup.ts';
import { changePage, newsOf, readPage, readStoredPages } from './pages.ts';
import type { Services } from './services.ts';

/** Bounds the time and the memory that a search for earlier jobs takes. The newest come first. */
const MOST = { batches: 200, jobs: 100_000 };

interface Revision {
  spec: Batch;
  references: References;
}

interface Reusable {
  /** Finds out which of the jobs that these items could take over still exist. No others are taken over. */
  check(items: Item[]): Promise<void>;
  /** Gives each item that has not started an earlier job, if there is one. Says whether any item now has one. */
  takeOver(items: Item[]): boolean;
}

/** Runs before a batch's first slot is granted. Gives news of the pages that hold reused items, whoever stored them. */
export async function reuseJobs(services: Services, head: Head, spec: Batch): Promise<News['pages']> {
  const { ledger, clock } = services;
  const reusable = await findReusable(services, head, spec);
  const pages: News['pages'] = [];
  for (let page = 0; reusable && page < countPages(head.total); page++) {
    const { items } = await readPage(ledger, head, page);
    await reusable.check(items);
    if (!reusable.takeOver(items)) continue;
    await changePage(ledger, head, page, ({ items }) => reusable.takeOver(items));
    pages.push(...newsOf(await readStoredPages(ledger, head.id, [page]), head, clock.now()));
  }
  return pages;
}

export async function findReusable(services: Services, head: Head, spec: Batch): Promise<Reusable | undefined> {
  const { ledger } = services;
  const earlier = spec.reuse ? await earlierJobs(ledger, head, spec) : undefined;
  if (!earlier?.size) return undefined;
  const revision = { spec, references: (await ledger.references(head.id).read(head.revision)) ?? {} };
  const exists = new Map<string, boolean>();
  // Two items that are alike are meant as two runs, so each job goes to one item.
  const takers = new Map<string, number>();

  function* matches(items: Item[]): Generator<[Item, Attempt]> {
    for (const { number, attempts } of items) if (attempts[0]?.reusedFrom) takers.set(attempts[0].job, number);
    for (const item of items) {
      if (item.state !== 'waiting' || item.undecided || item.attempts.length > 0) continue;
      const alike = earlier?.get(fingerprint(head, revision, item, undefined) ?? '');
      const attempt = alike?.find(
        ({ job }) => exists.get(job) !== false && (takers.get(job) ?? item.number) === item.number,
      );
      if (!attempt) continue;
      takers.set(attempt.job, item.number);
      yield [item, attempt];
    }
  }

  return {
    async check(items) {
      for (let isSettled = false; !isSettled; ) {
        const unknown = [...matches(items)].flatMap(([, attempt]) => (exists.has(attempt.job) ? [] : attempt));
        const found = await existingJobs(services, head, unknown);
        for (const { job } of unknown) exists.set(job, found.has(job));
        isSettled = found.size === unknown.length;
      }
    },
    takeOver(items) {
      for (const [item, { tag: _, ...attempt }] of matches(items)) {
        if (!exists.get(attempt.job)) continue;
        item.attempts.push({ ...attempt, revision: head.revision });
        item.state = 'succeeded';
      }
      return items.some(({ attempts }) => attempts[0]?.reusedFrom);
    },
  };
}

/** One listing answers for the jobs that share a tag. It lags, so it is not believed where jobs were deleted lately. */
async function existingJobs({ ledger, connect }: Services, head: Head, attempts: Attempt[]): Promise<Set<string>> {
  const { jobs } = await connect(head.workspace);
  const lately = new Set(await ledger.tombstones.list());
  const tags = attempts.flatMap(({ tag, reusedFrom = '' }) => (tag && !lately.has(reusedFrom) ? tag : []));
  const listed = new Set<string>();
  for (const tag of new Set(tags.filter((tag, at) => tags.indexOf(tag) < at))) {
    for await (const reply of jobs.list(tag)) {
      if (reply.kind === 'failed' || reply.definition.tags?.[tag] === undefined) break;
      listed.add(reply.name);
    }
  }
  const found = new Set<string>();
  await Promise.all(
    attempts.map(async ({ job }) => {
      const reply = listed.has(job) ? undefined : await jobs.get(job, true);
      if (reply?.kind === 'failed') throw asProblem(reply);
      if (reply?.kind !== 'missing') found.add(job);
    }),
  );
  return found;
}

/** Gives the earlier jobs by fingerprint. A record that cannot be read only means fewer jobs to choose from. */
async function earlierJobs(ledger: Ledger, head: Head, spec: Batch): Promise<Map<string, Attempt[]>> {
  const found = new Map<string, Attempt[]>();
  const codes = new Set(spec.jobs.map(codeOf));
  for (const id of (await listBatchIds(ledger)).filter((id) => id !== head.id).slice(0, MOST.batches)) {
    const other = await ledger.heads.read(id).catch(skipUnreadable);
    if (!other || workspacePath(other.workspace) !== workspacePath(head.workspace)) continue;
    const revisions = new Map<string, Revision>();
    for (const name of await ledger.specs(id).list()) {
      const read = Promise.all([ledger.specs(id).read(name), ledger.references(id).read(name)]);
      const [spec, references = {}] = (await read.catch(skipUnreadable)) ?? [];
      if (spec?.jobs.some((job) => codes.has(codeOf(job)))) revisions.set(name, { spec, references });
    }
    for (const page of revisions.size > 0 ? await ledger.pages(id).list() : []) {
      if (found.size >= MOST.jobs) return found;
      for (const item of (await ledger.pages(id).read(page).catch(skipUnreadable))?.items ?? []) {
        const attempt = item.state === 'succeeded' ? item.attempts.at(-1) : undefined;
        const revision = attempt && revisions.get(attempt.revision);
        const print = revision && fingerprint(head, revision, item, attempt.overrides);
        if (attempt && print) found.set(print, [...(found.get(print) ?? []), asReused(attempt, id)]);
      }
    }
  }
  return found;
}

const codeOf = (job: Job): string | undefined =>
  'trial' in job ? job.trial.code : 'code' in job ? job.code : undefined;

function asReused(
  { job, tag, revision, recordedAt, status, startedAt, end, reusedFrom }: Attempt,
  batch: string,
): Attempt {
  return {
    job,
    tag,
    revision,
    target: DEFAULT_TARGET,
    recordedAt,
    status,
    startedAt,
    end,
    reusedFrom: reusedFrom ?? batch,
  };
}

/** What Azure is sent, less what only says where it runs, for how long at most, and what it is called. */
function fingerprint(
  head: Head,
  { spec, references }: Revision,
  item: Item,
  overrides: Overrides | undefined,
): string | undefined {
  const written = spec.jobs[item.template];
  const job = written && renderJob(written, item.params, overrides);
  const params = { ...item.params, ...overrides?.params };
  if (!job || !isRepeatable(job, params, spec.checkpoint)) return undefined;
  const fields = jobFields(withParams(job, params, {}), new Links(workspacePath(head.workspace), references));
  const { description: _text, properties: _notes, computeId: _compute, queueSettings: _tier, limits, ...work } = fields;
  // A command that names its item's number does other work as another item.
  const number = JSON.stringify(job).includes('AMLHERD_ITEM') ? item.number : null;
  return digestOfFields([work, job.type === 'command' ? null : limits, number, spec.secrets]);
}
