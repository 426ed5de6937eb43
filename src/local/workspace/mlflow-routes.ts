import { z } from 'zod';
import { type Call, json, parseBody, Refusal, type Reply, type Route, route } from './http.ts';
import { experimentOf, type Job, type MetricPoint, type Status } from './job.ts';
import { parseRunFilter } from './mlflow-filter.ts';
import type { Logged } from './records.ts';
import type { Service } from './service.ts';
import { guidOf } from './signatures.ts';

/** Azure refuses larger pages of a metric's history (mlflow/mlflow#10694). */
const MAX_PAGE = 999;
const MAX_METRIC_NAMES = 50;

const runId = z.object({ run_id: z.string() });
const pair = z.object({ key: z.string().min(1), value: z.string().default('') });
const metric = z.object({
  key: z.string().min(1),
  value: z.union([z.number(), z.enum(['NaN', 'Infinity', '-Infinity'])]).default(0),
  step: z.coerce.number().default(0),
  timestamp: z.coerce.number().default(0),
});
const batch = z.object({
  metrics: metric.array().optional(),
  params: pair.array().optional(),
  tags: pair.array().optional(),
});
const search = z.object({
  experiment_ids: z.string().array().min(1),
  filter: z.string().default(''),
  max_results: z.coerce.number().min(1).default(MAX_PAGE),
  page_token: z.string().nullish(),
});

/** MLflow's REST API, as far as logging from a job and reading its results need it. A run's id is its job's name. */
export function mlflowRoutes(service: Service): Route[] {
  const on = (method: string, name: string, answer: (call: Call) => Reply): Route =>
    route('mlflow', method, new RegExp(`^/mlflow/v[12]\\.0/WS/api/2\\.0/mlflow/${name}$`), answer);
  const queried = ({ query }: Call): Job => known(service, query.get('run_id') ?? query.get('run_uuid') ?? '');
  const posted = (call: Call): Job => known(service, read(call, runId).run_id);
  return [
    on('GET', 'runs/get', (call) => json({ run: run(queried(call)) })),
    on('GET', 'metrics/get-history', (call) => history(call, queried(call))),
    on('POST', 'runs/search', (call) => searchRuns(service, call)),
    on('POST', 'runs/log-batch', (call) => log(service, posted(call), read(call, batch))),
    on('POST', 'runs/log-metric', (call) => log(service, posted(call), { metrics: [read(call, metric)] })),
    on('POST', 'runs/log-parameter', (call) => log(service, posted(call), { params: [read(call, pair)] })),
    on('POST', 'runs/set-tag', (call) => log(service, posted(call), { tags: [read(call, pair)] })),
    // A job's status follows its process, whatever the script says of its run.
    on('POST', 'runs/update', (call) => json({ run_info: info(posted(call)) })),
    on('GET', 'experiments/get-by-name', ({ query }) =>
      experiment(service, guidOf(query.get('experiment_name') ?? '')),
    ),
    on('GET', 'experiments/get', ({ query }) => experiment(service, query.get('experiment_id') ?? '')),
    route('mlflow', 'POST', /^\/metric\/v2\.0\/WS\/runs\/([^/]+)\/lastvalues$/, (_call, name) =>
      lastValues(known(service, name)),
    ),
  ];
}

const notFound = (message: string): Refusal =>
  new Refusal(json({ error_code: 'RESOURCE_DOES_NOT_EXIST', message }, 404));
const invalid = (message: string): Refusal =>
  new Refusal(json({ error_code: 'INVALID_PARAMETER_VALUE', message }, 400));
const read = <T>(call: Call, schema: z.ZodType<T>): T => parseBody(call, schema, invalid);

function known({ records }: Service, name: string): Job {
  const job = records.find(name);
  if (!job) throw notFound(`Run '${name}' not found.`);
  return job;
}

const STATUSES: Partial<Record<Status, string>> = { Completed: 'FINISHED', Failed: 'FAILED', Canceled: 'KILLED' };
const statusOf = (job: Job): string => STATUSES[job.status] ?? (job.startedAt === undefined ? 'SCHEDULED' : 'RUNNING');

/** Azure writes times and steps as text. */
function info(job: Job): object {
  return {
    run_id: job.name,
    run_uuid: job.name,
    run_name: job.body.displayName ?? job.name,
    experiment_id: guidOf(experimentOf(job)),
    status: statusOf(job),
    start_time: `${job.createdAt}`,
    end_time: job.endedAt === undefined ? undefined : `${job.endedAt}`,
    // A relative path, so that a script's artifacts land among its job's outputs.
    artifact_uri: 'outputs',
    lifecycle_stage: 'active',
  };
}

