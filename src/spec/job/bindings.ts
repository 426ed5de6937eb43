// Checks the bindings (`${{parent...}}`) by which a pipeline's steps take its inputs and each other's outputs.

import { own, textsIn } from '../../core/base/objects.ts';
import { type Component, FLOW, type PipelineJob, type Step } from '../../core/job/job.ts';
import { type Mistake, type Path, quote } from '../document/places.ts';
import { nearest, suggest } from '../document/suggest.ts';

export interface Binding {
  /** The step whose output is meant. It is absent for the pipeline's own inputs and outputs. */
  step: string | undefined;
  side: string;
  name: string;
}

const BINDING = /^parent\.(?:jobs\.([^.]+)\.)?(inputs|outputs)\.([^.]+)$/;

const parentExpressions = (text: string): string[] =>
  [...text.matchAll(/\$\{\{\s*(parent\.[^{}]{0,300}?)\s*\}\}/g)].map(([, expression = '']) => expression);

function parseBinding(expression: string): Binding | undefined {
  const [, step, side, name] = BINDING.exec(expression) ?? [];
  return side && name ? { step, side, name } : undefined;
}

/** The first `${{parent...}}` in a text. */
export const readBinding = (text = ''): Binding | undefined => parseBinding(parentExpressions(text)[0] ?? '');

/** The component that a step runs, if it is written out here with its ports. */
export function componentOf({ component, trial }: Pick<Step, 'component' | 'trial'>): Component | undefined {
  const source = component ?? trial;
  return typeof source === 'object' && source.type !== FLOW ? source : undefined;
}

/** A step's expressions that refer to its pipeline. Those inside its component refer to another. */
function bindingsOf(step: Step): { expression: string; binding: Binding | undefined; path: string[] }[] {
  const { component, trial, description, ...wiring } = step;
  return [...textsIn(wiring)].flatMap(({ text, path }) =>
    parentExpressions(text).map((expression) => ({ expression, binding: parseBinding(expression), path })),
  );
}

/** Checks that a pipeline's steps fit together. `inputs` names all that they may bind to. */
export function* wiringMistakes(pipeline: PipelineJob | Component, inputs: string[], at: Path): Generator<Mistake> {
  const steps = pipeline.jobs ?? {};
  const known = { inputs, outputs: Object.keys(pipeline.outputs ?? {}) };
  for (const [name, step] of Object.entries(steps)) {
    const path = [...at, 'jobs', name];
    if (!/^[a-z_]\w*$/i.test(name)) {
      const message = `Azure does not allow ${quote(name)} as a step's name.`;
      yield { path, code: 'invalid_value', message, remedy: 'Use letters, digits and _, and start with a letter.' };
    }
    for (const { expression, binding, path: within } of bindingsOf(step)) {
      const remedy = binding
        ? unboundRemedy(binding, known, steps)
        : 'Write parent.inputs.X or parent.jobs.STEP.outputs.X.';
      const message = `${quote(expression)} names nothing in this pipeline.`;
      // Microsoft's own pipeline components have such bindings, so they only get a warning: see `passOverSlips`.
      const isPassedOn = at.at(-1) === 'component' && within[0] === 'resources' && binding?.side === 'inputs';
      if (remedy && !isPassedOn) yield { path: [...path, ...within], code: 'unbound', message, remedy };
    }
    yield* portMistakes(step, path);
  }
  const cycle = findCycle(steps);
  if (!cycle) return;
  const message = `These steps wait for each other: ${cycle.join(' -> ')}.`;
  yield { path: [...at, 'jobs', cycle[0] ?? ''], code: 'cycle', message, remedy: 'Remove one of their bindings.' };
}

function unboundRemedy(
  { step, side, name }: Binding,
  known: { inputs: string[]; outputs: string[] },
  steps: Record<string, Step>,
): string | undefined {
  const among = (names: string[]): string | undefined =>
    names.includes(name) ? undefined : suggest(name, names, `Declare it under "${side}".`);
  if (step === undefined) return among(side === 'inputs' ? known.inputs : known.outputs);
  const source = own(steps, step);
  if (!source) return suggest(step, Object.keys(steps));
  if (side === 'inputs') return "Bind to a step's outputs, or to the pipeline's inputs.";
  // Only Azure knows the outputs of a registered component.
  const component = componentOf(source);
  return component && among(Object.keys(component.outputs ?? {}));
}

/** Checks what a step, or a pipeline job, gives its component. */
export function* portMistakes(step: Step | PipelineJob, path: Path, alsoGiven: string[] = []): Generator<Mistake> {
  const component = componentOf(step);
  if (!component) return;
  for (const side of ['inputs', 'outputs'] as const) {
    const declared = Object.keys(component[side] ?? {});
    const unused = declared.filter((name) => !own(step[side], name));
    for (const name of Object.keys(step[side] ?? {}).filter((each) => !declared.includes(each))) {
      // `az ml` passes over an input that the component lacks, and working files rely on that. A slip is another matter.
      if (side === 'inputs' && nearest(name, unused) === undefined) continue;
      const message = `The component has no ${quote(name)} among its ${side}.`;
      yield { path: [...path, side, name], code: 'unknown_key', message, remedy: suggest(name, declared) };
    }
  }
  const given = [...alsoGiven, ...Object.keys({ ...step.inputs, ...('search_space' in step && step.search_space) })];
  for (const [name, port] of Object.entries(component.inputs ?? {})) {
    if (given.includes(name) || port.optional || port.default !== undefined) continue;
    const message = `The component needs the input ${quote(name)}.`;
    yield { path, code: 'missing_value', message, remedy: 'Give it under "inputs".' };
  }
}

function findCycle(steps: Record<string, Step>): string[] | undefined {
  const cleared = new Set<string>();
  const trail: string[] = [];
  const visit = (name: string): string[] | undefined => {
    if (trail.includes(name)) return [...trail.slice(trail.indexOf(name)), name];
    const step = own(steps, name);
    if (!step || cleared.has(name)) return undefined;
    trail.push(name);
    const cycle = firstCycle(bindingsOf(step).flatMap(({ binding }) => binding?.step ?? []));
    trail.pop();
    cleared.add(name);
    return cycle;
  };
  const firstCycle = (names: string[]): string[] | undefined =>
    names.reduce((found: string[] | undefined, name) => found ?? visit(name), undefined);
  return firstCycle(Object.keys(steps));
}
