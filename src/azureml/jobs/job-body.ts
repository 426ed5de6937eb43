import { mapValues } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { MINUTE } from '../../core/base/time.ts';
import type { Provenance } from '../../core/batch/batch.ts';
import { batchIdOf, shownNumber } from '../../core/batch/ids.ts';
import type { Secrets } from '../../core/batch/secrets.ts';
import type { AzureJob, Data, Job, SparkJob, SweepJob } from '../../core/job/job.ts';
import { withParams } from '../../core/job/params.ts';
import { limitToMs } from '../../core/job/render.ts';
import type { Numeric } from '../../core/job/values.ts';
import { placedOutputs } from '../results/output-places.ts';
import { automlFields } from './automl-body.ts';
import { Links, type References } from './links.ts';
import { pipelineFields, sparkEntry } from './pipeline-body.ts';
import type { Wire } from './wire.ts';
import * as wire from './wire.ts';
import { withSecrets } from './with-secrets.ts';

/** The `properties` of a job's PUT. */
export interface JobProperties extends Wire {
  jobType: string;
  displayName: string;
  experimentName: string;
  tags: Record<string, string>;
}

interface JobContext {
  workspacePath: string;
  /** The ids that the workspace gave. An id that is missing from them stays a readable placeholder. */
  references: References;
  /** The job's name. */
  name: string;
  /** The batch, or the run of one of its stages. */
  batch: { id: string; name: string; stage?: { name: string } | undefined };
  item: number;
  attempt: number;
  /** The parameters that this attempt runs with, after any overrides. */
  params: Params;
  /** Our tags, which go beside the job's own. */
  tags: Record<string, string>;
  /** The outputs that keep one path across attempts. */
  checkpoint: string[];
  /** How many of the item's attempts ran with values that were corrected since. Their checkpoints must not be resumed. */
  outdated?: number;
  secrets?: Secrets | undefined;
  provenance?: Provenance | undefined;
}

/** The body for a rendered job. The same arguments give the same bytes, so a repeated PUT is no change to Azure. */
export function jobBody(rendered: AzureJob, context: JobContext): JobProperties {
  const { batch, item, attempt, checkpoint, provenance } = context;
  const variables = identityVariables(batch, item, attempt);
  const job = withSecrets(withParams(rendered, context.params, variables), context.secrets);
  const lasting = mapValues(job.outputs, (output, name) =>
    checkpoint.includes(name) && typeof output === 'object' ? withLastingPath(output, name, context) : output,
  );
  const outputs = placedOutputs({ ...job, outputs: lasting }, context.name, context.references);
  const body = {
    displayName: job.display_name ?? job.name ?? context.name,
    experimentName: experimentOf(job, provenance, batch),
    tags: fillUp({ ...job.tags, ...context.tags }, provenance?.tags),
    ...jobFields(
      { ...job, outputs, properties: fillUp(job.properties, provenance?.properties) },
      new Links(context.workspacePath, context.references),
    ),
  };
  return JSON.parse(JSON.stringify(body));
}

export const identityVariables = ({ id, stage }: JobContext['batch'], item: number, attempt: number): Params => ({
  AMLHERD_BATCH: batchIdOf(id),
  AMLHERD_ITEM: String(shownNumber(id, item)),
  AMLHERD_ATTEMPT: String(attempt),
  ...(stage && { AMLHERD_STAGE: stage.name }),
});

export const experimentOf = (
  job: Job | undefined,
  provenance: Provenance | undefined,
  batch: { name: string },
): string => job?.experiment_name ?? provenance?.experiment ?? batch.name;

/** Azure allows a job this many tags, and as many properties. */
const MAX_LABELS = 50;

/** Adds the entries that are missing, as far as there is room. */
function fillUp(own: Record<string, string> | undefined, more = {}): Record<string, string> | undefined {
  const added = Object.entries<string>(more).filter(([key]) => !Object.hasOwn(own ?? {}, key));
  const room = Math.max(0, MAX_LABELS - Object.keys(own ?? {}).length);
  return added.length > 0 ? { ...own, ...Object.fromEntries(added.slice(0, room)) } : own;
}

