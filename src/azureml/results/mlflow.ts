import { z } from 'zod';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import { toNumber } from '../../core/results/log-values.ts';
import { isLoopback } from '../transport/cloud.ts';
import type { Call, Connection } from '../transport/connection.ts';
import { asFailed, type Failed, failed } from '../transport/reply.ts';

/** Azure refuses a page of 1,000 or more (https://github.com/mlflow/mlflow/issues/10694). */
const HISTORY_PAGE = 999;
const MAX_HISTORY_PAGES = 500;
const RUNS_PER_SEARCH = 50;

/** Protocol Buffers' JSON may write a number as text, and may leave out a zero. */
const number = z
  .union([z.number(), z.string(), z.null()])
  .default(0)
  .transform((value) => (typeof value === 'number' ? value : (toNumber(value ?? '') ?? Number.NaN)));
const points = z.array(z.object({ key: z.string(), value: number, step: number, timestamp: number })).nullish();
const run = z.object({
  info: z.object({ run_id: z.string(), experiment_id: z.string().nullish(), status: z.string().nullish() }),
  data: z.object({ metrics: points }).nullish(),
});
const runReply = z.object({ run });
const searchReply = z.object({ runs: z.array(run).nullish() });
const historyReply = z.object({ metrics: points, next_page_token: z.string().nullish() });
const workspaceReply = z.object({ properties: z.object({ mlFlowTrackingUri: z.string() }) });

export interface MlflowRun {
  kind: 'run';
  experiment?: string | undefined;
  /** The last value of each metric. */
  metrics: Map<string, number>;
}

/** The workspace's MLflow server, where a run's id is its job's name. Each call is one try, and gives its trouble as a value. */
export class Mlflow {
  readonly #connection: Connection;
  #base: Promise<string | Failed> | undefined;
  /**
   * No request goes out before this time. MLflow throttles too, apart from Resource Manager
   * (https://github.com/mlflow/mlflow/issues/11462).
   */
  #closedUntil = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Reads a job's run. A job that MLflow does not know reads as a run with no metrics. */
  async run(job: string): Promise<MlflowRun | Failed> {
    const reply = await this.#ask({ url: 'runs/get', query: { run_id: job } }, runReply);
    if (reply === undefined) return { kind: 'run', metrics: new Map() };
    return 'run' in reply ? toRun(reply.run) : reply;
  }

  /**
   * Those of the jobs that a search shows as ended. A search reads an index, which can miss what a direct read shows
   * (https://github.com/Azure/azure-sdk-for-python/issues/39198), so what it lacks proves nothing.
   */
  async search(experiment: string, jobs: string[]): Promise<Map<string, MlflowRun>> {
    const found = new Map<string, MlflowRun>();
    for (let from = 0; from < jobs.length; from += RUNS_PER_SEARCH) {
      const ids = jobs.slice(from, from + RUNS_PER_SEARCH).map((job) => `'${job}'`);
      const body = { experiment_ids: [experiment], filter: `attributes.run_id IN (${ids})`, max_results: ids.length };
      const reply = await this.#ask({ method: 'POST', url: 'runs/search', body }, searchReply);
      if (!reply || 'kind' in reply) break;
      const ended = reply.runs?.filter(({ info }) => /^(finished|failed|killed)$/i.test(info.status ?? ''));
      for (const each of ended ?? []) found.set(each.info.run_id, toRun(each));
    }
    return found;
  }

  /**
   * Every value of a metric, in the order of logging. Steps would not order them: a job that Azure restarts repeats its
   * steps.
   */
  async history(job: string, name: string): Promise<number[] | Failed> {
    const all: NonNullable<z.infer<typeof points>> = [];
    const query: Record<string, string> = { run_id: job, metric_key: name, max_results: String(HISTORY_PAGE) };
    for (let pages = 0; pages < MAX_HISTORY_PAGES; pages++) {
      const reply = await this.#ask({ url: 'metrics/get-history', query }, historyReply);
      if (reply && 'kind' in reply) return reply;
      for (const point of reply?.metrics ?? []) all.push(point);
      if (!reply?.next_page_token) {
        return all.sort((a, b) => a.timestamp - b.timestamp || a.step - b.step).map(({ value }) => value);
      }
      query.page_token = reply.next_page_token;
    }
    return failed('server', `${name} has more than ${MAX_HISTORY_PAGES * HISTORY_PAGE} values`);
  }

  /** Sends one request and checks the reply's shape. Gives undefined for a 404. */
  async #ask<T>(call: Call, schema: z.ZodType<T>): Promise<T | Failed | undefined> {
    const { clock } = this.#connection;
    // A wait that is longer than any we set shows that the clock was set back.
    const closedMs = this.#closedUntil - clock.now();
    if (closedMs > 0 && closedMs <= MINUTE) return failed('throttled', 'MLflow is throttling us');
    this.#base ??= this.#discover();
    const base = await this.#base;
    if (typeof base !== 'string') {
      this.#base = undefined;
      return base;
    }
    const reply = await this.#connection.send({ ...call, url: `${base}/${call.url}` });
    if (reply.kind === 'failed' && reply.why === 'throttled') {
      this.#closedUntil = clock.now() + Math.min(reply.retryAfterMs ?? SECOND, MINUTE);
    }
    if (reply.kind === 'refused') return reply.status === 404 ? undefined : asFailed(reply);
    return reply.kind === 'failed'
      ? reply
      : (schema.safeParse(reply.body).data ?? failed('server', 'its reply makes no sense'));
  }

  async #discover(): Promise<string | Failed> {
    const reply = await this.#connection.send({ url: '' });
    if (reply.kind !== 'accepted') return asFailed(reply);
    const uri = workspaceReply.safeParse(reply.body).data?.properties.mlFlowTrackingUri.replace(/\/?(\?.*)?$/, '');
    if (!uri || !URL.canParse(uri)) return failed('server', 'the workspace names no MLflow server');
    // The address has a scheme of Azure's own, for the client to replace.
    const { endpoint } = this.#connection;
    const scheme = isLoopback(new URL(uri)) ? endpoint.protocol : 'https:';
    return `${uri.replace(/^azureml:/, scheme)}/api/2.0/mlflow`;
  }
}

function toRun({ info, data }: z.infer<typeof run>): MlflowRun {
  const metrics = new Map(data?.metrics?.map(({ key, value }) => [key, value]));
  return { kind: 'run', experiment: info.experiment_id ?? undefined, metrics };
}
