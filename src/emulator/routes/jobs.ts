import { SECOND } from '../../core/base/time.ts';
import {
  type Call,
  empty,
  exactly,
  invalidRequest,
  json,
  jsonText,
  linkTo,
  parseBody,
  type Reply,
  type Route,
  route,
  userError,
} from '../model/http.ts';
import { regionPath, withinWorkspace } from '../model/identity.ts';
import { hasEnded, type Job, type Runner, statusAt } from '../model/job.ts';
import { changedImmutableField, type JobBody, jobResource, NAME } from '../model/job-body.ts';
import type { Service } from '../model/service.ts';
import { findAsset } from './assets.ts';
import { refuseOthersResources, refuseOutputsToStorage } from './boundaries.ts';
import { jobText } from './job-resource.ts';
import { findCompute } from './resources.ts';

const JOB = /^\/WS\/jobs\/([^/]+)$/;
/** Azure documents this address of a job's output for models only, so it may well refuse it for other data. */
const WHOLE_OUTPUT = /^azureml:\/\/jobs\/[^/]+\/outputs\/[^/]+(\/paths)?\/?$/;
/** A cancel's operation ends within this time, whether or not the job has. */
const OPERATION_MS = 30 * SECOND;

const operationsOf = ({ identity }: Service): string => `${regionPath(identity)}/mfeOperationResults`;

export function jobRoutes(service: Service, runner: Runner): Route[] {
  return [
    route('job.get', 'GET', JOB, (call, name) => show(service, existing(service, name), call)),
    route('job.list', 'GET', /^\/WS\/jobs$/, (call) => list(service, call)),
    route('job.put', 'PUT', JOB, (call, name) => put(service, runner, call, name)),
    route('job.cancel', 'POST', /^\/WS\/jobs\/([^/]+)\/cancel$/, (call, name) => cancel(service, runner, call, name)),
    route('job.delete', 'DELETE', JOB, (call, name) => remove(service, call, name)),
    route('operation', 'GET', exactly(operationsOf(service), '/j[cd]:local:([^/]+)'), (call, name) => {
      const job = service.records.find(name);
      const isPending =
        job?.status === 'CancelRequested' && service.records.now() < (job.cancelAskedAt ?? 0) + OPERATION_MS;
      return isPending ? json({}, 202, { location: call.url }) : empty(200);
    }),
  ];
}

function existing({ records }: Service, name: string): Job {
  const job = records.find(name);
  if (!job) throw userError(404, `Job ${name} not found.`, 'NotFound', 'JobNotFound');
  return job;
}

const show = ({ identity }: Service, job: Job, { origin }: Call): Reply =>
  jsonText(jobText(identity, job, job.status, origin));

function put(service: Service, runner: Runner, call: Call, name: string): Reply {
  if (!NAME.test(name)) throw invalidRequest(`The job name must match ${NAME.source}.`);
  const body = parseBody(call, jobResource).properties;
  const taken = service.records.find(name);
  if (taken) return show(service, update(service, taken, body), call);

  checkReferences(service, body);
  const job = service.records.create(name, body);
  const reply = jsonText(jobText(service.identity, job, job.status, call.origin), 201, { location: call.url });
  runner.start(job);
  service.hooks.onCreate?.(job);
  return reply;
}

function update({ records }: Service, job: Job, body: JobBody): Job {
  const field = changedImmutableField(job.body, body);
  if (field) {
    const message = `A job with this name already exists. If you are trying to create a new job, use a different name. If you are trying to update an existing job, the existing job's ${field} cannot be changed.`;
    throw userError(400, message, 'Immutable', 'JobPropertyImmutable');
  }
  records.record({ type: 'update', name: job.name, body });
  return job;
}

