import { z } from 'zod';
import { randomText } from '../../core/base/random.ts';
import { type Call, json, type Reply, type Route, route } from '../model/http.ts';
import type { EndStatus, Job } from '../model/job.ts';
import { bareStep } from '../model/job-body.ts';
import type { Logged } from '../model/records.ts';
import type { Service } from '../model/service.ts';
import { guidOf } from '../model/signatures.ts';
import { experimentName, info, invalid, known, mlflowPath, read, run } from './mlflow-run.ts';

/** The prefix of the ids of runs that scripts create. No job's name can hold a dot. */
const SCRIPT_RUN = 'run.';
const ENDINGS: Record<string, EndStatus> = { FINISHED: 'Completed', FAILED: 'Failed', KILLED: 'Canceled' };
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
const newRun = z.object({ experiment_id: z.string(), run_name: z.string().optional(), tags: pair.array().default([]) });
const newExperiment = z.object({ name: z.string().min(1) });
const update = z.object({
  status: z.enum(['SCHEDULED', 'RUNNING', 'FINISHED', 'FAILED', 'KILLED']).default('RUNNING'),
});

/** The calls that MLflow's Python client makes from inside a job. */
export function mlflowLoggingRoutes(service: Service): Route[] {
  const on = (name: string, answer: (call: Call) => Reply): Route =>
    route('mlflow.write', 'POST', mlflowPath(name), answer);
  const posted = (call: Call): Job => known(service, read(call, runId).run_id);
  return [
    on('runs/log-batch', (call) => log(service, posted(call), read(call, batch))),
    on('runs/log-metric', (call) => log(service, posted(call), { metrics: [read(call, metric)] })),
    on('runs/log-parameter', (call) => log(service, posted(call), { params: [read(call, pair)] })),
    on('runs/set-tag', (call) => log(service, posted(call), { tags: [read(call, pair)] })),
    // Autologging reports its datasets. Nothing reads them back, so they are not kept.
    on('runs/log-inputs', (call) => log(service, posted(call), {})),
    on('runs/update', (call) => updateRun(service, call, posted(call))),
    on('runs/create', (call) => createRun(service, call)),
    on('experiments/create', (call) => createExperiment(service, call)),
  ];
}

function log({ records }: Service, job: Job, logged: Logged): Reply {
  const names = new Set([...(job.tracking?.metrics.keys() ?? []), ...(logged.metrics ?? []).map(({ key }) => key)]);
  if (names.size > MAX_METRIC_NAMES) throw invalid(`A run can have at most ${MAX_METRIC_NAMES} metric names.`);
  const changed = logged.params?.find(({ key, value }) => (job.tracking?.params.get(key) ?? value) !== value);
  if (changed) throw invalid(`Changing param values is not allowed. '${changed.key}' was already logged.`);
  records.record({ type: 'log', name: job.name, ...logged });
  return json({});
}

/** A job's status follows its process, whatever the script says of its run. */
function updateRun(service: Service, call: Call, job: Job): Reply {
  const ending = ENDINGS[read(call, update).status];
  if (ending && job.name.startsWith(SCRIPT_RUN)) service.records.end(job, ending);
  return json({ run_info: info(service, job) });
}

function createRun(service: Service, call: Call): Reply {
  const { records, random } = service;
  const { experiment_id, run_name, tags } = read(call, newRun);
  const name = SCRIPT_RUN + randomText(random, 20);
  const body = { ...bareStep(run_name || name), experimentName: experimentName(service, experiment_id) };
  const job = records.create(name, body, tags.find(({ key }) => key === 'mlflow.parentRunId')?.value);
  records.advance(job, 'Running');
  records.record({ type: 'log', name, tags });
  return json({ run: run(service, job) });
}

function createExperiment({ records }: Service, call: Call): Reply {
  const properties = read(call, newExperiment);
  const id = guidOf(properties.name);
  records.record({ type: 'asset', asset: { path: `experiments/${id}`, createdAt: records.now(), properties } });
  return json({ experiment_id: id });
}
