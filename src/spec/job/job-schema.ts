import { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import { DECIMAL } from '../../core/base/numbers.ts';
import { mapValues } from '../../core/base/objects.ts';
import { type Component, FLOW, type Job, type Port, type Step } from '../../core/job/job.ts';
import { clusterShape, withClusterType } from '../cluster/cluster-schema.ts';
import * as f from '../document/fields.ts';
import { asText, asValue, pythonFloat } from '../document/scalars.ts';
import { datasets } from './datasets.ts';
import * as parts from './job-parts.ts';

const { bindable, described, environment, placed, program, search } = parts;

const timeLimit = f.options({ timeout: parts.seconds }).optional();

const spark = {
  code: parts.code,
  entry: f
    .options({ file: f.text, class_name: f.text })
    .refine(({ file, class_name }) => !file !== !class_name, 'a map with either "file" or "class_name"'),
  ...f.optional({
    environment,
    args: f.text,
    conf: f.settings,
    py_files: f.listOf(f.text),
    jars: f.listOf(f.text),
    files: f.listOf(f.text),
    archives: f.listOf(f.text),
  }),
};

const UNITS: Record<string, number> = { kb: 2 ** 10, mb: 2 ** 20, gb: 2 ** 30 };

/** `10kb` becomes 10240: Azure takes only a number, of files or of bytes. */
function toBatchSize(value: unknown): unknown {
  const [, amount, unit = ''] = /^(\d+) ?([kmg]b)$/.exec(String(asText(value)).toLowerCase()) ?? [];
  return amount ? Number(amount) * (UNITS[unit] ?? 1) : value;
}

const parallel = {
  task: f.fields({
    environment,
    ...f.optional({
      type: f.oneOf('run_function', 'function', 'model'),
      code: parts.code,
      entry_script: f.text,
      program_arguments: f.text,
      model: f.text,
      append_row_to: f.text,
    }),
  }),
  ...f.optional({
    input_data: f.text,
    mini_batch_size: z.preprocess(toBatchSize, bindable(f.whole(1))),
    partition_keys: f.listOf(f.text),
    max_concurrency_per_instance: bindable(f.whole(1)),
    error_threshold: bindable(f.whole(-1)),
    mini_batch_error_threshold: bindable(f.whole(-1)),
    logging_level: bindable(f.oneOf('DEBUG', 'INFO', 'WARNING')),
    retry_settings: f.options({ max_retries: bindable(f.whole(0)), timeout: parts.seconds }),
  }),
};

const automlData = z.union([f.textLike(/^\$\{\{/, 'a map with "type" and "path"'), parts.dataInput]);

const minutes = bindable(f.positive);
const fixedValue = z.preprocess(asValue, z.union([z.string(), z.number(), z.boolean()]));

/**
 * A map that takes any key, for settings such as AutoML's hundreds. Those that amlherd converts are checked here, and
 * the rest by Azure.
 */
const open = (shape: z.ZodRawShape): z.ZodType =>
  z.preprocess(f.withoutBlanks, z.object(shape, 'a map').partial().catchall(f.json));

const automl = {
  task: f.oneOf(
    ...['classification', 'regression', 'forecasting'],
    ...['image_classification', 'image_classification_multilabel', 'image_object_detection'],
    ...['image_instance_segmentation', 'text_classification', 'text_classification_multilabel', 'text_ner'],
  ),
  training_data: automlData,
  ...f.optional({
    validation_data: automlData,
    test_data: automlData,
    validation_data_size: bindable(f.number),
    test_data_size: bindable(f.number),
    target_column_name: f.text,
    weight_column_name: f.text,
    positive_label: f.text,
    cv_split_column_names: f.listOf(f.text),
    n_cross_validations: f.json,
    primary_metric: f.text,
    log_verbosity: f.oneOf('not_set', 'debug', 'info', 'warning', 'error', 'critical'),
    limits: open({ timeout_minutes: minutes, trial_timeout_minutes: minutes }),
    featurization: f.json,
    training: open({ ensemble_model_download_timeout_minutes: minutes }),
    forecasting: f.settings,
    training_parameters: open({ checkpoint_model: parts.dataInput }),
    sweep: open({ early_termination: search.early_termination }),
    search_space: z.array(f.mapOf(z.union([parts.searchDistribution, fixedValue])), 'a list'),
  }),
};

/** `az ml` converts a port's values to its type, so the 1 of a `number` goes out as `1.0`. */
function withTypedValues(port: Port): Port {
  const convert = (text: string): string => {
    if (port.type === 'number' && DECIMAL.test(text)) return pythonFloat(Number(text));
    return port.type === 'boolean' ? text.replace(/^true$/i, 'True').replace(/^false$/i, 'False') : text;
  };
  const values = (['default', 'min', 'max'] as const).flatMap((key) => (port[key] ? [[key, convert(port[key])]] : []));
  return { ...port, ...Object.fromEntries(values) };
}

const ports = parts.outputsOf(
  f
    .options({
      type: f.text,
      description: f.text,
      optional: f.flag,
      default: parts.literal,
      min: parts.literal,
      max: parts.literal,
      enum: f.listOf(parts.literal),
      mode: f.text,
      path: f.text,
      path_on_compute: f.text,
      datastore: f.text,
      is_control: f.flag,
      early_available: f.flag,
    })
    .transform(withTypedValues),
);

const declared = {
  ...described,
  ...f.optional({ version: f.text, is_deterministic: f.flag, inputs: ports, outputs: ports }),
};

const steps: z.ZodType<Record<string, Step>> = f.mapOf(z.lazy(() => step));

const additional_includes = f.listOf(f.filledText).optional();

const componentShapes = {
  command: { ...declared, ...program, additional_includes },
  parallel: { ...declared, ...parallel, resources: parts.resources.optional() },
  spark: { ...declared, ...spark },
  pipeline: { ...declared, jobs: steps },
  [FLOW]: {
    ...declared,
    code: parts.code,
    flow_file_name: f.filledText,
    additional_includes,
    ...f.optional({ environment, environment_variables: f.textMap, column_mapping: f.textMap }),
    ...f.optional({ variant: f.text, connections: f.settings }),
  },
};

const inlineComponent = f.byType(componentShapes, 'command') as z.ZodType<Component>;

const component = z.union([parts.assetReference("a component's file"), inlineComponent]);

const node = { ...placed, ...f.optional({ outputs: parts.stepOutputs, comment: f.text }) };

const stepShapes = {
  command: { ...node, ...f.optional({ component, ...program }), limits: timeLimit },
  sweep: { ...node, ...search, trial: component },
  parallel: { ...node, ...f.optional({ component, ...parallel }) },
  spark: { ...node, ...f.optional({ component, ...spark }) },
  pipeline: { ...node, component },
  automl: { ...node, ...automl },
};

const step = f.byType(stepShapes, 'command') as z.ZodType<Step>;

const keysOf = (shape: object): string[] => ['type', ...Object.keys(shape)];
export const COMPONENT_KEYS = mapValues<object, string[]>(componentShapes, keysOf);
export const STEP_KEYS = mapValues<object, string[]>(stepShapes, keysOf);

const submitted = {
  ...placed,
  datasets: datasets.optional(),
  experiment_name: parts.experimentName.optional(),
};

export const PIPELINE_SETTINGS = {
  default_compute: parts.compute,
  default_datastore: f.text,
  continue_on_step_failure: f.flag,
  force_rerun: f.flag,
  on_init: f.text,
  on_finalize: f.text,
};

/** `az ml` passes on any other setting, and working files hold some. */
const pipelineSettings = open(PIPELINE_SETTINGS);

const { inputs: _, datasets: _datasets, ...submittedWithoutInputs } = submitted;
const { environment_variables, resources, queue_settings, services, ...submittedPipeline } = submitted;

/** Azure files Microsoft's own pipeline `training on fraud model` under `training_on_fraud_model`. */
const spacedExperiment = z.preprocess(
  (name) => (typeof name === 'string' && !name.includes('${{') ? name.replaceAll(' ', '_') : name),
  parts.experimentName,
);

const shapes = {
  command: { ...submitted, ...program, limits: timeLimit },
  pipeline: {
    ...submittedPipeline,
    ...f.optional({ jobs: steps, component, settings: pipelineSettings, services, experiment_name: spacedExperiment }),
  },
  sweep: { ...submitted, ...search, trial: f.fields(program), native: f.flag.optional() },
  spark: { ...submitted, ...spark },
  automl: { ...submittedWithoutInputs, ...automl },
  cluster: { ...submitted, ...clusterShape, limits: timeLimit },
};

/** `az ml job show` prints a job with what Azure has added to it, and `az ml job create` takes that back. */
function withoutRecord(job: unknown): unknown {
  if (!isTree(job) || !('id' in job || 'creation_context' in job)) return job;
  const { id, status, creation_context, log_files, parameters, ...rest } = job;
  const without = (map: unknown, added: RegExp): unknown =>
    isTree(map) ? Object.fromEntries(Object.entries(map).filter(([key]) => !added.test(key))) : map;
  return {
    ...rest,
    services: without(job.services, /^(Studio|Tracking)$/),
    outputs: without(job.outputs, /^default$/),
  };
}

export const jobSchema = z.preprocess(
  (job) => withClusterType(withoutRecord(job)),
  f.byType(shapes, 'command'),
) as z.ZodType<Job>;

export const JOB_KEYS = ['type', ...new Set(Object.values(shapes).flatMap(Object.keys))];
