// How an item's parameters reach its job: as placeholders, as inputs and as environment variables.

import type { Params } from '../base/params.ts';
import type { AzureJob, Job, Placed } from './job.ts';

export const PARAM = /\$\{\{\s*params\.([^{}]{0,300}?)\s*\}\}/g;
export const INPUT = /\$\{\{\s*inputs\.([^{}]{0,300}?)\s*\}\}/g;

/** The parameters that a text places with `${{params.x}}`. */
export const paramsIn = (text: string): string[] => [...text.matchAll(PARAM)].map(([, name = '']) => name);

/** Azure allows only letters, digits and `_` in an input's name. */
export const inputName = (name: string): string => name.replace(/\W/g, '_');

export const variableName = (param: string): string => `PARAM_${inputName(param).toUpperCase()}`;

/**
 * Matches key `k` of a map that is named in the style of Batch AI. Scripts that were written for Batch AI read
 * `PARAM_X__k`.
 */
const BATCH_AI_KEY = /^[A-Z_][A-Z\d_]*\.\w+$/;

const FREE_MAPS = ['inputs', 'tags', 'properties', 'environment_variables'];
export const isCommand = (path: readonly PropertyKey[]): boolean =>
  path.at(-1) === 'command' && !FREE_MAPS.includes(String(path.at(-2)));

/** Whether this path in a cluster job leads to what its program is started with. */
export const isArgument = (path: string[]): boolean => /^(args|kwargs|entryPoint)$/i.test(path[3] ?? '');

/** Whether the command at this path gets the job's variables. In a pipeline, only those of its own command steps do. */
export const hasVariables = (job: Job, path: readonly string[]): boolean =>
  job.type !== 'pipeline' || (path[0] === 'jobs' && path.length <= 4 && path[2] !== 'trial');

/** A rendered job with its parameters added as inputs and variables, beside `variables`. */
export function withParams(job: AzureJob, params: Params, variables: Record<string, string>): AzureJob {
  const inputs = new Map(Object.entries(job.inputs ?? {}).map(([name, input]) => [inputName(name), input]));
  const allVariables = { ...variables };
  for (const [param, value] of Object.entries(params)) {
    const name = inputName(param);
    if (BATCH_AI_KEY.test(param)) allVariables[`PARAM_${param.replace('.', '__')}`] ??= value;
    allVariables[variableName(param)] = value;
    if (typeof inputs.get(name) === 'object') continue;
    // Azure's schema wants a letter or a digit in every input.
    if (!/\w/.test(value) || value.includes('${{')) inputs.delete(name);
    else inputs.set(name, value);
  }

  const withInputNames = (command: string): string =>
    command.replace(INPUT, (placeholder, name: string) =>
      inputName(name) === name ? placeholder : `\${{inputs.${inputName(name)}}}`,
    );
  const given = { inputs: Object.fromEntries(inputs) };

  switch (job.type) {
    case 'command':
      return withVariables({ ...job, ...given, command: withInputNames(job.command) }, allVariables);
    case 'sweep': {
      const trial = { ...job.trial, command: withInputNames(job.trial.command) };
      return withVariables({ ...job, ...given, trial }, allVariables);
    }
    default:
      return withVariables(job.type === 'automl' ? job : { ...job, ...given }, allVariables);
  }
}

/** A rendered job with these variables added to each of its programs. */
export function withVariables(job: AzureJob, variables: Record<string, string>): AzureJob {
  const add = <T extends Placed>(program: T): T => ({
    ...program,
    environment_variables: { ...program.environment_variables, ...variables },
  });
  if (job.type === 'sweep') return { ...job, trial: add(job.trial) };
  if (job.type !== 'pipeline') return add(job);
  const steps = Object.entries(job.jobs ?? {}).map(([name, step]) => [
    name,
    step.type === 'command' || step.type === 'parallel' ? add(step) : step,
  ]);
  return { ...job, ...(job.jobs && { jobs: Object.fromEntries(steps) }) };
}

/** A folder's address ends in a slash, so a path that is written after it would have two, and name another blob. */
export const inOneFolder = (text: string): string =>
  text.startsWith('azureml://') ? text.replace(/(?<!^azureml:)\/{2,}/g, '/') : text;
