// What `az ml` passes over, amlherd passes over too, with a warning. Its own keys get no such allowance.
// See `unknown=INCLUDE` in azure-ai-ml's _schema/pipeline/component_job.py, at https://github.com/Azure/azure-sdk-for-python

import { isTree, type Tree } from '../../core/base/json.ts';
import { own } from '../../core/base/objects.ts';
import { fileFieldsOf, writtenJobs } from '../../core/job/file-fields.ts';
import { readBinding } from '../job/bindings.ts';
import { COMPONENT_KEYS, STEP_KEYS } from '../job/job-schema.ts';
import { withoutBlanks } from './fields.ts';
import { type Mistake, origins, type Path, placeOf, quote, type Warn, wrong } from './places.ts';
import { asText } from './scalars.ts';
import { nearest } from './suggest.ts';

/** The fields of a step that only one with no component can use. */
const PROGRAM = ['command', 'code', 'environment'];

/** Removes the keys that `az ml` ignores, and tells of them and of repeated keys. It changes what was written. */
export function passOverSlips(batch: Tree, warn: Warn): void {
  // Many steps may name the same file.
  const lines = new Set<string>();
  const tell = (slips: Iterable<Slip>): void => {
    for (const [path, message] of slips) lines.add([placeOf(batch, path), message].filter(Boolean).join(': '));
  };
  for (const [at, job] of writtenJobs(batch)) {
    for (const line of repeatsIn(job)) lines.add(line);
    for (const { kind, holder, key, path } of fileFieldsOf(job, at)) {
      // A sweep job's `trial` is no component, though a sweep step's is.
      if (kind !== 'component' || (holder === job && key === 'trial')) continue;
      const component = holder[key];
      if (isTree(component)) tell(componentSlips(component, path));
      if (holder !== job && isNamed(component)) tell(stepSlips(holder, key, path.slice(0, -1)));
    }
  }
  for (const line of lines) warn(line);
}

type Slip = [path: Path, message: string];

function* componentSlips(component: Tree, path: Path): Generator<Slip> {
  const known = keysFor(COMPONENT_KEYS, component);
  if (known) yield* dropUnknown(component, path, known, 'a component');

  const { resources, inputs, jobs } = component;
  if (isTree(resources) && asText(resources.instance_count) === '-1') {
    resources.instance_count = null;
    yield [[...path, 'resources', 'instance_count'], 'A count of -1 is taken as left out, for the step to give.'];
  }
  for (const [name, step] of Object.entries(isTree(jobs) ? jobs : {})) {
    for (const [field, value] of Object.entries(Object(Object(step).resources))) {
      const binding = typeof value === 'string' ? readBinding(value) : undefined;
      if (binding?.side !== 'inputs' || Object.hasOwn(Object(inputs), binding.name)) continue;
      const message = `The component has no input ${quote(binding.name)}. As with az ml, this goes to Azure as it is.`;
      yield [[...path, 'jobs', name, 'resources', field], message];
    }
  }
}

/** `key` is the one that names the component. A step may leave its type to its component, so the keys of both count. */
function* stepSlips(step: Tree, key: string, path: Path): Generator<Slip> {
  const ownKeys = keysFor(STEP_KEYS, step);
  if (!ownKeys?.includes(key)) return;
  const known = [...ownKeys, ...(keysFor(STEP_KEYS, step[key]) ?? [])].filter((each) => !PROGRAM.includes(each));
  yield* dropUnknown(step, path, known, 'a step that names a component');
}

function* dropUnknown(map: Tree, path: Path, known: string[], whose: string): Generator<Slip> {
  for (const key of Object.keys(withoutBlanks(map) ?? {}).filter((each) => !known.includes(each))) {
    const likely = nearest(key, known);
    const hint = likely ? ` Did you mean "${likely}"?` : PROGRAM.includes(key) ? ' Change the component instead.' : '';
    yield [[...path, key], `${quote(key)} has no effect in ${whose}, as with az ml.${hint}`];
    // The key is deleted only now, since a key that is gone has no place to report.
    delete map[key];
  }
}

const isNamed = (component: unknown): boolean => typeof component === 'string' || isTree(component);

/** The keys that a map of its type may have. Gives undefined for an unknown type, which the schema will refuse. */
function keysFor(byType: Record<string, string[]>, map: unknown): string[] | undefined {
  return isTree(map) ? own(byType, String(asText(map.type ?? 'command')).toLowerCase()) : undefined;
}

function* repeatsIn(node: unknown): Generator<string> {
  if (typeof node !== 'object' || node === null) return;
  for (const { key, place } of origins.get(node)?.repeats ?? []) {
    yield `${place}: The key ${quote(key)} appears twice. As with az ml, the last one counts.`;
  }
  for (const each of Object.values(node)) yield* repeatsIn(each);
}

/** Removes each `compute: local`, since a job with no compute runs on this machine under `--local`, and says where it was. */
export function dropLocalCompute(batch: Tree): Mistake[] {
  const found: Mistake[] = [];
  const visit = (node: unknown, path: Path, key = 'compute'): void => {
    if (!isTree(node)) return;
    if (/^(azureml:)?local$/.test(String(asText(node[key])))) {
      // A key with no value counts as absent, and still has its place.
      node[key] = null;
      found.push(
        wrong([...path, key], 'The compute "local" is this machine.', 'Run it with --local, or name a cluster.'),
      );
    }
    visit(node.settings, [...path, 'settings'], 'default_compute');
    visit(node.component, [...path, 'component']);
    for (const [name, step] of Object.entries(isTree(node.jobs) ? node.jobs : {})) visit(step, [...path, 'jobs', name]);
  };
  for (const [path, job] of writtenJobs(batch)) visit(job, path);
  return found;
}
