import type { LogRange } from '../azureml/results/log-range.ts';
import { type LogChoice, type LogChoices, orThrow } from '../azureml/results/run-history.ts';
import { Problem } from '../core/base/problem.ts';
import { siteOf } from '../core/base/site.ts';
import type { ItemName } from '../core/batch/ids.ts';
import { rankNamedIn } from '../core/job/cluster/failed-node.ts';
import type { Job } from '../core/job/job.ts';
import { setPaused, type Update, update } from '../core/loop/control.ts';
import { ITEM_LOG, packedArtifacts } from '../core/packs/protocol.ts';
import type { Head } from '../core/state/head.ts';
import type { Attempt } from '../core/state/item.ts';
import { summarize } from '../core/views/summary.ts';
import type { Summary } from '../core/views/types.ts';
import { findHead } from '../engine/heads/lookup.ts';
import type { Services } from '../engine/services.ts';
import { type CancelRequest, cancelBatch, command, type RetryRequest, retryBatch } from './control/control.ts';
import { type DeleteRequest, type Deletion, deleteBatch } from './control/delete.ts';
import { type StartRequest, startBatch } from './intake/intake.ts';
import { jobOfItem } from './queries/item-job.ts';
import { readItem } from './queries/read.ts';
import { type Reader, readerOf } from './queries/reader.ts';

const MAX_LOG_BYTES = 1 << 20;

export interface LogQuery extends LogChoice {
  /** From 1. By default the latest that has a job. */
  attempt?: number | undefined;
  from?: number | undefined;
  length?: number | undefined;
}

/**
 * Everything that can be done with batches. `herdOf` does it on a ledger, the HTTP routes expose that, and the typed
 * client does it through those routes. `batch` is an id, a unique prefix of one, or `@latest`.
 */
export interface Herd extends Reader {
  start(request: StartRequest): Promise<Summary>;
  /** The item as a job of its own, as it last ran. */
  job(batch: string, item: ItemName): Promise<Job>;
  log(batch: string, item: ItemName, query?: LogQuery): Promise<LogRange>;
  cancel(batch: string, request?: CancelRequest): Promise<Summary>;
  pause(batch: string): Promise<Summary>;
  resume(batch: string): Promise<Summary>;
  retry(batch: string, request?: RetryRequest): Promise<Summary>;
  update(batch: string, changes: Update): Promise<Summary>;
  delete(batch: string, request?: DeleteRequest): Promise<Deletion>;
}

export function herdOf(services: Services): Herd {
  const { ledger, caller } = services;
  return {
    ...readerOf(ledger, caller, services.clock),
    start: async (request) => summarize((await startBatch(services, request)).head),
    job: async (batch, item) => jobOfItem(ledger, await findHead(ledger, batch, caller), item),
    log: async (batch, item, query = {}) => readLog(services, await findHead(ledger, batch, caller), item, query),
    cancel: (batch, request = {}) => cancelBatch(services, batch, request).then(summarize),
    pause: (batch) => command(services, batch, (head) => setPaused(head, true)).then(summarize),
    resume: (batch) => command(services, batch, (head) => setPaused(head, false)).then(summarize),
    retry: (batch, request = {}) => retryBatch(services, batch, request).then(summarize),
    update: (batch, changes) => command(services, batch, (head) => update(head, changes)).then(summarize),
    delete: (batch, request = {}) => deleteBatch(services, batch, request),
  };
}

async function readLog(services: Services, head: Head, item: ItemName, query: LogQuery): Promise<LogRange> {
  const { attempt: number, from = 0, length = MAX_LOG_BYTES, ...choice } = query;
  const attempt = await attemptWithJob(services, head, item, number);
  const { history, files } = (await services.connect(head.workspace)).at(siteOf(attempt.target));
  const most = Math.min(length, MAX_LOG_BYTES);
  // An item that its pack never began has no log, and the job's says why.
  const isJobs = !attempt.packed || (attempt.end && attempt.startedAt === undefined);
  return isJobs
    ? history.log(attempt.job, from, most, choice)
    : orThrow(await files.range(packedArtifacts(attempt) + ITEM_LOG, from, most));
}

export async function readLogChoices(
  services: Services,
  batch: string,
  item: ItemName,
  { attempt: number, step }: Pick<LogQuery, 'attempt' | 'step'>,
): Promise<LogChoices> {
  const head = await findHead(services.ledger, batch, services.caller);
  const { job, end, packed, target } = await attemptWithJob(services, head, item, number);
  if (packed) return { steps: [], ranks: [], failed: {} };
  const { history } = (await services.connect(head.workspace)).at(siteOf(target));
  const { failed, ...choices } = await history.logChoices(job, step);
  const rank = choices.ranks.find((each) => each === rankNamedIn(end?.failure?.message)) ?? failed.rank;
  return { ...choices, failed: { ...failed, rank: (step ?? failed.step) === failed.step ? rank : undefined } };
}

async function attemptWithJob({ ledger }: Services, head: Head, item: ItemName, number?: number): Promise<Attempt> {
  const { attempts } = (await readItem(ledger, head, item)).item;
  const attempt = number === undefined ? attempts.findLast(({ status }) => status) : attempts[number - 1];
  if (attempt?.status) return attempt;
  throw new Problem('not_found', {
    code: 'no_job',
    message: `Item ${item} has no job${number === undefined ? '' : ` for attempt ${number}`}, and so no log.`,
    remedy: `\`amlherd status ${head.id} ${item}\` shows its attempts.`,
  });
}
