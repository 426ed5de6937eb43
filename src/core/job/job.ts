import { durationToMs, SECOND } from '../base/time.ts';
import type { Overrides, Params } from '../batch/batch.ts';
import { compileCluster } from './cluster/compile.ts';
import type { ClusterSpec } from './cluster/document.ts';
import { fillParams } from './fill.ts';

/**
 * An Azure ML job as its YAML file describes it, with the files that it names read. Any text may hold `${{params.x}}`,
 * which is why choices such as `mode` are plain strings here.
 */
export type AzureJob = CommandJob | PipelineJob | SweepJob | SparkJob | AutoMlJob;

/** What a batch holds. Rendering makes a cluster a command job. */
export type Job = AzureJob | ClusterJob;

/** A number, or text that is one once its parameters are filled in. */
export type Numeric = number | string;
export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
/** Settings that amlherd passes on without acting on them. */
export type Settings = Record<string, Json>;

export interface Data {
  type?: string;
  /** An absolute path for what is still to be uploaded. */
  path?: string;
  mode?: string;
  description?: string;
  path_on_compute?: string;
  /** Where a local input is uploaded to, or where the folder is that a missing `@latest` is registered from. */
  datastore?: string;
  /** Where the path is a parameter: for each of its values that names a local file, where that file is. */
  uploads?: Record<string, Data>;
  /** What an output is registered as. */
  name?: string;
  version?: string;
}

export interface InlineEnvironment {
  image?: string;
  conda_file?: Settings;
  build?: { path: string; dockerfile_path?: string };
  os_type?: string;
  description?: string;
  tags?: Record<string, string>;
  inference_config?: Settings;
}

export interface Resources {
  instance_count?: Numeric;
  instance_type?: string;
  max_instance_count?: Numeric;
  shm_size?: string;
  docker_args?: string | string[];
  locations?: string[];
  runtime_version?: string;
  properties?: Settings;
}

export interface Described {
  name?: string;
  display_name?: string;
  description?: string;
  tags?: Record<string, string>;
  properties?: Record<string, string>;
}

/** Where and on what a job, or a step of a pipeline, runs. */
export interface Placed extends Described {
  compute?: string;
  /** Text is a literal, or in a step a binding. */
  inputs?: Record<string, string | Data>;
  outputs?: Record<string, string | Data>;
  environment_variables?: Record<string, string>;
  resources?: Resources;
  queue_settings?: { job_tier?: string; priority?: string };
  identity?: { type: string; client_id?: string; object_id?: string; resource_id?: string; msi_resource_id?: string };
  services?: Record<string, Settings>;
}

interface Submitted extends Placed {
  experiment_name?: string;
}

export interface Program {
  command: string;
  code?: string;
  environment: string | InlineEnvironment;
  environment_variables?: Record<string, string>;
  resources?: Resources;
  distribution?: { type: string } & Settings;
}

export interface CommandJob extends Submitted, Program {
  type: 'command';
  limits?: { timeout?: Numeric };
}

/** A cluster file, with any keys of a command job beside its `spec`. */
export interface ClusterJob extends Submitted, Partial<Pick<CommandJob, 'code' | 'environment' | 'limits'>> {
  type: 'cluster';
  kind?: string;
  apiVersion?: string;
  spec: ClusterSpec;
}

export interface Search {
  search_space: Record<string, { type: string } & Settings>;
  sampling_algorithm?: string | ({ type: string } & Settings);
  objective: { goal: string; primary_metric: string };
  early_termination?: { type: string } & Settings;
  limits?: { max_total_trials?: Numeric; max_concurrent_trials?: Numeric; timeout?: Numeric; trial_timeout?: Numeric };
}

export interface SweepJob extends Submitted, Search {
  type: 'sweep';
  trial: Program;
  /** Hands the sweep to Azure whole, as one job. */
  native?: boolean;
}

