// Settings fill in what a job leaves out. They go into the batch as written, so it is the same wherever they came from.

import { isTree, type Tree } from '../../core/base/json.ts';
import { own } from '../../core/base/objects.ts';
import { fileFieldsOf, writtenJobs } from '../../core/job/file-fields.ts';
import { type Path, problemAt } from '../document/places.ts';
import { asText, isAbsent } from '../document/scalars.ts';
import { withPackageIndex } from './conda.ts';

export interface JobDefaults {
  compute?: string;
  /** A job or a step that has one of these tags runs on that compute. */
  compute_by_tag?: Record<string, string>;
  environment?: string;
  /** The default image, which wins over `environment`, as in kedro-azureml. */
  image?: string;
  pip_index_url?: string;
  /** The default folder of code, as an absolute path. */
  code?: string;
  /** Where the code is in the default environment, for when none is uploaded. */
  working_directory?: string;
  experiment?: string;
  datastore?: string;
  mount_datasets?: boolean;
  nodes?: number;
  timeout?: string;
  shm_size?: string;
}

/** Sets the key at `path` unless it is written. Maps on the way are made, or else left for the schema to refuse. */
function fill(tree: Tree, [key = '', ...rest]: string[], value: unknown): void {
  if (value === undefined) return;
  if (isAbsent(tree[key])) tree[key] = rest.length === 0 ? value : {};
  const inner = tree[key];
  if (rest.length > 0 && isTree(inner)) fill(inner, rest, value);
}

const reference = (name: string | undefined): string | undefined => name?.replace(/^(?!azureml:|\/)/, 'azureml:');

export function applyDefaults(batch: Tree, defaults: JobDefaults): void {
  const byTag = (job: Tree, path: Path): string | undefined => {
    const tags = Object.keys(isTree(job.tags) ? job.tags : {}).filter((tag) => own(defaults.compute_by_tag, tag));
    if (tags.length < 2 || !isAbsent(job.compute)) return reference(own(defaults.compute_by_tag, tags[0] ?? ''));
    const message = `The tags ${tags.join(' and ')} each choose a compute.`;
    const remedy = 'Keep one of them, or write "compute".';
    throw problemAt(batch, { path: [...path, 'tags'], code: 'invalid_value', message, remedy });
  };
  const fillSteps = ({ jobs }: Tree, above: Path): void => {
    for (const [name, step] of Object.entries(isTree(jobs) ? jobs : {})) {
      if (!isTree(step)) continue;
      const path = [...above, 'jobs', name];
      if (isTree(step.component) && step.component.jobs) fillSteps(step.component, [...path, 'component']);
      else fill(step, ['compute'], byTag(step, path));
      if ('command' in step) fillProgram(step, defaults);
      if (/^command$/i.test(String(asText(step.type ?? 'command')))) fillLimits(step, defaults);
    }
  };

  for (const [at, job] of writtenJobs(batch)) {
    if (!isTree(job)) continue;
    const compute = byTag(job, at) ?? reference(defaults.compute);
    fill(job, ['experiment_name'], defaults.experiment);
    if ('jobs' in job || 'component' in job) {
      if (isAbsent(job.compute)) fill(job, ['settings', 'default_compute'], compute);
      fillSteps(job, at);
    } else if (!('entry' in job) && !(isTree(job.resources) && job.resources.instance_type)) {
      // A Spark job cannot run on a cluster, and a job that names a machine size means serverless compute.
      fill(job, ['compute'], compute);
    }
    if (isTree(job.trial)) fillProgram(job.trial, defaults);
    if (isTree(job.trial)) fill(job, ['limits', 'trial_timeout'], defaults.timeout);
    if ('command' in job) fillCommand(job, defaults);
    if ('spec' in job) fillLimits(job, defaults);
    for (const { kind, holder, key } of fileFieldsOf(job)) {
      if (kind === 'conda' && defaults.pip_index_url)
        holder[key] = withPackageIndex(holder[key], defaults.pip_index_url);
    }
  }
}

function fillCommand(job: Tree, defaults: JobDefaults): void {
  fillProgram(job, defaults);
  fillLimits(job, defaults);
  const { nodes = 1 } = defaults;
  if (nodes === 1 || !isAbsent(Object(job.resources).instance_count)) return;
  // As in InnerEye, more than one node means MPI.
  fill(job, ['resources', 'instance_count'], nodes);
  fill(job, ['distribution'], { type: 'mpi', process_count_per_instance: 1 });
}

function fillLimits(job: Tree, { timeout, shm_size }: JobDefaults): void {
  fill(job, ['limits', 'timeout'], timeout);
  fill(job, ['resources', 'shm_size'], shm_size);
}

function fillProgram(program: Tree, { image, environment, code, working_directory }: JobDefaults): void {
  const named = reference(environment?.replace(/^(azureml:)?[^:@/]+$/, '$&@latest'));
  const isOurs = isAbsent(program.environment) && (image ?? named) !== undefined;
  fill(program, ['environment'], image ? { image } : named);
  fill(program, ['code'], code);
  if (isOurs && working_directory && isAbsent(program.code) && typeof program.command === 'string') {
    program.command = `cd '${working_directory.replaceAll("'", "'\\''")}' && ${program.command}`;
  }
}