const point = (key: string, { value, step, timestamp }: MetricPoint): object => ({
  key,
  value,
  step: `${step}`,
  timestamp: `${timestamp}`,
});

function tagsOf({ body, parent, tracking }: Job): Map<string, string | null> {
  const tags = new Map([...Object.entries(body.tags ?? {}), ...(tracking?.tags ?? [])]);
  return parent ? tags.set('mlflow.parentRunId', parent) : tags;
}

/** Azure leaves out a list that would be empty. */
function run(job: Job): object {
  const unlessEmpty = (list: object[]): object[] | undefined => (list.length ? list : undefined);
  const pairs = (entries: Iterable<[string, unknown]> = []): object[] =>
    [...entries].map(([key, value]) => ({ key, value }));
  const metrics = [...(job.tracking?.metrics ?? [])].flatMap(([key, points]) =>
    points.slice(-1).map((last) => point(key, last)),
  );
  const data = {
    metrics: unlessEmpty(metrics),
    params: unlessEmpty(pairs(job.tracking?.params)),
    tags: pairs(tagsOf(job)),
  };
  return { info: info(job), data };
}

function page<T>(all: T[], token: string | null | undefined, size: number): { shown: T[]; next: string | undefined } {
  const end = Number(token ?? 0) + size;
  return { shown: all.slice(end - size, end), next: end < all.length ? `${end}` : undefined };
}

function history({ query }: Call, job: Job): Reply {
  const key = query.get('metric_key') ?? '';
  const size = Number(query.get('max_results')) || MAX_PAGE;
  if (size > MAX_PAGE) throw invalid(`max_results must be less than ${MAX_PAGE + 1}.`);
  const { shown, next } = page(job.tracking?.metrics.get(key) ?? [], query.get('page_token'), size);
  return json({ metrics: shown.length ? shown.map((one) => point(key, one)) : undefined, next_page_token: next });
}

function lastValues({ tracking }: Job): Reply {
  const value = [...(tracking?.metrics ?? [])].map(([name, points]) => ({
    name,
    value: points.slice(-1).map(({ value, step }) => ({ step, data: { [name]: value } })),
  }));
  return json({ value });
}

function fieldOf(job: Job, scope: string, key: string): unknown {
  if (scope === 'metrics') return job.tracking?.metrics.get(key)?.at(-1)?.value;
  if (scope === 'params') return job.tracking?.params.get(key);
  if (scope === 'tags') return tagsOf(job).get(key);
  return key === 'status' ? statusOf(job) : key === 'run_id' ? job.name : undefined;
}

function searchRuns({ records, faults }: Service, call: Call): Reply {
  const { experiment_ids, filter, max_results, page_token } = read(call, search);
  const conditions = parseRunFilter(filter);
  if (!conditions) throw invalid(`The filter is not supported: ${filter}`);
  const names = conditions.find(({ key, among }) => key === 'run_id' && among)?.among;
  // Search reads an index, and misses what a direct read already shows (Azure/azure-sdk-for-python#39198).
  const asOf = records.now() - faults.lagMs;
  const found = (names?.flatMap((name) => records.find(name) ?? []) ?? records.jobs.toReversed()).filter(
    (job) =>
      job.deletedAt === undefined &&
      job.createdAt <= asOf &&
      conditions.every(({ scope, key, holds }) => holds(fieldOf(job, scope, key))) &&
      experiment_ids.includes(guidOf(experimentOf(job))),
  );
  const { shown, next } = page(found, page_token, Math.min(max_results, MAX_PAGE));
  return json({ runs: shown.length ? shown.map(run) : undefined, next_page_token: next });
}

function log({ records }: Service, job: Job, logged: Logged): Reply {
  const names = new Set([...(job.tracking?.metrics.keys() ?? []), ...(logged.metrics ?? []).map(({ key }) => key)]);
  if (names.size > MAX_METRIC_NAMES) throw invalid(`A run can have at most ${MAX_METRIC_NAMES} metric names.`);
  const changed = logged.params?.find(({ key, value }) => (job.tracking?.params.get(key) ?? value) !== value);
  if (changed) throw invalid(`Changing param values is not allowed. '${changed.key}' was already logged.`);
  records.record({ type: 'log', name: job.name, ...logged });
  return json({});
}

function experiment({ records }: Service, id: string): Reply {
  const name = [...new Set(records.jobs.map(experimentOf))].find((candidate) => guidOf(candidate) === id);
  if (!name) throw notFound('The experiment was not found.');
  return json({ experiment: { experiment_id: id, name, artifact_location: '', lifecycle_stage: 'active' } });
}
