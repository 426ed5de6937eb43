import { textsIn } from '../../core/base/objects.ts';
import { isLocal } from '../../core/job/file-fields.ts';
import type { Component, Job, PipelineJob } from '../../core/job/job.ts';
import { inputName, isArgument, paramsIn } from '../../core/job/params.ts';
import { clusterMistakes } from '../cluster/cluster-checks.ts';
import { type Mistake, type Path, quote } from '../document/places.ts';
import { suggest } from '../document/suggest.ts';
import { componentOf, portMistakes, wiringMistakes } from './bindings.ts';

/** Checks that everything a job refers to is there. */
export function* jobMistakes(job: Job, params: string[], at: Path): Generator<Mistake> {
  for (const { text, path } of textsIn(job)) {
    const remedy = (name: string): string => suggest(name, params, 'Give it values under "matrix".');
    for (const name of paramsIn(text).filter((each) => !params.includes(each))) {
      const message = `No parameter is named ${quote(name)}.`;
      yield { path: [...at, ...path], code: 'unknown_placeholder', message, remedy: remedy(name) };
    }
    if (path.at(-1) !== 'description') yield* strayPlaceholders(text, [...at, ...path]);
  }
  yield* inputMistakes(job, params, at);

  const inputs = [...Object.keys(job.inputs ?? {}), ...params];
  const names = { inputs: [...new Set([...inputs, ...inputs.map(inputName)])], outputs: keys(job.outputs) };
  switch (job.type) {
    case 'command':
      return yield* placeholderMistakes(job.command, names, [...at, 'command']);
    case 'sweep': {
      const withSpace = { ...names, search_space: keys(job.search_space) };
      return yield* placeholderMistakes(job.trial.command, withSpace, [...at, 'trial', 'command']);
    }
    case 'spark':
      return yield* placeholderMistakes(job.args, names, [...at, 'args']);
    case 'pipeline':
      return yield* pipelineMistakes(job, inputs.map(inputName), at);
    case 'cluster':
      for (const { text, path } of textsIn(job.spec, ['spec'])) {
        if (isArgument(path)) yield* placeholderMistakes(text, names, [...at, ...path]);
      }
      for (const mistake of clusterMistakes(job)) yield { ...mistake, path: [...at, ...mistake.path] };
      return;
    case 'automl':
      return;
  }
}

function* inputMistakes(job: Job, params: string[], at: Path): Generator<Mistake> {
  for (const [name, input] of Object.entries(job.inputs ?? {})) {
    const path = [...at, 'inputs', name];
    if (typeof input === 'object' && input.path === undefined && !params.includes(name)) {
      yield { path, code: 'missing_value', message: `The input ${quote(name)} has no path.`, remedy: 'Add "path".' };
    }
    if (typeof input === 'object' || !params.includes(name) || paramsIn(input).length === 0) continue;
    if (input.replaceAll(' ', '') === `\${{params.${name}}}`) continue;
    const message = `The parameter ${quote(name)} would replace the input of that name.`;
    yield { path, code: 'invalid_value', message, remedy: 'Rename one of them.' };
  }
}

const keys = (map: object | undefined): string[] => Object.keys(map ?? {});

/** What may open an expression: https://learn.microsoft.com/azure/machine-learning/concept-expressions */
const SCOPES = ['params', 'inputs', 'outputs', 'search_space', 'parent', 'creation_context'];
const MACROS = ['name', 'output_name', 'default_datastore'];

function* strayPlaceholders(text: string, path: Path): Generator<Mistake> {
  for (const [placeholder, first = '', rest] of text.matchAll(/\$\{\{\s*(\w+)(?:\.([\w.-]*))?\s*\}\}/g)) {
    if ((rest === undefined ? MACROS : SCOPES).includes(first)) continue;
    const remedy = /^(best|stages?)$/.test(first)
      ? 'A stage names a result as ${{stages.NAME.best.metric}}, and a "then" job as ${{best.metric}}.'
      : `Write \${{params.${rest ?? first}}} for a parameter, or \${{inputs.${rest ?? first}}} for an input.`;
    yield { path, code: 'unknown_placeholder', message: `${quote(placeholder)} means nothing to Azure.`, remedy };
  }
}

function* placeholderMistakes(text = '', names: Record<string, string[]>, path: Path): Generator<Mistake> {
  for (const [, scope = '', name = ''] of text.matchAll(
    /\$\{\{\s*(inputs|outputs|search_space)\.([^{}]{0,300}?)\s*\}\}/g,
  )) {
    const known = names[scope] ?? [];
    if (known.includes(name)) continue;
    const message = `\${{${scope}.${name}}} names nothing: there is no ${quote(name)} under "${scope}".`;
    const otherwise = scope === 'inputs' ? 'Add it under "inputs" or "matrix".' : `Add it under "${scope}".`;
    yield { path, code: 'unknown_placeholder', message, remedy: suggest(name, known, otherwise) };
  }
}

function* pipelineMistakes(job: PipelineJob, inputs: string[], at: Path): Generator<Mistake> {
  if ((keys(job.jobs).length === 0) === (job.component === undefined)) {
    const message = 'A pipeline needs either steps under "jobs", or a "component".';
    yield { path: at, code: 'invalid_value', message, remedy: 'Give it one of the two.' };
  }
  yield* portMistakes(job, at, inputs);
  if (typeof job.component === 'object') yield* componentMistakes(job.component, [...at, 'component']);
  yield* stepsMistakes(job, inputs, at);
}

function* stepsMistakes(pipeline: PipelineJob | Component, inputs: string[], at: Path): Generator<Mistake> {
  yield* wiringMistakes(pipeline, inputs, at);
  for (const [name, step] of Object.entries(pipeline.jobs ?? {})) {
    const path = [...at, 'jobs', name];
    const component = componentOf(step);
    if (component) yield* componentMistakes(component, [...path, step.trial ? 'trial' : 'component']);
  }
}

const REQUIRED: Record<string, string[]> = {
  command: ['command', 'environment'],
  parallel: ['task'],
  spark: ['code', 'entry'],
};

function* componentMistakes(component: Component, at: Path): Generator<Mistake> {
  for (const key of (REQUIRED[component.type] ?? []).filter((each) => !(each in component))) {
    const remedy = 'Add it, or name a "component".';
    yield { path: at, code: 'missing_value', message: `This step has no "${key}".`, remedy };
  }
  if (component.additional_includes?.length && !(component.code && isLocal(component.code))) {
    const message = '"additional_includes" are added to a local folder of "code", and this has none.';
    yield { path: [...at, 'additional_includes'], code: 'invalid_value', message, remedy: 'Name one as "code".' };
  }
  const names = { inputs: keys(component.inputs), outputs: keys(component.outputs) };
  yield* placeholderMistakes(component.command, names, [...at, 'command']);
  yield* placeholderMistakes(component.args, names, [...at, 'args']);
  yield* placeholderMistakes(component.task?.program_arguments, names, [...at, 'task', 'program_arguments']);
  yield* stepsMistakes(component, names.inputs, at);
}
