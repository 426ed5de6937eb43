import { z } from 'zod';
import { unsupported } from '../model/failures.ts';
import { withinWorkspace } from '../model/identity.ts';
import type { Job } from '../model/job.ts';
import { type JobBody, jobResource } from '../model/job-body.ts';
import type { Service } from '../model/service.ts';
import { findAsset, versionsOf } from '../routes/assets.ts';
import { JobError } from './job-error.ts';
import { outputUri } from './uris.ts';

// A pipeline's nodes and components are in snake_case, and a binding is a literal even when it stands for data.

const BINDING = /\$\{\{\s*parent\.(?:inputs|jobs\.([^.\s]+)\.outputs)\.(\w+)\s*\}\}/g;
const OUTPUT_BINDING = /^\$\{\{\s*parent\.outputs\.(\w+)\s*\}\}$/;

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const section = z.record(z.string(), z.unknown()).nullish();
const mapOf = <T extends z.ZodType>(value: T) =>
  z
    .record(z.string(), value)
    .nullish()
    .transform((entries) => entries ?? {});
const settings = { resources: section, distribution: section, environment_variables: section };
const port = z.object({
  value: scalar.nullish(),
  uri: z.string().nullish(),
  mode: z.string().nullish(),
  name: z.string().nullish(),
  version: scalar.nullish(),
});

const nodeSchema = z.object({
  ...settings,
  type: z.string().default('command'),
  componentId: z.string().optional(),
  inputs: mapOf(port),
  outputs: mapOf(port),
  limits: z.object({ timeout: z.unknown().optional() }).nullish(),
});

const componentSchema = z.object({
  ...settings,
  command: z.string().optional(),
  code: z.string().nullish(),
  jobs: section,
  inputs: mapOf(z.object({ default: scalar.nullish(), optional: scalar.nullish() })),
  outputs: mapOf(z.object({ type: z.string().default('uri_folder') })),
});

export interface PlannedStep {
  name: string;
  /** The steps whose outputs this step reads. */
  needs: string[];
  node: z.infer<typeof nodeSchema>;
  component: z.infer<typeof componentSchema>;
}

type Input = NonNullable<JobBody['inputs']>[string];

/** An input that reads the data at `uri`. Whether that is a file or a folder is seen when the step runs. */
const dataAt = (uri: string): Input => ({ jobInputType: 'uri_folder', uri });

const refusal = (step: string, reason: string): JobError =>
  new JobError(unsupported(`The local workspace cannot run step '${step}': ${reason}.`));

