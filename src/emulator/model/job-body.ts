import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { DAY, HOUR, MINUTE, SECOND } from '../../core/base/time.ts';

// What Azure ML accepts in a job's PUT. Shapes are from `mfe.json` in Azure/azure-rest-api-specs; sizes are from
// `articles/machine-learning/resource-limits-capacity` in MicrosoftDocs/azure-ai-docs.

export const NAME = /^[a-zA-Z0-9][a-zA-Z0-9\-_]{0,254}$/;

const DATA_TYPES = ['uri_file', 'uri_folder', 'mltable', 'mlflow_model', 'custom_model', 'triton_model'] as const;
const INPUT_MODES = ['ReadOnlyMount', 'ReadWriteMount', 'Download', 'Direct', 'EvalMount', 'EvalDownload'] as const;

const text = z.string().min(1);
const count = z.int().min(1).nullish();
const port = z.string().regex(/^[a-zA-Z_][a-zA-Z0-9_]*$/);
const labels = z
  .record(z.string().max(100), z.string().max(1000).nullable())
  .refine((entries) => Object.keys(entries).length <= 50, 'At most 50 entries are allowed');

const input = z.discriminatedUnion('jobInputType', [
  z.looseObject({ jobInputType: z.literal('literal'), value: z.string() }),
  z.looseObject({ jobInputType: z.enum(DATA_TYPES), uri: text, mode: z.enum(INPUT_MODES).nullish() }),
]);

const output = z.looseObject({
  jobOutputType: z.enum(DATA_TYPES),
  uri: z.string().nullish(),
  mode: z.enum(['ReadWriteMount', 'Upload', 'Direct']).nullish(),
});

const common = z.looseObject({
  displayName: z.string().max(256).nullish(),
  description: z.string().max(5000).nullish(),
  experimentName: z
    .string()
    .regex(/^[a-zA-Z0-9][a-zA-Z0-9\-_]{0,255}$/)
    .nullish(),
  computeId: text.nullish(),
  isArchived: z.boolean().nullish(),
  tags: labels.nullish(),
  properties: labels.nullish(),
  services: z.record(z.string(), z.unknown()).nullish(),
  inputs: z.record(port, input).nullish(),
  outputs: z.record(port, output).nullish(),
});

const command = common.extend({
  jobType: z.literal('Command'),
  command: text,
  environmentId: text,
  codeId: text.nullish(),
  environmentVariables: z.record(z.string(), z.string().nullable()).nullish(),
  resources: z
    .looseObject({
      instanceCount: count,
      shmSize: z
        .string()
        .regex(/^\d+[bBkKmMgG]$/)
        .nullish(),
    })
    .nullish(),
  distribution: z
    .looseObject({
      distributionType: z.enum(['PyTorch', 'TensorFlow', 'Mpi', 'Ray']),
      processCountPerInstance: count,
      workerCount: count,
      parameterServerCount: z.int().min(0).nullish(),
    })
    .nullish(),
  limits: z
    .looseObject({
      jobLimitsType: z.literal('Command'),
      timeout: z
        .string()
        .refine((timeout) => isoToMs(timeout) > 0, 'Expected an ISO 8601 duration')
        .nullish(),
    })
    .nullish(),
});

const pipeline = common.extend({
  jobType: z.literal('Pipeline'),
  jobs: z.record(z.string(), z.looseObject({})),
  settings: z.looseObject({}).nullish(),
  // Azure/azure-sdk-for-python#41834 shows that Azure refuses an empty input to a pipeline. No such refusal is known
  // for a command job.
  inputs: z
    .record(
      port,
      input.refine(({ value }) => value !== '', 'The Value field is required.'),
    )
    .nullish(),
});

const sweep = common.extend({
  jobType: z.literal('Sweep'),
  trial: z.looseObject({ command: text, environmentId: text }),
  searchSpace: z.looseObject({}),
  samplingAlgorithm: z.looseObject({ samplingAlgorithmType: text }),
  objective: z.looseObject({ goal: text, primaryMetric: text }),
});

const other = common.extend({ jobType: z.enum(['Spark', 'AutoML']) });

export const jobResource = z.object({ properties: z.discriminatedUnion('jobType', [command, pipeline, sweep, other]) });

export type JobBody = z.infer<typeof jobResource>['properties'];
export type CommandBody = z.infer<typeof command>;
export type PipelineBody = z.infer<typeof pipeline>;

/** The body of a step or a run that has no command, and is there to carry a name and an ending. */
export const bareStep = (displayName: string): JobBody => ({
  jobType: 'Command',
  command: ':',
  environmentId: 'local',
  displayName,
});

/** An ISO 8601 duration in milliseconds, or NaN when the text is no such duration. */
function isoToMs(duration: string): number {
  const parts = /^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$/.exec(duration);
  if (!parts) return Number.NaN;
  return [DAY, HOUR, MINUTE, SECOND].reduce((sum, unitMs, at) => sum + Number(parts[at + 1] ?? 0) * unitMs, 0);
}

export function timeLimitMs(body: JobBody): number {
  return body.jobType === 'Command' && body.limits?.timeout ? isoToMs(body.limits.timeout) : Infinity;
}

const EDITABLE = new Set(['description', 'tags', 'displayName', 'properties', 'isArchived']);

/** A PUT to a name that is taken may change metadata and nothing else (Azure/azure-sdk-for-python#47389). */
export function changedImmutableField(stored: JobBody, sent: JobBody): string | undefined {
  return Object.keys({ ...stored, ...sent }).find(
    (field) => !EDITABLE.has(field) && !isDeepStrictEqual(stored[field] ?? null, sent[field] ?? null),
  );
}
