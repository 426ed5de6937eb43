// A pipeline's steps as its file describes them. A step of a nested pipeline is named `outer/inner`.

import { mapValues, own } from '../base/objects.ts';
import type { Component, Data, Job, PipelineJob, Step } from './job.ts';

export interface PlannedStep {
  name: string;
  type: Step['type'];
  displayName?: string | undefined;
  command?: string | undefined;
  /** The registered component that the step runs. Only Azure knows that component's command, or its steps. */
  component?: string | undefined;
  /** The step's values and paths, with those that it takes from its pipeline filled in. */
  inputs: Record<string, string>;
}

export interface PlannedPipeline extends Pick<PlannedStep, 'component' | 'inputs'> {
  steps: PlannedStep[];
}

export function describePipeline(job: PipelineJob): PlannedPipeline {
  const component = typeof job.component === 'string' ? job.component : undefined;
  return { component, inputs: inputsOf(job), steps: stepsIn(job) };
}

const PARENT_INPUT = /\$\{\{\s*parent\.inputs\.([\w-]+)\s*\}\}/g;

/** The steps of a pipeline, with a nested pipeline before its own steps. Any other kind of job has no steps. */
export function stepsIn(job: Job): PlannedStep[] {
  if (job.type !== 'pipeline') return [];
  return stepsWithin(typeof job.component === 'object' ? job.component : job, '', inputsOf(job));
}

const inputsOf = ({ inputs }: { inputs?: Record<string, string | Data> }): Record<string, string> =>
  mapValues(inputs, (input) => (typeof input === 'string' ? input : (input.path ?? '')));

function stepsWithin(pipeline: PipelineJob | Component, prefix: string, given: Record<string, string>): PlannedStep[] {
  const defaultOf = (name: string): string | undefined => {
    const port = own<string | object>(pipeline.inputs, name);
    return typeof port === 'object' && 'default' in port ? String(port.default) : undefined;
  };
  const fill = (text: string): string =>
    text.replace(PARENT_INPUT, (binding, name: string) => own(given, name) ?? defaultOf(name) ?? binding);
  return Object.entries(pipeline.jobs ?? {}).flatMap(([key, step]) => {
    const source = step.component ?? step.trial;
    const [written, component] = typeof source === 'string' ? [undefined, source] : [source];
    const [name, inputs] = [prefix + key, mapValues(inputsOf(step), fill)];
    const planned = {
      name,
      type: step.type,
      displayName: step.display_name,
      command: written?.command,
      component,
      inputs,
    };
    return [planned, ...(written ? stepsWithin(written, `${name}/`, inputs) : [])];
  });
}

/**
 * The steps that a name stands for. `eval` names `eval`, `outer/eval` and the steps within them, but a step at the top
 * hides those of its name below.
 */
export function namedBy<T extends { name: string }>(wanted: string, steps: T[]): T[] {
  const fromTop = steps.filter(({ name }) => `${name}/`.startsWith(`${wanted}/`));
  return fromTop.length > 0 ? fromTop : steps.filter(({ name }) => `/${name}/`.includes(`/${wanted}/`));
}

export const keyOf = (step: string): string => step.slice(step.lastIndexOf('/') + 1);

/** Each step's key in the file, by its display name, under which Azure may list the step. */
export type StepKeys = Record<string, string>;

export function stepKeysOf(jobs: Job[]): StepKeys {
  const keys = new Map<string, Set<string>>();
  for (const { name, displayName } of jobs.flatMap(stepsIn)) {
    const key = keyOf(name);
    keys.set(displayName ?? key, (keys.get(displayName ?? key) ?? new Set<string>()).add(key));
  }
  // A display name that two steps share tells nothing.
  return Object.fromEntries(
    [...keys].flatMap(([shown, [key, rival]]) => (key && key !== shown && !rival ? [[shown, key]] : [])),
  );
}
