import type { z } from 'zod';
import { type Call, json, parseBody, Refusal } from '../model/http.ts';
import { experimentOf, type Job, type MetricPoint, type Status } from '../model/job.ts';
import { artifactsOf } from '../model/locations.ts';
import type { Service } from '../model/service.ts';
import { guidOf } from '../model/signatures.ts';

// Jobs and experiments, in MLflow's terms.

export const mlflowPath = (call: string): RegExp => new RegExp(`^/mlflow/v[12]\\.0/WS/api/2\\.0/mlflow/${call}$`);

const notFound = (message: string): Refusal =>
  new Refusal(json({ error_code: 'RESOURCE_DOES_NOT_EXIST', message }, 404));
export const invalid = (message: string): Refusal =>
  new Refusal(json({ error_code: 'INVALID_PARAMETER_VALUE', message }, 400));
export const read = <T>(call: Call, schema: z.ZodType<T>): T => parseBody(call, schema, invalid);

export function known({ records }: Service, name: string): Job {
  const job = records.find(name);
  if (!job) throw notFound(`Run '${name}' not found.`);
  return job;
}

const STATUSES: Partial<Record<Status, string>> = { Completed: 'FINISHED', Failed: 'FAILED', Canceled: 'KILLED' };
export const statusOf = (job: Job): string =>
  STATUSES[job.status] ?? (job.startedAt === undefined ? 'SCHEDULED' : 'RUNNING');

/** Azure writes times and steps as text. */
export function info({ blobs }: Service, job: Job): object {
  return {
    run_id: job.name,
    run_uuid: job.name,
    run_name: job.body.displayName ?? job.name,
    experiment_id: guidOf(experimentOf(job)),
    status: statusOf(job),
    start_time: `${job.createdAt}`,
    end_time: job.endedAt === undefined ? undefined : `${job.endedAt}`,
    // This is a local path, so that the MLflow client copies a script's artifacts there itself.
    artifact_uri: blobs.pathOf?.(artifactsOf(job.name)),
    lifecycle_stage: 'active',
  };
}

export const point = (key: string, { value, step, timestamp }: MetricPoint): object => ({
  key,
  value,
  step: `${step}`,
  timestamp: `${timestamp}`,
});

export function tagsOf({ body, parent, tracking }: Job): Map<string, string | null> {
  const tags = new Map([...Object.entries(body.tags ?? {}), ...(tracking?.tags ?? [])]);
  return parent ? tags.set('mlflow.parentRunId', parent) : tags;
}

/** A job as an MLflow run. Azure leaves out a list that would be empty. */
export function run(service: Service, job: Job): object {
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
  return { info: info(service, job), data };
}

/** An experiment exists once a job has named it or a script has created it. */
export function experimentName({ records }: Service, id: string): string {
  const created = records.assets.get(`experiments/${id}`)?.properties.name;
  const name = created ?? [...new Set(records.jobs.map(experimentOf))].find((candidate) => guidOf(candidate) === id);
  if (typeof name !== 'string') throw notFound('The experiment was not found.');
  return name;
}