export interface SparkProgram {
  code: string;
  entry: { file?: string; class_name?: string };
  environment?: string | InlineEnvironment;
  args?: string;
  conf?: Settings;
  py_files?: string[];
  jars?: string[];
  files?: string[];
  archives?: string[];
}

export interface SparkJob extends Submitted, SparkProgram {
  type: 'spark';
}

export interface AutoMlJob extends Submitted {
  type: 'automl';
  task: string;
  training_data: string | Data;
  validation_data?: string | Data;
  test_data?: string | Data;
  limits?: Settings;
}

export interface PipelineJob extends Submitted {
  type: 'pipeline';
  jobs?: Record<string, Step>;
  component?: string | Component;
  settings?: { default_compute?: string; default_datastore?: string } & Settings;
}

/** A node of a pipeline. It names a component, or holds the fields of one itself. */
export interface Step extends Placed, Partial<Omit<Search, 'limits'>>, Partial<Omit<SparkProgram, 'code'>> {
  type: 'command' | 'sweep' | 'parallel' | 'spark' | 'pipeline' | 'automl';
  component?: string | Component;
  trial?: string | Component;
  command?: string;
  code?: string;
  distribution?: Program['distribution'];
  task?: string | ParallelTask;
  mini_batch_size?: Numeric;
  partition_keys?: string[];
  limits?: Record<string, Json | undefined>;
}

export interface ParallelTask {
  code?: string;
  environment: string | InlineEnvironment;
  program_arguments?: string;
}

/** An input or output that a component declares. */
export interface Port {
  type?: string;
  optional?: boolean;
  default?: string;
  min?: string;
  max?: string;
  mode?: string;
}

/** The type of a component that is a prompt flow. It runs as a parallel step, and only Azure knows its ports. */
export const FLOW = 'promptflow_parallel';

export interface Component extends Described, Partial<Program> {
  type: 'command' | 'parallel' | 'spark' | 'pipeline' | typeof FLOW;
  inputs?: Record<string, Port>;
  outputs?: Record<string, Port>;
  is_deterministic?: boolean;
  /** Absolute paths of what goes up as if it were in the folder `code`. Gone once that is uploaded. */
  additional_includes?: string[];
  task?: ParallelTask;
  mini_batch_size?: Numeric;
  partition_keys?: string[];
  args?: string;
  conf?: Settings;
  jobs?: Record<string, Step>;
}

/** The job of one attempt: the template with its parameters filled in and a retry rule's changes applied. */
export function renderJob(template: Job, params: Params, overrides: Overrides = {}): AzureJob {
  const values = { ...params, ...overrides.params };
  const job = template.type === 'cluster' ? compileCluster(template, values) : fillParams(template, values);
  const { compute, tier, timeout } = overrides;
  if (compute !== undefined && job.type === 'pipeline') {
    job.settings = { ...job.settings, default_compute: compute };
    job.compute &&= compute;
  } else if (compute !== undefined) job.compute = compute;
  if (tier !== undefined) {
    // A pipeline has no tier of its own.
    const queued = job.type === 'pipeline' ? Object.values(job.jobs ?? {}).filter(takesTier) : [job];
    for (const each of queued) each.queue_settings = { ...each.queue_settings, job_tier: tier };
  }
  if (timeout !== undefined && takesTimeLimit(job)) {
    job.limits = { ...job.limits, timeout: Math.ceil(durationToMs(timeout) / SECOND) };
  }
  return job;
}

const takesTier = ({ type }: Step): boolean => type === 'command' || type === 'sweep' || type === 'automl';

export const takesTimeLimit = (job: Job): job is CommandJob | SweepJob | ClusterJob =>
  job.type === 'command' || job.type === 'sweep' || job.type === 'cluster';

export interface JobDemands {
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

export function computeName(compute: string | undefined): string | undefined {
  const name = compute?.replace(/^.*[:/]/, '');
  return name === 'serverless' ? undefined : name;
}
