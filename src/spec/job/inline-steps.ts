import { mapValues, own } from '../../core/base/objects.ts';
import { type Component, type Data, FLOW, type Job, type Port, type Step } from '../../core/job/job.ts';
import { inputName, paramsIn } from '../../core/job/params.ts';
import { pythonFloat } from '../document/scalars.ts';
import { readBinding } from './bindings.ts';

/** What a pipeline's steps can bind to. */
interface Scope {
  inputs: Record<string, Port>;
  outputs: Record<string, string | Data | Port>;
  jobs: Record<string, Step>;
}

/** The fields of a step that describe its program. Azure wants the shared ones on the step as well. */
const OWNED = { command: ['command', 'code', 'environment'], parallel: [], spark: ['code', 'environment'] };
const SHARED: Record<string, string[]> = {
  command: ['resources', 'distribution'],
  parallel: [
    ...['task', 'input_data', 'mini_batch_size', 'partition_keys', 'max_concurrency_per_instance', 'resources'],
    ...['error_threshold', 'mini_batch_error_threshold', 'logging_level', 'retry_settings'],
  ],
  spark: ['entry', 'args', 'conf', 'py_files', 'jars', 'files', 'archives'],
};

/**
 * Azure runs only components, so each step that holds its own program gets one, as `az ml` gives it. This is done
 * before parameters are filled in, so that all items share the component.
 */
export function withComponents(job: Job, params: string[]): Job {
  if (job.type !== 'pipeline') return withSparkDefaults(job);
  if (typeof job.component === 'object') return { ...job, component: withinComponent(job.component) };
  if (!job.jobs) return job;
  const inputs = mapValues(job.inputs, (input) => portFor(input));
  for (const param of params) {
    if (typeof job.inputs?.[param] !== 'object') inputs[inputName(param)] = { type: 'string' };
  }
  return { ...job, jobs: settleSteps({ inputs, outputs: job.outputs ?? {}, jobs: job.jobs }) };
}

function withinComponent(component: Component): Component {
  const { inputs = {}, outputs = {}, jobs } = component;
  return jobs ? { ...component, jobs: settleSteps({ inputs, outputs, jobs }) } : component;
}

const settleSteps = (scope: Scope): Record<string, Step> =>
  mapValues(scope.jobs, (step) => withSparkDefaults(settleStep(step, scope)));

function settleStep(step: Step, scope: Scope): Step {
  if (typeof step.component === 'object') {
    const { component } = step;
    // A step's type may be left out, and its component knows it.
    const type = component.type === FLOW ? 'parallel' : component.type;
    return { ...inherit(step, component), type, component: withinComponent(component) };
  }
  const { type } = step;
  if (step.component !== undefined || (type !== 'command' && type !== 'parallel' && type !== 'spark')) return step;
  const owned: string[] = OWNED[type];
  const isFixed = (value: unknown): boolean => !/\$\{\{\s*(params|parent)\./.test(JSON.stringify(value));
  const belongs = ([key, value]: [string, unknown]): boolean =>
    owned.includes(key) || (SHARED[type]?.includes(key) === true && (type !== 'command' || isFixed(value)));
  const fields = Object.entries(step);
  const component: Component = {
    type,
    ...Object.fromEntries(fields.filter(belongs)),
    inputs: mapValues(step.inputs, (input) => inputPort(input, scope)),
    outputs: mapValues(step.outputs, (output) => outputPort(output, scope)),
  };
  return { ...Object.fromEntries(fields.filter(([key]) => !owned.includes(key))), type, component };
}

/** `az ml` repeats on a step what its component says of how to run, unless the step says otherwise. */
function inherit(step: Step, component: Component): Step {
  const shared: string[] = own(SHARED, component.type) ?? [];
  const conf = component.conf && { conf: { ...component.conf, ...step.conf } };
  return { ...Object.fromEntries(Object.entries(component).filter(([key]) => shared.includes(key))), ...step, ...conf };
}

/**
 * As with `az ml`, Spark runs as the pool's identity on an attached pool and as the user on serverless compute, and
 * starts with the fewest executors that it may have.
 */
function withSparkDefaults<T extends Job | Step>(job: T): T {
  if (job.type !== 'spark') return job;
  const identity = (job.compute || job.resources) && { type: job.compute ? 'managed' : 'user_identity' };
  const { 'spark.dynamicAllocation.enabled': isDynamic, 'spark.dynamicAllocation.minExecutors': fewest } =
    job.conf ?? {};
  const conf = /^true$/i.test(String(isDynamic)) && fewest && { 'spark.executor.instances': fewest, ...job.conf };
  return { ...(identity && { identity }), ...job, ...(conf && { conf }) };
}

function inputPort(input: string | Data, scope: Scope): Port {
  const binding = readBinding(typeof input === 'string' ? input : input.path);
  if (!binding) return portFor(input);
  if (typeof input === 'object' && input.type) return portFor(input);
  if (binding.step === undefined) {
    const { type = 'string', mode, optional } = scope.inputs[binding.name] ?? {};
    return { type, ...(mode && { mode }), ...(optional && { optional }) };
  }
  const { component, trial, outputs } = scope.jobs[binding.step] ?? {};
  const source = component ?? trial;
  const declared = typeof source === 'object' ? source.outputs?.[binding.name] : undefined;
  return { type: outputPort(declared ?? outputs?.[binding.name] ?? {}, scope).type };
}

function outputPort(output: string | Data | Port, scope: Scope): Port {
  const bound = typeof output === 'string' ? scope.outputs[readBinding(output)?.name ?? ''] : output;
  return portFor(typeof bound === 'object' ? bound : {});
}

function portFor(value: string | Data | Port): Port {
  if (typeof value === 'object') return { type: value.type ?? 'uri_folder', ...(value.mode && { mode: value.mode }) };
  return paramsIn(value).length > 0 ? { type: 'string' } : { type: literalType(value), default: value };
}

/** The type of a literal input, which by now is spelt as Python prints it. */
function literalType(value: string): string {
  if (value === 'True' || value === 'False') return 'boolean';
  if (/^(0|-?[1-9]\d*)$/.test(value)) return 'integer';
  return /\d$/.test(value) && pythonFloat(Number(value)) === value ? 'number' : 'string';
}
