import { own, textsIn } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { axesOf, itemAt, paramNames } from '../../core/batch/layout.ts';
import { localFileFields } from '../../core/job/file-fields.ts';
import { fillParams, paramContexts } from '../../core/job/fill.ts';
import type { Job } from '../../core/job/job.ts';
import { hasVariables, inputName, isCommand, paramsIn, variableName } from '../../core/job/params.ts';
import { fits, isPlainWord, type ShellContext } from '../../core/job/shell.ts';
import { contextsIn } from '../../core/job/shell-parser.ts';
import { ofEntries } from '../../core/space/axis.ts';
import { explain } from '../document/explain.ts';
import { type Mistake, type Path, quote } from '../document/places.ts';
import { jobSchema } from '../job/job-schema.ts';

/** How many of a parameter's values are tried in the jobs' fields. Azure judges the rest, one item at a time. */
const MAX_TRIED = 300;

/** Checks that the values of the parameters suit the places that a job puts them in. */
export function* valueMistakes(batch: Batch, { given = {}, ...job }: Job, at: Path): Generator<Mistake> {
  const texts = [...textsIn(job)];
  const inFields = texts.flatMap(({ text, path }) => (isCommand(path) ? [] : paramsIn(text)));
  const uploaded = uploadedIn(job);
  const first = { ...given, ...itemAt(batch, 0).params };
  const ruled = batch.retry.rules.map(({ set }) => set?.params ?? {});
  const everyParam = {
    ...given,
    ...Object.fromEntries(paramNames(batch).map((name) => [name, own(first, name) ?? ''])),
  };
  const narrowContexts = texts
    .filter(({ path }) => isCommand(path))
    .flatMap((field) =>
      [...paramContexts(job, field, everyParam), ...evaluatedVariables(field.text, everyParam)].map((found) => ({
        ...found,
        path: [...at, ...field.path],
      })),
    )
    .filter(({ context }) => context.takes !== 'anything');

  for (const axis of [...axesOf(batch), ofEntries(Object.keys(given), 1, () => given)]) {
    const entries = function* (most: number): Generator<Params> {
      const count = Math.min(axis.length, most);
      for (let n = 0; n < count; n++) yield axis.at(Math.round((n * (axis.length - 1)) / (count - 1 || 1))) ?? {};
      yield* ruled;
    };
    if (axis.names.some((name) => inFields.includes(name) || typeof own(job.inputs, name) === 'object')) {
      for (const entry of entries(Math.ceil(MAX_TRIED / batch.jobs.length)))
        yield* renderMistakes(job, { ...first, ...entry }, uploaded, at);
    }
    for (const name of axis.names) {
      const exposed = texts.find(({ text, path }) => isUnquotable(job, name, text, path));
      const contexts = narrowContexts.filter((each) => each.name === name);
      if (!exposed && contexts.length === 0) continue;
      for (const entry of entries(axis.scale ? MAX_TRIED : axis.length)) {
        const value = own(entry, name);
        if (value === undefined) continue;
        for (const { context, path } of contexts) if (!fits(value, context)) yield misfit(name, value, context, path);
        if (exposed && !isPlainWord(value)) yield unsafeValue(name, value, [...at, ...exposed.path]);
      }
    }
  }
}

/**
 * The parameters whose variables the command evaluates, as in `$((PARAM_N + 1))`. The command is read as if it began by
 * setting each variable.
 */
function evaluatedVariables(command: string, params: Params): { name: string; context: ShellContext }[] {
  return Object.keys(params).flatMap((name) => {
    const variable = variableName(name);
    const [context] = command.includes(variable) ? contextsIn(`${variable}=value\n${command}`, /(?<=^\w+=)value/) : [];
    return context?.takes === 'inert' ? { name, context } : [];
  });
}

/** The fields that the command line uploads for, by themselves or through a parameter's `uploads`. */
const uploadedIn = (job: Job): Set<string> =>
  new Set(localFileFields([job]).map(({ path }) => (path.at(-3) === 'uploads' ? path.toSpliced(-3, 2) : path).join()));

function* renderMistakes(written: Job, params: Params, uploaded: Set<string>, at: Path): Generator<Mistake> {
  const job = fillParams(written, params);
  for (const { local, path } of localFileFields([job]).filter((field) => !uploaded.has(field.path.join()))) {
    const message = `A parameter makes this the local path ${quote(local)}.`;
    const remedy = 'Use an address or an asset. For local data, write the path as ./FOLDER/${{params.NAME}}.';
    yield { path: [...at, ...path.slice(2)], code: 'local_reference', message, remedy };
  }
  const { error } = jobSchema.safeParse(job);
  if (!error) return;
  const mistake = explain(error.issues, job);
  yield { ...mistake, path: [...at, ...mistake.path], message: `With its parameters filled in, ${mistake.message}` };
}

/** Whether the text carries the parameter to a command in a way that amlherd cannot rewrite to use its variable. */
function isUnquotable(job: Job, param: string, text: string, path: string[]): boolean {
  if (typeof own(job.inputs, param) === 'object') return false;
  const asInput = (scope: string): boolean =>
    [...text.matchAll(/\$\{\{\s*([\w.-]+)\s*\}\}/g)].some(([, found]) => found === `${scope}.${inputName(param)}`);
  const asParam = paramsIn(text).includes(param);
  if (isCommand(path)) return asParam && !hasVariables(job, path);
  if (path.at(-1) === 'args' || path.at(-1) === 'program_arguments') {
    return asParam || (job.type === 'spark' && asInput('inputs'));
  }
  if (job.type !== 'pipeline') return job.type === 'spark' && asParam && path.at(-2) === 'inputs';
  const isStepInput = path.length === 4 && path[0] === 'jobs' && path[2] === 'inputs';
  const feedsComponent = job.component !== undefined && path.join() === 'type';
  return feedsComponent || (asParam && path.at(-2) === 'inputs') || (isStepInput && asInput('parent.inputs'));
}

function misfit(name: string, value: string, { takes }: ShellContext, path: Path): Mistake {
  const { why, remedy } = MISFITS[takes === 'word' || takes === 'inert' ? takes : 'number'];
  return {
    path,
    code: 'unsafe_value',
    message: `The parameter ${quote(name)} can be ${quote(value)}, ${why}.`,
    remedy,
  };
}

const MISFITS = {
  word: {
    why: 'which needs quotes, but the command has it where none work, or is not valid Bash',
    remedy: 'Check the command with `bash -n`. In a quoted here-document, have the program read the PARAM_ variable.',
  },
  inert: {
    why: 'and the shell would evaluate it, and run the command in it',
    remedy: 'Give a value with no "$" or "`" after a bracket.',
  },
  number: {
    why: "but the command has it in the shell's arithmetic, where only a whole number is safe",
    remedy: 'Give whole numbers with no leading zero (a range takes "integer: true"), or calculate in the program.',
  },
};

const unsafeValue = (name: string, value: string, path: Path): Mistake => ({
  path,
  code: 'unsafe_value',
  message: `The parameter ${quote(name)} can be ${quote(value)}, which Azure would put into a command unquoted.`,
  remedy: `Write \${{params.${name}}} in the command itself, or have the program read ${variableName(name)}.`,
});
