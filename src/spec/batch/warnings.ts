import { own, textsIn } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { axesOf, countItems, knowsParams, paramNames } from '../../core/batch/layout.ts';
import { partsOf } from '../../core/batch/stages.ts';
import { paramContexts } from '../../core/job/fill.ts';
import { inputName, isCommand, paramsIn, variableName } from '../../core/job/params.ts';
import { isPlainWord } from '../../core/job/shell.ts';
import { unusedClusterSettings } from '../cluster/cluster-unused.ts';
import { quote } from '../document/places.ts';
import { nearest, suggest } from '../document/suggest.ts';
import { PIPELINE_SETTINGS } from '../job/job-schema.ts';
import { looseName } from '../rows/column-names.ts';
import { packWarnings } from './pack-checks.ts';
import { sharedOutputMistakes } from './then-checks.ts';

/** What a valid batch says that may not have the effect that was meant, a line for each. */
export const warningsOf = (batch: Batch): string[] =>
  partsOf(batch).flatMap((part) =>
    [
      unusedClusterSettings,
      unknownSettings,
      strayVariables,
      missedInputs,
      misspeltKeys,
      rereadValues,
      sharedOutputs,
      packWarnings,
    ]
      .flatMap((find) => [...find(part)])
      .map((warning) => (part.stage ? `Stage ${part.stage.name}: ${warning}` : warning)),
  );

/** A stage may mean to write to one place, as a report does, so this is no mistake. */
function sharedOutputs(batch: Batch): string[] {
  const mistakes = batch.stage && countItems(batch) > 1 ? [...sharedOutputMistakes(batch, 'a later stage')] : [];
  return mistakes.map(({ message, remedy }) => `${message} ${remedy}`);
}

function unknownSettings({ jobs }: Batch): string[] {
  const known = Object.keys(PIPELINE_SETTINGS);
  const written = new Set(jobs.flatMap((job) => (job.type === 'pipeline' ? Object.keys(job.settings ?? {}) : [])));
  return [...written]
    .filter((key) => !known.includes(key))
    .map(
      (key) => `The pipeline setting ${quote(key)} is not known, and goes to Azure as it is. ${suggest(key, known)}`,
    );
}

/**
 * Warns of a `PARAM_` variable that no parameter sets. A shell puts nothing in its place, so the job would succeed on
 * an empty value.
 */
function strayVariables(batch: Batch): string[] {
  if (!knowsParams(batch)) return [];
  const known = paramNames(batch).map(variableName);
  const stray = batch.jobs.flatMap((job) => {
    const commands = [...textsIn(job)].flatMap(({ text, path }) => (isCommand(path) ? [text] : []));
    const read = [...commands.join('\n').matchAll(/\$\{?(PARAM_\w+)/g)].map(([, name = '']) => name);
    const isSetByJob = (name: string): boolean => new RegExp(`"${name}"|${name}:?[=-]`).test(JSON.stringify(job));
    // Batch AI's maps also give `PARAM_X__key`.
    const isParam = (name: string): boolean =>
      known.includes(name) || (name.includes('__') && known.includes(name.replace('__', '_').toUpperCase()));
    return read.filter((name) => !isParam(name) && !isSetByJob(name));
  });
  return [...new Set(stray)].map(
    (name) =>
      `The command reads ${name}, which is no parameter and will be empty. ${suggest(name, known, 'Give it values under "matrix".')}`,
  );
}

/**
 * Warns of values that a second shell reads, which splits them and runs what is in them. This is no error, since it is
 * also how one value is made into several arguments.
 */
function* rereadValues(batch: Batch): Generator<string> {
  if (!knowsParams(batch)) return;
  const params = Object.fromEntries(paramNames(batch).map((name) => [name, '']));
  const places = batch.jobs.flatMap((job) =>
    [...textsIn(job)].flatMap((field) => (isCommand(field.path) ? paramContexts(job, field, params) : [])),
  );
  for (const name of new Set(places.filter(({ context }) => context.isReread).map(({ name }) => name))) {
    const axis = axesOf(batch).find(({ names, scale }) => names.includes(name) && !scale);
    for (let n = 0; axis && n < axis.length; n++) {
      const value = own(axis.at(n), name);
      if (value === undefined || isPlainWord(value)) continue;
      const remedy = `To keep it whole, write "$${variableName(name)}" in a script between single quotes.`;
      yield `The parameter ${quote(name)} can be ${quote(value)}, which a second shell will parse again. ${remedy}`;
      break;
    }
  }
}

/**
 * Warns of an input that a parameter of nearly the same name does not reach. An input that has a value of its own is
 * valid, so it is not matched to a parameter that is spelt otherwise.
 */
function missedInputs(batch: Batch): string[] {
  const params = paramNames(batch);
  const fixed = batch.jobs
    .flatMap((job) => Object.entries(job.inputs ?? {}))
    .filter(
      ([name, input]) =>
        !params.map(inputName).includes(inputName(name)) && paramsIn(JSON.stringify(input)).length === 0,
    );
  return [...new Set(fixed.map(([name]) => name))].flatMap((name) =>
    params
      .filter((param) => looseName(param) === looseName(name))
      .map(
        (param) =>
          `The input ${quote(name)} is the same for every item. If ${quote(param)} should set it, give both one name.`,
      ),
  );
}

const MAX_NAMES_COMPARED = 100;
const MAX_ENTRIES_SEEN = 1000;

/**
 * Warns of two parameters that are spelt almost alike and that no item has together. A parameter that an item lacks is
 * empty, so a slip in one map of a list would pass in silence. Names such as `beta1` and `beta2` are no slips.
 */
function misspeltKeys(batch: Batch): string[] {
  const axes = axesOf(batch).filter(({ names }) => names.length > 1 && names.length <= MAX_NAMES_COMPARED);
  const stem = (name: string): string => name.replace(/^.*\.|\d/g, '');
  return axes.flatMap(({ names, length, at }) => {
    const count = Math.min(length, MAX_ENTRIES_SEEN);
    const entries = Array.from({ length: count }, (_, n) => at(Math.round((n * (length - 1)) / (count - 1 || 1))));
    const has = (...some: string[]): boolean => entries.some((entry) => some.every((name) => own(entry, name)));
    const isSlip = (one: string, other: string): boolean =>
      stem(one) !== stem(other) && stem(one).length > 3 && nearest(stem(one), [stem(other)]) !== undefined;
    return names.flatMap((name, place) =>
      names
        .slice(0, place)
        .filter((earlier) => isSlip(name, earlier) && has(name) && has(earlier) && !has(name, earlier))
        .map(
          (earlier) => `Items have either ${quote(earlier)} or ${quote(name)}, and the other empty. Is one misspelt?`,
        ),
    );
  });
}
