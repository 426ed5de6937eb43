import type { Params } from './batch.ts';
import type { AzureJob, Job, Placed } from './job.ts';
import { own } from './records.ts';
import { expansion, isPlainWord, type Quoting, replaceInCommand } from './shell.ts';

const PARAM = /\$\{\{\s*params\.([^{}]{0,300}?)\s*\}\}/g;

/** The parameters that a text places with `${{params.x}}`. */
export const paramsIn = (text: string): string[] => [...text.matchAll(PARAM)].map(([, name = '']) => name);

/** Azure allows only letters, digits and `_` in an input's name. */
export const inputName = (name: string): string => name.replace(/\W/g, '_');

export const variableName = (param: string): string => `PARAM_${inputName(param).toUpperCase()}`;

/** Key `k` of a map named as Batch AI names parameters. Scripts that were written for it read `PARAM_X__k`. */
const BATCH_AI_KEY = /^[A-Z_][A-Z\d_]*\.\w+$/;

/** Fills in `${{params.x}}` in a text that no shell reads. */
const fillText = (text: string, params: Params): string =>
  text.replace(PARAM, (placeholder, name: string) => own(params, name) ?? placeholder);

/** A copy of the job with every `${{params.x}}` filled in. A parameter named after a data input is that input's path. */
export function fillParams<T extends Job>(template: T, params: Params): T {
  const fill = (value: unknown, path: string[]): unknown => {
    if (typeof value === 'string') {
      return isCommand(path) && hasVariables(template, path) ? fillCommand(value) : fillText(value, params);
    }
    if (Array.isArray(value)) return value.map((each) => fill(each, [...path, '']));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, fill(each, [...path, key])]));
  };
  // A step's command is registered as a component, so it stays the same for all items by always using the variable.
  const place = (name: string, quoting: Quoting): string => {
    const value = own(params, name) ?? '';
    const asItIs = isPlainWord(value) && (template.type !== 'pipeline' || quoting === 'literal');
    return asItIs ? value : expansion(variableName(name), quoting);
  };
  const carriesUnsafe = (input: unknown): input is string =>
    template.type !== 'pipeline' &&
    typeof input === 'string' &&
    paramsIn(input).some((name) => !isPlainWord(own(params, name) ?? ''));
  const fillCommand = (command: string): string =>
    replaceInCommand(command, (scope, name, quoting) => {
      if (scope === 'params') return place(name, quoting);
      const input = scope === 'inputs' && own(template.inputs, name);
      return carriesUnsafe(input) ? input.replace(PARAM, (_, param: string) => place(param, quoting)) : undefined;
    });

  const job = fill(template, []) as T;
  for (const [name, input] of Object.entries(job.inputs ?? {})) {
    const value = own(params, name);
    const written = template.inputs?.[name];
    if (carriesUnsafe(written)) delete job.inputs?.[name];
    const isPlaced = paramsIn(JSON.stringify(written)).includes(name);
    if (typeof input === 'object' && value !== undefined && !isPlaced) input.path = value;
  }
  return job;
}

const FREE_MAPS = ['inputs', 'tags', 'properties', 'environment_variables'];
export const isCommand = (path: readonly PropertyKey[]): boolean =>
  path.at(-1) === 'command' && !FREE_MAPS.includes(String(path.at(-2)));

/** Whether the command at this path gets the job's variables. In a pipeline, only those of its own command steps do. */
export const hasVariables = (job: Job, path: readonly string[]): boolean =>
  job.type !== 'pipeline' || (path[0] === 'jobs' && path.length <= 4 && path[2] !== 'trial');

/**
 * A rendered job with its parameters added as inputs and variables, beside `variables`.
 *
 * Azure puts an input into the command unquoted, and has refused an empty one
 * (https://github.com/Azure/azure-sdk-for-python/issues/41834). So any value but a plain word goes by its variable.
 */
export function withParams(job: AzureJob, params: Params, variables: Record<string, string>): AzureJob {
  const inputs = new Map(Object.entries(job.inputs ?? {}).map(([name, input]) => [inputName(name), input]));
  const byVariable = new Map<string, string>();
  const allVariables = { ...variables };
  for (const [param, value] of Object.entries(params)) {
    const name = inputName(param);
    if (BATCH_AI_KEY.test(param)) allVariables[`PARAM_${param.replace('.', '__')}`] ??= value;
    allVariables[variableName(param)] = value;
    if (typeof inputs.get(name) === 'object') continue;
    if (!isPlainWord(value)) byVariable.set(name, variableName(param));
    // Azure's schema wants a letter or a digit in every input.
    if (!/\w/.test(value) || value.includes('${{')) inputs.delete(name);
    else inputs.set(name, value);
  }

  const place = (scope: string, written: string, quoting: Quoting): string | undefined => {
    if (scope !== 'inputs') return undefined;
    const name = inputName(written);
    const variable = byVariable.get(name);
    if (variable) return expansion(variable, quoting);
    return name === written ? undefined : `\${{inputs.${name}}}`;
  };
  const withVariables = <T extends Placed>(program: T): T => ({
    ...program,
    environment_variables: { ...program.environment_variables, ...allVariables },
  });
  const given = { inputs: Object.fromEntries(inputs) };

  switch (job.type) {
    case 'command':
      return withVariables({ ...job, ...given, command: replaceInCommand(job.command, place) });
    case 'sweep': {
      const trial = withVariables({ ...job.trial, command: replaceInCommand(job.trial.command, place) });
      return { ...job, ...given, trial };
    }
    case 'spark':
      return withVariables({ ...job, ...given });
    case 'automl':
      return withVariables(job);
    case 'pipeline': {
      const steps = Object.entries(job.jobs ?? {}).map(([name, step]) => [
        name,
        step.type === 'command' || step.type === 'parallel' ? withVariables(step) : step,
      ]);
      return { ...job, ...given, ...(job.jobs && { jobs: Object.fromEntries(steps) }) };
    }
  }
}
