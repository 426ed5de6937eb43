import { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import { mapLeaves } from '../../core/base/objects.ts';
import * as f from '../document/fields.ts';
import { asPythonText, asText, asValue } from '../document/scalars.ts';

// The parts that several kinds of job share: https://learn.microsoft.com/azure/machine-learning/reference-yaml-job-command

export const count = (least = 1): z.ZodType<number | string> => f.orParam(f.whole(least));
const choice = (...choices: string[]): z.ZodType<string> => f.orParam(f.oneOf(...choices));

/** A step's field may also be bound to one of the pipeline's inputs. */
export const bindable = <T>(schema: z.ZodType<T>): z.ZodType<T | string> =>
  z.union([schema, z.string().refine((value) => value.includes('${{'), { abort: true })]);

/** Azure's files count a time limit in seconds. A duration such as `2h` is taken too. */
export const seconds = bindable(f.seconds);

const DATA_TYPES = ['uri_folder', 'uri_file', 'mltable', 'mlflow_model', 'custom_model', 'triton_model'];
const LITERAL_TYPES = ['string', 'number', 'integer', 'boolean'];

export const literal = z.preprocess(asPythonText, z.string('a single value; put a list in quotes'));

export const dataInput = f.options({
  type: choice(...DATA_TYPES),
  path: f.filledText,
  mode: choice('ro_mount', 'rw_mount', 'mount', 'download', 'direct', 'eval_mount', 'eval_download'),
  description: f.text,
  path_on_compute: f.text,
  datastore: f.text,
  uploads: f.mapOf(f.options({ type: f.text, path: f.filledText, datastore: f.text })),
});

/** `{type: integer, default: 3}` and `{value: 3}` are long ways to write 3. */
function shortenLiteral(input: unknown): unknown {
  const isLong = isTree(input) && !input.path && LITERAL_TYPES.includes(String(input.type ?? 'string'));
  return isLong ? (input.value ?? input.default ?? input) : input;
}

const withoutNulls = (map: unknown): unknown =>
  isTree(map) ? Object.fromEntries(Object.entries(map).filter(([, value]) => asValue(value) !== null)) : map;

const inputs = z.preprocess(withoutNulls, f.mapOf(z.preprocess(shortenLiteral, z.union([literal, dataInput]))));

const dataOutput = f.options({
  type: choice(...DATA_TYPES, ...LITERAL_TYPES),
  path: f.textLike(/^([a-z][a-z0-9+.-]+:|\$\{\{)/i, 'an address such as azureml://datastores/NAME/paths/FOLDER/'),
  mode: choice('rw_mount', 'mount', 'upload', 'direct'),
  description: f.text,
  path_on_compute: f.text,
  name: f.text,
  version: f.text,
});

const binding = f.textLike(/^\$\{\{.*\}\}$/, 'a map, nothing, or in a step ${{parent.outputs.NAME}}');

export const outputsOf = <T>(output: z.ZodType<T>): z.ZodType<Record<string, T>> =>
  f.mapOf(z.preprocess((value) => asValue(value) ?? {}, output));

const outputs = outputsOf(dataOutput);
export const stepOutputs = outputsOf(z.union([binding, dataOutput]));

/** Conda reads `3.10` as it was typed, so nothing in its file becomes a number. */
const allText = (value: unknown): unknown => mapLeaves(value, (leaf) => (asValue(leaf) === null ? null : asText(leaf)));

const inlineEnvironment = f
  .options({
    name: f.text,
    version: f.text,
    image: f.filledText,
    conda_file: z.preprocess(allText, f.settings),
    build: f.fields({ path: f.filledText, dockerfile_path: f.text.optional() }),
    os_type: f.oneOf('linux', 'windows'),
    description: f.text,
    tags: f.textMap,
    datastore: f.text,
    inference_config: f.settings,
  })
  .refine(
    ({ image, build, conda_file }) => (build ? !image && !conda_file : image),
    'a map with either "image" (and perhaps "conda_file") or "build"',
  );

export const assetReference = (what: string): z.ZodType<string> =>
  f.textLike(
    /^(azureml:(\/.+|AzureML-[^\s:@]+|[^\s:@]+[:@][^\s:@]+)|\/subscriptions\/.+)$/,
    `azureml:NAME:VERSION, azureml:NAME@latest, a registry's address, or ${what}`,
  );

export const environment = z.union([assetReference('a map with "image"'), inlineEnvironment]);

export const compute = f.textLike(/^(?!(azureml:)?local$)\S+$/, 'a cluster, as azureml:NAME (--local runs jobs here)');

export const resources = f.options({
  instance_count: bindable(f.whole(1)),
  instance_type: f.text,
  max_instance_count: count(),
  shm_size: f.textLike(/^(\d+[bkmg]|\$\{\{.*)$/i, 'a size such as 2g or 512m'),
  docker_args: z.union([f.text, z.array(f.text)]),
  locations: f.listOf(f.text),
  runtime_version: f.text,
  properties: f.settings,
});

const processes = f.optional({ process_count_per_instance: bindable(f.whole(1)) });

const distributions = f.byType({
  mpi: processes,
  pytorch: processes,
  tensorflow: f.optional({ worker_count: bindable(f.whole(1)), parameter_server_count: bindable(f.whole(0)) }),
  ray: f.optional({
    port: count(0),
    address: f.text,
    include_dashboard: f.flag,
    dashboard_port: count(0),
    head_node_additional_args: f.text,
    worker_node_additional_args: f.text,
  }),
});

/** Azure also knows PyTorch's distribution by the name of its module. */
const distribution = z.preprocess(
  (value) => (isTree(value) && value.type === 'torch.distributed' ? { ...value, type: 'pytorch' } : value),
  distributions,
);

export const code = f.textLike(
  /^(?!git\+)\s*\S/,
  'a folder, an asset or an address in Blob Storage; clone a repository first',
);

const managed = f.optional({ client_id: f.text, object_id: f.text, resource_id: f.text, msi_resource_id: f.text });

const service = f.options({
  type: f.oneOf('jupyter_lab', 'ssh', 'tensor_board', 'vs_code', 'custom'),
  job_service_type: f.oneOf('jupyter_lab', 'ssh', 'tensor_board', 'vs_code', 'custom'),
  nodes: f.oneOf('all'),
  port: count(0),
  endpoint: f.text,
  log_dir: f.text,
  ssh_public_keys: f.text,
  properties: f.textMap,
});

// Tags or properties, within Azure's limits:
// https://learn.microsoft.com/azure/machine-learning/resource-limits-capacity
export const labels = (most: number, why = ''): z.ZodType<Record<string, string>> =>
  f.textMap.refine((map) => {
    const entries = Object.entries(map);
    return entries.length <= most && entries.every(([key, value]) => key.length <= 100 && value.length <= 1000);
  }, `at most ${most} entries${why}, with keys up to 100 characters and values up to 1,000`);

export const experimentName = f.textLike(/^[a-z0-9][\w-]{0,255}$/i, 'letters, digits, - and _');

export const described = f.optional({
  name: f.text,
  display_name: f.textLike(/^.{0,256}$/s, 'at most 256 characters'),
  description: f.text,
  tags: labels(44, ' (Azure allows 50, and amlherd adds up to 6)'),
  properties: labels(50),
});

export const placed = {
  ...described,
  ...f.optional({
    compute,
    inputs,
    outputs,
    environment_variables: f.textMap,
    resources,
    queue_settings: f.options({
      job_tier: choice('spot', 'basic', 'standard', 'premium', 'null'),
      priority: choice('low', 'medium', 'high'),
    }),
    identity: f.byType({ aml_token: {}, user_identity: {}, managed, managed_identity: managed }),
    services: f.mapOf(service),
  }),
};

export const program = {
  command: f.filledText,
  environment,
  ...f.optional({ code, environment_variables: f.textMap, resources, distribution }),
};

const real = bindable(f.number);
const span = { min_value: real, max_value: real };
const bell = { mu: real, sigma: real };

export const searchDistribution = f.byType({
  choice: { values: z.array(f.json, 'a list').min(1, 'a list of values') },
  randint: { upper: real },
  uniform: span,
  loguniform: span,
  quniform: { ...span, q: real },
  qloguniform: { ...span, q: real },
  normal: bell,
  lognormal: bell,
  qnormal: { ...bell, q: real },
  qlognormal: { ...bell, q: real },
});

export const search = {
  search_space: f.mapOf(searchDistribution),
  objective: f.fields({ goal: choice('minimize', 'maximize'), primary_metric: f.filledText }),
  ...f.optional({
    sampling_algorithm: z.union([
      f.byType({
        random: f.optional({ seed: count(0), rule: choice('random', 'sobol'), logbase: f.text }),
        grid: {},
        bayesian: {},
      }),
      choice('random', 'grid', 'bayesian'),
    ]),
    early_termination: f.byType({
      bandit: stoppingPolicy(f.optional({ slack_factor: real, slack_amount: real })),
      median_stopping: stoppingPolicy({}),
      truncation_selection: stoppingPolicy({ truncation_percentage: count() }),
    }),
    limits: f.options({
      max_total_trials: bindable(f.whole(1)),
      max_concurrent_trials: bindable(f.whole(1)),
      timeout: seconds,
      trial_timeout: seconds,
    }),
  }),
};

function stoppingPolicy<Shape extends z.ZodRawShape>(shape: Shape) {
  return { ...shape, ...f.optional({ evaluation_interval: count(0), delay_evaluation: count(0) }) };
}