function parse<T>(step: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw refusal(step, error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
  return data;
}

/** Reads a pipeline's steps in dependency order. It refuses the whole, nested steps included, before any has run. */
export function readSteps(service: Service, nodes: Record<string, unknown>, within: string[] = []): PlannedStep[] {
  const steps = new Map(Object.entries(nodes).map(([name, node]) => [name, readStep(service, name, node, within)]));
  const ordered = new Set<PlannedStep>();
  const visit = (step: PlannedStep, path: string[]): void => {
    if (path.includes(step.name)) throw refusal(step.name, `it is in a cycle, ${[...path, step.name].join(' > ')}`);
    for (const need of ordered.has(step) ? [] : step.needs) {
      const earlier = steps.get(need);
      if (!earlier) throw refusal(step.name, `it reads from '${need}', which is not a step`);
      visit(earlier, [...path, step.name]);
    }
    ordered.add(step);
  };
  for (const step of steps.values()) visit(step, []);
  return [...ordered];
}

function readStep(service: Service, name: string, value: unknown, within: string[]): PlannedStep {
  const type = z.object({ type: z.string() }).safeParse(value).data?.type ?? 'command';
  if (type !== 'command' && type !== 'pipeline') throw refusal(name, `it runs command and pipeline steps, not ${type}`);
  const node = parse(name, nodeSchema, value);
  const id = node.componentId ?? '';
  const spec = findComponent(service, id);
  if (!spec) throw refusal(name, `its component ${id} is not in this workspace`);
  if (within.includes(id)) throw refusal(name, 'its component contains itself');
  const component = parse(name, componentSchema, spec);
  if (type === 'pipeline') readSteps(service, component.jobs ?? {}, [...within, id]);
  const bindings = Object.values(node.inputs).flatMap(({ value }) => [...(value ?? '').matchAll(BINDING)]);
  return { name, node, component, needs: bindings.flatMap(([, step]) => step ?? []) };
}

function findComponent(service: Service, id: string): unknown {
  const path =
    withinWorkspace(service.identity, id) ?? `components/${id.replace(/^azureml:/, '').replace(':', '/versions/')}`;
  const [, container] = /^(.*?)(?:@|\/labels\/)latest$/.exec(path) ?? [];
  return (container ? versionsOf(service, container)[0] : findAsset(service, path))?.properties.componentSpec;
}

/** The job that a step becomes, once `earlier` holds the jobs of the steps that it needs. */
export function stepBody(pipeline: Job, step: PlannedStep, earlier: Map<string, Job>): JobBody {
  const { name, node, component } = step;
  const bind = (value: string): Input | undefined => boundInput(value, pipeline, earlier);
  const merged = (field: keyof typeof settings): [string, unknown][] =>
    Object.entries({ ...component[field], ...node[field] }).map(([key, value]) => {
      const bound = typeof value === 'string' ? bind(value) : undefined;
      return [key, bound?.jobInputType === 'literal' ? bound.value : value];
    });
  const common = {
    displayName: name,
    experimentName: pipeline.body.experimentName,
    outputs: outputsOf(pipeline, step),
  };
  const timeout = node.limits?.timeout;
  const distribution = merged('distribution');
  const properties =
    node.type === 'pipeline'
      ? { ...common, jobType: 'Pipeline', jobs: component.jobs, settings: pipeline.body.settings }
      : {
          ...common,
          jobType: 'Command',
          command: component.command,
          codeId: component.code,
          environmentId: 'local',
          environmentVariables: Object.fromEntries(
            merged('environment_variables').map(([key, value]) => [key, `${value}`]),
          ),
          resources: inRestForm(merged('resources')),
          distribution: distribution.length ? inRestForm(distribution) : undefined,
          limits: timeout
            ? { jobLimitsType: 'Command', timeout: typeof timeout === 'number' ? `PT${timeout}S` : timeout }
            : undefined,
        };
  return { ...parse(name, jobResource, { properties }).properties, inputs: inputsOf(step, bind) };
}

const FRAMEWORKS: Record<string, string> = { pytorch: 'PyTorch', tensorflow: 'TensorFlow', mpi: 'Mpi', ray: 'Ray' };

function inRestForm(entries: [string, unknown][]): object {
  const converted = entries.map(([key, value]) => {
    if (key === 'type' || key === 'distribution_type')
      return ['distributionType', FRAMEWORKS[`${value}`.toLowerCase()]];
    return [
      key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
      /_count/.test(key) && value !== null ? Number(value) : value,
    ];
  });
  return Object.fromEntries(converted);
}

/** The input that `value` stands for, or undefined when it is bound to an input that the pipeline was not given. */
function boundInput(value: string, { body }: Job, earlier: Map<string, Job>): Input | undefined {
  const source = (step: string | undefined, key: string): Input | undefined => {
    const job = step && earlier.get(step);
    return job ? dataAt(outputUri(job, key)) : body.inputs?.[key];
  };
  const [first] = value.matchAll(BINDING);
  if (first?.[0] === value.trim()) return source(first[1], first[2] ?? '');
  const text = value.replace(
    BINDING,
    (_, step: string | undefined, key: string) => `${source(step, key)?.value ?? ''}`,
  );
  return { jobInputType: 'literal', value: text };
}

function inputsOf(
  { name, node, component }: PlannedStep,
  bind: (value: string) => Input | undefined,
): JobBody['inputs'] {
  const inputs = Object.keys({ ...component.inputs, ...node.inputs }).flatMap((key): [string, Input][] => {
    const { uri, value, mode } = node.inputs[key] ?? {};
    const declared = component.inputs[key];
    const given = uri ? dataAt(uri) : typeof value === 'string' ? bind(value) : undefined;
    if (given) return [[key, mode ? ({ ...given, mode } as Input) : given]];
    if (typeof declared?.default === 'string') return [[key, { jobInputType: 'literal', value: declared.default }]];
    if (declared?.optional?.toLowerCase() === 'true') return [];
    throw refusal(name, `its input '${key}' is required and has no value`);
  });
  return Object.fromEntries(inputs);
}

function outputsOf(pipeline: Job, { node, component }: PlannedStep): object {
  // A step that declares `artifacts` offers its artifacts, not a new folder.
  const outputs = Object.entries(component.outputs)
    .filter(([key]) => key !== 'artifacts' || node.outputs[key] || component.command?.includes('outputs.artifacts'))
    .map(([key, { type }]) => {
      const { value, uri, mode, name: assetName, version: assetVersion } = node.outputs[key] ?? {};
      const [, promoted] = OUTPUT_BINDING.exec(value ?? '') ?? [];
      const jobOutputType = type === 'uri_file' || type.endsWith('_model') ? type : 'uri_folder';
      return [
        key,
        { jobOutputType, mode, assetName, assetVersion, uri: promoted ? outputUri(pipeline, promoted) : uri },
      ];
    });
  return Object.fromEntries(outputs);
}
