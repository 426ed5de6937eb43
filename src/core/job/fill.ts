// Puts an item's parameters into a job. This file loads the shell's parser, so `status` does not import it.

import { isTree } from '../base/json.ts';
import { mapValues, own } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import type { Data, Job, Step } from './job.ts';
import { hasVariables, INPUT, inputName, isCommand, PARAM, paramsIn, variableName } from './params.ts';
import { throughVariables } from './paths-in-commands.ts';
import { expansion, fits, goesAsItIs, isPlainWord, type ShellContext } from './shell.ts';
import { contextsIn, WORD_ONLY } from './shell-parser.ts';

const PARENT_INPUT = /\$\{\{\s*parent\.inputs\.([^{}]{0,300}?)\s*\}\}/g;
const PARAM_OR_INPUT = new RegExp(`${PARAM.source}|${INPUT.source}`, 'g');

/** Fills in `${{params.x}}` in a text that no shell reads. */
export const fillText = (text: string, params: Params): string =>
  text.replace(PARAM, (placeholder, name: string) => own(params, name) ?? placeholder);

/** A copy of the job with every `${{params.x}}` filled in. A parameter named after a data input is that input's path. */
export function fillParams<T extends Job>(source: T, params: Params): T {
  const fill = (value: unknown, path: string[]): unknown => {
    if (typeof value === 'string') {
      const isRewritten = isCommand(path) && hasVariables(source, path);
      if (!isRewritten) return fillText(value, params);
      return fillCommand(source, { text: throughVariables(value, 'input', oddlyNamed(source, params)), path }, params);
    }
    if (Array.isArray(value)) return value.map((each) => fill(each, [...path, '']));
    if (typeof value !== 'object' || value === null) return value;
    if (hasUploads(value)) {
      const { uploads, path: written, ...rest } = value;
      const chosen = fillText(written, params);
      return { ...Object(fill(rest, path)), path: own(uploads, chosen)?.path ?? chosen };
    }
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, fill(each, [...path, key])]));
  };

  const job = fill(source, []) as T;
  for (const [name, input] of Object.entries(job.inputs ?? {})) {
    const value = own(params, name);
    const written = source.inputs?.[name];
    if (carriesUnsafe(source, written, params)) delete job.inputs?.[name];
    const isPlaced = hasUploads(written) || paramsIn(JSON.stringify(written)).includes(name);
    if (typeof input === 'object' && value !== undefined && !isPlaced) input.path = value;
  }
  return job;
}

const hasUploads = (value: unknown): value is Data & Required<Pick<Data, 'path' | 'uploads'>> =>
  isTree(value) && typeof value.path === 'string' && isTree(value.uploads);

/** Whether an input holds a value that Azure must not put into the command, so that amlherd writes it out there. */
const carriesUnsafe = (job: Job, input: unknown, params: Params): boolean =>
  job.type !== 'pipeline' &&
  typeof input === 'string' &&
  paramsIn(input).some((name) => !isPlainWord(own(params, name) ?? ''));

/** The data inputs whose paths get a value that a shell would take for syntax. A pipeline's steps have other inputs. */
function oddlyNamed({ type, inputs = {} }: Job, params: Params): string[] {
  const isOdd = (param: string): boolean => !isPlainWord(own(params, param) || 'absent');
  return Object.entries(type === 'pipeline' ? {} : inputs).flatMap(([name, input]) =>
    typeof input === 'object' && [name, ...paramsIn(input.path ?? '')].some(isOdd) ? name : [],
  );
}

interface CommandField {
  text: string;
  path: readonly string[];
}

/** The text that Azure puts into the command at this path for an input, with each parameter as `${{params.x}}`. */
function inputTexts(job: Job, path: readonly string[], params: Params): (name: string) => string | undefined {
  const top = new Map<string, unknown>(Object.entries(job.inputs ?? {}).map(([name, it]) => [inputName(name), it]));
  for (const param of Object.keys(params)) {
    const input = top.get(inputName(param));
    if (typeof input === 'object' || carriesUnsafe(job, input, params)) continue;
    top.set(inputName(param), `\${{params.${param}}}`);
  }
  let inputs: Record<string, unknown> = Object.fromEntries(top);
  const textOf = (name: string): string | undefined => {
    const input = own(inputs, inputName(name));
    return typeof input === 'string' ? input : undefined;
  };
  let node: unknown = job;
  for (const [depth, key] of path.entries()) {
    node = Reflect.get(Object(node), key);
    if (path[depth - 1] !== 'jobs') continue;
    inputs = mapValues((node as Step | undefined)?.inputs, (input) =>
      typeof input === 'string' ? input.replace(PARENT_INPUT, (binding, name) => textOf(name) ?? binding) : input,
    );
  }
  return textOf;
}

/** Each place in a command that a parameter's value reaches, by itself or through an input, in order. */
export function paramContexts(
  job: Job,
  { text, path }: CommandField,
  params: Params,
): { name: string; context: ShellContext }[] {
  const textOf = inputTexts(job, path, params);
  const script = text.replace(INPUT, (placeholder, name: string) => textOf(name) ?? placeholder);
  const contexts = contextsIn(script, PARAM);
  return paramsIn(script).map((name, index) => ({ name, context: contexts[index] ?? WORD_ONLY }));
}

/**
 * Azure puts an input into the command unquoted, and has refused an empty one
 * (https://github.com/Azure/azure-sdk-for-python/issues/41834). So any value but a plain word goes by its variable.
 */
function fillCommand(job: Job, field: CommandField, params: Params): string {
  if (!field.text.includes('${{')) return field.text;
  const isStep = job.type === 'pipeline';
  const places = paramContexts(job, field, params).map(({ name, context }) => {
    const value = own(params, name);
    // A step's command is registered as a component, so it stays the same for all items by using the variable.
    const asItIs = value !== undefined && goesAsItIs(value, context) && (!isStep || context.takes === 'word');
    const isUnsafe = value !== undefined && !isPlainWord(value) && !fits(value, context);
    return { name, asItIs, isUnsafe, text: asItIs ? value : expansion(variableName(name), context) };
  });
  // Intake refuses an unsafe value. A value that intake never saw, as in a batch stored by an earlier release, fails
  // its item.
  const unsafe = places.find(({ isUnsafe }) => isUnsafe);
  if (unsafe) return `echo 'amlherd: the value of ${variableName(unsafe.name)} is unsafe in this command' >&2; exit 2`;

  const textOf = inputTexts(job, field.path, params);
  return field.text.replace(PARAM_OR_INPUT, (placeholder, _, input: string | undefined) => {
    const text = input === undefined ? placeholder : (textOf(input) ?? '');
    const its = places.splice(0, paramsIn(text).length);
    const isLeftToAzure = input !== undefined && (isStep || its.every(({ asItIs }) => asItIs));
    return isLeftToAzure ? placeholder : text.replace(PARAM, () => its.shift()?.text ?? '');
  });
}
