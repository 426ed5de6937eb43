import { z } from 'zod';
import {
  type Call,
  json,
  nestedCodes,
  parseBody,
  Refusal,
  type Reply,
  type Route,
  route,
  timestamp,
} from '../model/http.ts';
import { experimentOf, type Failure, type Job, statusAt } from '../model/job.ts';
import { ARTIFACT_DATASTORE, artifactsOf, containerOf } from '../model/locations.ts';
import type { Service } from '../model/service.ts';
import { blobUrl, guidOf, runToken, signature } from '../model/signatures.ts';
import { outputAssets } from './outputs.ts';

const CHILDREN_PER_PAGE = 50;
const MAX_MESSAGE_LENGTH = 3000;
const LOG_FOLDERS = ['user_logs', 'system_logs', 'azureml-logs', 'logs/azureml'];
const runDataRequest = z.object({ runId: z.string() });

const runIdsRequest = z.object({ runIds: z.string().array() });

const runPath = (rest: string): RegExp => new RegExp(`^/history/v1\\.0/WS(?:/experiments/[^/]+)?/runs/([^/]+)${rest}$`);

/** Run History is the only place that has a job's times, its error and its logs. */
export function historyRoutes(service: Service): Route[] {
  return [
    route('history', 'GET', runPath('/details'), (call, name) => json(details(service, call, known(service, name)))),
    route('history', 'GET', runPath(''), (_call, name) => json(run(service, known(service, name)))),
    route('history', 'GET', runPath('/children'), (call, name) => children(service, call, known(service, name))),
    route('history', 'POST', /^\/history\/v1\.0\/WS\/experiments\/([^/]+)\/runs\/runIds$/, (call, experiment) =>
      json(runsByIds(service, experiment, parseBody(call, runIdsRequest).runIds)),
    ),
    route('history', 'POST', /^\/history\/v1\.0\/WS\/rundata$/, (call) =>
      json({ runMetadata: run(service, known(service, parseBody(call, runDataRequest).runId)) }),
    ),
  ];
}

const asOf = ({ records }: Service, job: Job): number => records.now() - (job.historyLagMs ?? 0);

function findRun(service: Service, name: string): Job | undefined {
  const job = service.records.find(name);
  return job && job.createdAt <= asOf(service, job) ? job : undefined;
}

const notFound = (name: string): object => ({
  error: { code: 'UserError', message: `Run ${name} was not found.`, innerError: { code: 'NotFoundError' } },
});

function known(service: Service, name: string): Job {
  const job = findRun(service, name);
  if (!job) throw new Refusal(json(notFound(name), 404));
  return job;
}

/** A run of another experiment counts as unknown, which is the less helpful of the answers that Azure might give. */
function runsByIds(service: Service, experiment: string, names: string[]): object {
  const [runs, errors] = [new Map<string, object>(), new Map<string, object>()];
  for (const name of names) {
    const job = findRun(service, name);
    if (job && experimentOf(job) === experiment) runs.set(name, run(service, job));
    else errors.set(name, notFound(name));
  }
  return { runs: Object.fromEntries(runs), errors: Object.fromEntries(errors) };
}

function summary(service: Service, job: Job): object {
  const time = asOf(service, job);
  const status = statusAt(job, time) ?? 'NotStarted';
  const ifPast = (at = Infinity): string | null => (at <= time ? timestamp(at) : null);
  return {
    runId: job.name,
    parentRunId: job.parent ?? null,
    displayName: job.body.displayName ?? job.name,
    target: job.body.computeId?.split('/').at(-1) ?? null,
    status,
    startTimeUtc: ifPast(job.startedAt),
    endTimeUtc: ifPast(job.endedAt),
    error: status === 'Failed' && job.failure ? errorOf(job.failure, ifPast(job.endedAt)) : null,
    warnings: wasRestarted(job, time)
      ? [{ source: 'Compute', message: 'The job was preempted, and will restart.' }]
      : [],
    tags: job.body.tags ?? {},
    properties: job.body.properties ?? {},
  };
}

const wasRestarted = ({ timeline, startedAt = Infinity }: Job, time: number): boolean =>
  timeline.some(({ status, at }) => status === 'Queued' && at > startedAt && at <= time);

/** A job's error as Run History shows it. The failure is nested twice: `error.error`. */
function errorOf({ code, message, innerCode, exitCode }: Failure, time: string | null): object {
  const error = {
    code,
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    messageFormat: null,
    messageParameters: exitCode === undefined ? {} : { exit_codes: `${exitCode}` },
    details: [],
    innerError: nestedCodes(innerCode ? [innerCode] : []),
  };
  return { error, componentName: 'CommonRuntime', correlation: null, time };
}

function run(service: Service, job: Job): object {
  return {
    ...summary(service, job),
    experimentId: guidOf(experimentOf(job)),
    createdUtc: timestamp(job.createdAt),
    runType:
      job.body.jobType === 'Pipeline' ? 'azureml.PipelineRun' : job.parent ? 'azureml.StepRun' : 'azureml.scriptrun',
    cancelationReason: (statusAt(job, asOf(service, job)) === 'Canceled' && job.failure?.message) || null,
    outputs: outputAssets(service, job),
    // Azure's runs carry a token too, so a client must never log one whole.
    token: runToken(service.token),
  };
}

/** Unlike the run, its details have no `cancelationReason`, and call the time of creation by another name. */
function details(service: Service, { origin }: Call, job: Job): object {
  const folder = `${artifactsOf(job.name)}/`;
  const logs = LOG_FOLDERS.flatMap((name) => [...service.blobs.list(`${folder}${name}/`)]);
  const query = logs.length ? signature(service, containerOf(ARTIFACT_DATASTORE), 'rl') : '';
  const logFiles = logs.map((blob) => [blob.slice(folder.length), `${blobUrl(service, origin, blob)}?${query}`]);
  return { ...summary(service, job), createdTimeUtc: timestamp(job.createdAt), logFiles: Object.fromEntries(logFiles) };
}

function children(service: Service, { query }: Call, job: Job): Reply {
  const all = service.records.children(job);
  const start = Number(query.get('$continuationtoken') ?? query.get('continuationToken'));
  const end = start + (Number(query.get('$top')) || CHILDREN_PER_PAGE);
  const value = all.slice(start, end).map((child) => run(service, child));
  return json({ value, continuationToken: end < all.length ? `${end}` : null });
}
