import type { Json } from '../base/json.ts';
import type { ClusterSpec } from './cluster/document.ts';
import type { AzureFields, Numeric } from './values.ts';

/**
 * An Azure ML job as its YAML file describes it, with the files that it names read. Any text may hold `${{params.x}}`,
 * which is why choices such as `mode` are plain strings here.
 */
export type AzureJob = CommandJob | PipelineJob | SweepJob | SparkJob | AutoMlJob;

/** A job as a batch holds it. Rendering turns a cluster job into a command job. */
export type Job = AzureJob | ClusterJob;

export interface Data {
  type?: string;
  /** Where the data is. Data that is still to be uploaded has an absolute path. */
  path?: string;
  mode?: string;
  description?: string;
  path_on_compute?: string;
  /** Where a local input is uploaded to, or where the folder is that a missing `@latest` is registered from. */
  datastore?: string;
  /** Where the path is a parameter: for each of its values that names a local file, where that file is. */
  uploads?: Record<string, Data>;
  /** The name of the asset that an output is registered as. */
  name?: string;
  version?: string;
}

export interface InlineEnvironment {
  image?: string;
  conda_file?: AzureFields;
  build?: { path: string; dockerfile_path?: string };
  os_type?: string;
  description?: string;
  tags?: Record<string, string>;
  inference_config?: AzureFields;
}

interface Resources {
  instance_count?: Numeric;
  instance_type?: string;
  max_instance_count?: Numeric;
  shm_size?: string;
  docker_args?: string | string[];
  locations?: string[];
  runtime_version?: string;
  properties?: AzureFields;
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
  /** An input that is text is a literal, or in a step a binding. */
  inputs?: Record<string, string | Data>;
  outputs?: Record<string, string | Data>;
  environment_variables?: Record<string, string>;
  resources?: Resources;
  queue_settings?: { job_tier?: string; priority?: string };
  identity?: { type: string; client_id?: string; object_id?: string; resource_id?: string; msi_resource_id?: string };
  services?: Record<string, AzureFields>;
}

interface Submitted extends Placed {
  experiment_name?: string;
  /** In a stage: the values that earlier stages gave it, which are placed as parameters are. It is never written. */
  given?: Record<string, string>;
}

export interface Program {
  command: string;
  code?: string;
  environment: string | InlineEnvironment;
  environment_variables?: Record<string, string>;
  resources?: Resources;
  distribution?: { type: string } & AzureFields;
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
  search_space: Record<string, { type: string } & AzureFields>;
  sampling_algorithm?: string | ({ type: string } & AzureFields);
  objective: { goal: string; primary_metric: string };
  early_termination?: { type: string } & AzureFields;
  limits?: { max_total_trials?: Numeric; max_concurrent_trials?: Numeric; timeout?: Numeric; trial_timeout?: Numeric };
}

export interface SweepJob extends Submitted, Search {
  type: 'sweep';
  trial: Program;
  /** Hands the sweep to Azure whole, as one job. */
  native?: boolean;
}

interface SparkProgram {
  code: string;
  entry: { file?: string; class_name?: string };
  environment?: string | InlineEnvironment;
  args?: string;
  conf?: AzureFields;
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
  limits?: AzureFields;
}

export interface PipelineJob extends Submitted {
  type: 'pipeline';
  jobs?: Record<string, Step>;
  component?: string | Component;
  settings?: { default_compute?: string; default_datastore?: string } & AzureFields;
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
  /**
   * Absolute paths of what goes up as if it were in the folder `code`. The field is removed once the code is uploaded.
   */
  additional_includes?: string[];
  task?: ParallelTask;
  mini_batch_size?: Numeric;
  partition_keys?: string[];
  args?: string;
  conf?: AzureFields;
  jobs?: Record<string, Step>;
}
