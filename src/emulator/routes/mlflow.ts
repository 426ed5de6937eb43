import { z } from 'zod';
import { type Call, json, type Reply, type Route, route } from '../model/http.ts';
import { experimentOf, type Job } from '../model/job.ts';
import type { Service } from '../model/service.ts';
import { guidOf } from '../model/signatures.ts';
import { parseRunFilter } from './mlflow-filter.ts';
import { experimentName, invalid, known, mlflowPath, point, read, run, statusOf, tagsOf } from './mlflow-run.ts';

/** Azure refuses larger pages of a metric's history (mlflow/mlflow#10694). */
const MAX_PAGE = 999;

const search = z.object({
  experiment_ids: z.string().array().min(1),
  filter: z.string().default(''),
  max_results: z.coerce.number().min(1).default(MAX_PAGE),
  page_token: z.string().nullish(),
});

/** The reading half of MLflow's REST API. A run's id is its job's name. */
export function mlflowRoutes(service: Service): Route[] {
  const on = (method: string, name: string, answer: (call: Call) => Reply): Route =>
    route('mlflow', method, mlflowPath(name), answer);
  const queried = ({ query }: Call): Job => known(service, query.get('run_id') ?? query.get('run_uuid') ?? '');
  return [
    on('GET', 'runs/get', (call) => json({ run: run(service, queried(call)) })),
    on('GET', 'metrics/get-history', (call) => history(call, queried(call))),
    on('POST', 'runs/search', (call) => searchRuns(service, call)),
    on('GET', 'experiments/get-by-name', ({ query }) =>
      experiment(service, guidOf(query.get('experiment_name') ?? '')),
    ),
    on('GET', 'experiments/get', ({ query }) => experiment(service, query.get('experiment_id') ?? '')),
    route('mlflow', 'POST', /^\/metric\/v2\.0\/WS\/runs\/([^/]+)\/lastvalues$/, (_call, name) =>
      lastValues(known(service, name)),
    ),
  ];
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

function searchRuns(service: Service, call: Call): Reply {
  const { records, faults } = service;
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
  return json({ runs: shown.length ? shown.map((job) => run(service, job)) : undefined, next_page_token: next });
}

function experiment(service: Service, id: string): Reply {
  return json({
    experiment: {
      experiment_id: id,
      name: experimentName(service, id),
      artifact_location: '',
      lifecycle_stage: 'active',
    },
  });
}
