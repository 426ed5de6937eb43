// From a job as it is written to the job of one attempt.

import type { Params } from '../base/params.ts';
import { type Duration, durationToMs, SECOND } from '../base/time.ts';
import { compileCluster } from './cluster/compile.ts';
import { computeName } from './compute-name.ts';
import { fileFieldsOf } from './file-fields.ts';
import { fillParams } from './fill.ts';
import type { AzureJob, ClusterJob, CommandJob, Job, Step, SweepJob } from './job.ts';
import { inOneFolder, variableName, withVariables } from './params.ts';
import type { Numeric } from './values.ts';

/** How a later attempt differs from its item as written. */
export interface Overrides {
  compute?: string;
  tier?: 'spot' | 'standard';
  timeout?: Duration;
  params?: Params;
}

/** The job of one attempt: the batch's job with its parameters filled in and a retry rule's changes applied. */
export function renderJob(written: Job, params: Params, overrides: Overrides = {}): AzureJob {
  const { given, ...plain } = written;
  const values = { ...given, ...params, ...overrides.params };
  const filled = plain.type === 'cluster' ? compileCluster(plain, values) : fillParams(plain, values);
  const job = given ? withGiven(filled, given) : filled;
  const { compute, tier, timeout } = overrides;
  if (compute !== undefined && job.type === 'pipeline') {
    job.settings = { ...job.settings, default_compute: compute };
    job.compute &&= compute;
  } else if (compute !== undefined) job.compute = compute;
  if (tier !== undefined) {
    // A pipeline has no tier of its own, so the tier is set on its steps.
    const queued = job.type === 'pipeline' ? Object.values(job.jobs ?? {}).filter(takesTier) : [job];
    for (const each of queued) each.queue_settings = { ...each.queue_settings, job_tier: tier };
  }
  if (timeout !== undefined && takesTimeLimit(job)) {
    job.limits = { ...job.limits, timeout: Math.ceil(durationToMs(timeout) / SECOND) };
  }
  return job;
}

/** A value from an earlier stage is a variable only where the job reads it as one. */
function withGiven(job: AzureJob, given: Params): AzureJob {
  for (const { kind, holder, key } of fileFieldsOf(job))
    if (kind === 'data') holder[key] = inOneFolder(String(holder[key]));
  const text = JSON.stringify(job);
  const variables = Object.entries(given).map(([name, value]) => [variableName(name), value] as const);
  return withVariables(job, Object.fromEntries(variables.filter(([variable]) => text.includes(variable))));
}

const takesTier = ({ type }: Step): boolean => type === 'command' || type === 'sweep' || type === 'automl';

export const takesTimeLimit = (job: Job): job is CommandJob | SweepJob | ClusterJob =>
  job.type === 'command' || job.type === 'sweep' || job.type === 'cluster';

interface JobDemands {
  timeoutMs?: number;
  nodes: number;
  /** The cluster's name. Absent for serverless compute. */
  compute?: string;
}

/** What decisions need to know about a rendered job. */
export function demandsOf(job: Job): JobDemands {
  const timeout = takesTimeLimit(job) ? job.limits?.timeout : undefined;
  const resources = (job.type === 'sweep' && job.trial.resources) || job.resources;
  const compute = computeName((job.type === 'pipeline' && job.settings?.default_compute) || job.compute);
  return {
    ...(timeout !== undefined && { timeoutMs: limitToMs(timeout) }),
    nodes: Number(resources?.instance_count) || 1,
    ...(compute !== undefined && { compute }),
  };
}

/** A time limit is in seconds, unless a parameter filled it with a duration. NaN for a binding. */
export const limitToMs = (limit: Numeric): number => Number(limit) * SECOND || durationToMs(String(limit));