/** Data is not looked for: Azure accepts a job whose inputs do not exist, and fails it later. */
function checkReferences(service: Service, body: JobBody): void {
  refuseOthersResources(service, body);
  refuseOutputsToStorage(body);
  const computeName = body.computeId?.split('/').at(-1);
  const compute = computeName === undefined ? undefined : findCompute(service, computeName);
  if (computeName !== undefined && !compute) {
    throw userError(400, `Unknown compute target '${computeName}'.`, 'BadArgument', 'UnknownTargetType');
  }
  for (const input of Object.values(body.inputs ?? {})) {
    if (input.jobInputType === 'literal' || input.jobInputType.endsWith('_model')) continue;
    if (WHOLE_OUTPUT.test(input.uri)) throw invalidRequest(`${input.uri} is not a valid address of data.`);
  }
  if (body.jobType !== 'Command') return;

  const nodes = body.resources?.instanceCount ?? 1;
  if (compute && nodes > compute.maxNodeCount) {
    throw invalidRequest(`Requested ${nodes} nodes but the cluster has at most ${compute.maxNodeCount}.`);
  }
  for (const id of [body.codeId, body.environmentId]) {
    const path = id && withinWorkspace(service.identity, id);
    if (path && !findAsset(service, path)) throw userError(400, `The asset ${path} was not found.`, 'NotFound');
  }
  for (const [placeholder, side, key = ''] of body.command.matchAll(/\$\{\{\s*(inputs|outputs)\.(\w+)\s*\}\}/g)) {
    const isOptional = body.command.includes('$[[');
    const declared = side === 'inputs' ? body.inputs : body.outputs;
    if (!isOptional && !Object.hasOwn(declared ?? {}, key)) {
      throw invalidRequest(`The command uses ${placeholder}, which the job does not define.`);
    }
  }
}

/** Lists jobs newest first, from an index that lags both in which jobs exist and in their statuses. */
function list({ records, faults, random, identity }: Service, call: Call): Reply {
  const tag = call.query.get('tag');
  const jobs = tag ? records.tagged(tag) : records.jobs;
  const asOf = records.now() - faults.lagMs;
  const matches = filterOf(call.query, asOf);
  const page: string[] = [];
  // The token counts from the oldest job, so that jobs created meanwhile do not shift the pages.
  let left = Math.min(Number(call.query.get('$skipToken') ?? call.query.get('$skip') ?? Infinity), jobs.length);
  while (left > 0 && page.length < faults.pageSize) {
    const job = jobs[--left];
    const status = job && matches(job) && statusAt(job, asOf);
    if (status && !(faults.omit && random() < faults.omit)) page.push(jobText(identity, job, status, call.origin));
  }
  const nextLink = left > 0 ? `,"nextLink":${JSON.stringify(linkTo(call, `${left}`))}` : '';
  return jsonText(`{"value":[${page.join()}]${nextLink}}`);
}

/** There is no filter for status, experiment, name or time (Azure/azure-sdk-for-python#45746), and `tag` is a key. */
function filterOf(query: URLSearchParams, asOf: number): (job: Job) => boolean {
  const tag = query.get('tag');
  const jobType = query.get('jobType')?.toLowerCase();
  const view = query.get('listViewType') ?? 'ActiveOnly';
  return ({ body, parent, unlisted, deletedAt = Infinity }) =>
    !parent &&
    !unlisted &&
    deletedAt > asOf &&
    (!tag || Object.hasOwn(body.tags ?? {}, tag)) &&
    (!jobType || body.jobType.toLowerCase() === jobType) &&
    (view === 'All' || (view === 'ArchivedOnly') === Boolean(body.isArchived));
}

function accepted(service: Service, { origin, query }: Call, operation: string): Reply {
  const location = `${origin}${operationsOf(service)}/${operation}?api-version=${query.get('api-version')}`;
  return json(null, 202, { location, 'x-ms-async-operation-timeout': 'PT1H' });
}

function cancel(service: Service, runner: Runner, call: Call, name: string): Reply {
  const job = existing(service, name);
  service.hooks.onCancel?.(job);
  if (hasEnded(job.status)) {
    if (job.body.jobType !== 'Pipeline') return empty(200);
    const message = `The pipeline run ${name} is in terminal status, it can't be canceled.`;
    throw userError(400, message, 'BadArgument', 'CancelPipelineRunInTerminalStatus');
  }
  if (job.status !== 'CancelRequested') {
    service.records.advance(job, 'CancelRequested');
    runner.cancel(job);
  }
  return accepted(service, call, `jc:local:${name}`);
}

/** Deletes a job. The name is free at once, so a PUT that lands after a delete runs the job again. */
function remove(service: Service, call: Call, name: string): Reply {
  const { records, hooks } = service;
  const job = records.find(name);
  if (!job) return empty(204);
  if (!hasEnded(job.status))
    throw userError(400, `Job ${name} cannot be deleted while it is ${job.status}.`, 'BadArgument');
  hooks.onDelete?.(job);
  records.record({ type: 'delete', name, at: records.now() });
  return accepted(service, call, `jd:local:${name}`);
}