/**
 * Gives an output a path that depends on the batch and the item, so that every attempt finds it. `${{name}}` would
 * differ for each attempt.
 */
function withLastingPath(output: Data, name: string, { batch, item, outdated }: JobContext): Data {
  const itemPath = `${batch.id}/${item}${outdated ? `-${outdated + 1}` : ''}`;
  const jobName = /\$\{\{\s*name\s*\}\}/g;
  const isFile = output.type === 'uri_file';
  const { path = `azureml://datastores/workspaceblobstore/paths/amlherd/\${{name}}/${name}${isFile ? '' : '/'}` } =
    output;
  if (path.match(jobName)) return { ...output, path: path.replace(jobName, () => itemPath) };
  return {
    ...output,
    path: isFile ? path.replace(/[^/]*$/, (file) => `${itemPath}/${file}`) : `${path.replace(/\/$/, '')}/${itemPath}/`,
  };
}

/** The fields that follow from the job alone. */
export function jobFields(job: AzureJob, links: Links): Wire {
  return {
    description: job.description,
    properties: job.properties,
    computeId: links.compute(job.compute),
    identity: wire.wireIdentity(job),
    services: wire.wireServices(job),
    queueSettings: wire.wireQueueSettings(job),
    inputs: job.inputs && mapValues(job.inputs, (input) => wire.wireInput(input, links)),
    outputs: mapValues(job.outputs, wire.wireOutput),
    ...fieldsByType(job, links),
  };
}

function fieldsByType(job: AzureJob, links: Links): Wire {
  switch (job.type) {
    case 'command': {
      const timeout = wire.isoDuration(job.limits?.timeout);
      return {
        jobType: 'Command',
        ...wire.wireProgram(job, links),
        limits: timeout && { jobLimitsType: 'Command', timeout },
      };
    }
    case 'pipeline':
      return pipelineFields(job, links);
    case 'sweep':
      return sweepFields(job, links);
    case 'spark':
      return sparkFields(job, links);
    case 'automl':
      return automlFields(job, links);
  }
}

function sweepFields(job: SweepJob, links: Links): Wire {
  const { sampling_algorithm: algorithm = 'random', limits: { timeout, trial_timeout, ...counts } = {} } = job;
  const { type, seed, rule, logbase } = typeof algorithm === 'string' ? ({ type: algorithm } as Wire) : algorithm;
  // A time limit is raised to a minute. azure-ai-ml does the same, and says that Azure would make a shorter limit 60
  // days.
  const atLeastAMinute = (limit: Numeric | undefined): string | undefined =>
    wire.isoDuration(limit !== undefined && limitToMs(limit) < MINUTE ? 60 : limit);
  const environment_variables = { ...job.environment_variables, ...job.trial.environment_variables };
  return {
    jobType: 'Sweep',
    trial: wire.wireProgram({ resources: job.resources, ...job.trial, environment_variables }, links),
    searchSpace: mapValues(job.search_space, (each) => [each.type, wire.distributionArguments(each)]),
    samplingAlgorithm: {
      samplingAlgorithmType: wire.spell(String(type)),
      seed: wire.toNumber(seed),
      rule: rule && wire.spell(String(rule)),
      logbase,
    },
    objective: { goal: wire.spell(job.objective.goal), primaryMetric: job.objective.primary_metric },
    earlyTermination: wire.wireStoppingPolicy(job.early_termination),
    limits: {
      jobLimitsType: 'Sweep',
      ...wire.camelKeys(wire.numbers(counts)),
      timeout: atLeastAMinute(timeout),
      trialTimeout: atLeastAMinute(trial_timeout),
    },
  };
}

function sparkFields(job: SparkJob, links: Links): Wire {
  const { args, py_files, jars, files, archives, environment_variables } = job;
  return {
    jobType: 'Spark',
    ...wire.camelKeys({ args, py_files, jars, files, archives, environment_variables }),
    codeId: links.code(job.code),
    entry: sparkEntry(job.entry),
    environmentId: job.environment && links.environment(job.environment),
    conf: job.conf && mapValues(job.conf, (value) => String(value)),
    resources: wire.wireResources(job),
  };
}
