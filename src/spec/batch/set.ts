import { isTree, type Tree } from '../../core/base/json.ts';
import { Problem } from '../../core/base/problem.ts';
import { dimensionsOf } from '../../core/space/space.ts';
import { copyValue, parseText } from '../document/document.ts';
import { withinUnions } from '../document/explain.ts';
import { invalid, origins, quote, type Warn } from '../document/places.ts';
import { bare } from '../document/scalars.ts';
import { suggest } from '../document/suggest.ts';
import { JOB_KEYS } from '../job/job-schema.ts';
import { BATCH_KEYS, batchSchema } from './batch-schema.ts';
import { STAGE_KEYS, writtenStages } from './stage-form.ts';

/** Maps whose keys may hold dots. */
const FLAT_MAPS = ['matrix', 'params', 'tags', 'properties', 'environment_variables', 'conf'];

/** Release 0.1.0 had none of these keys, so a parameter or an input of such a name comes first. */
const NEWER_KEYS = ['stages', 'notify', 'pack'];

/** Applies `--set key=value` to a batch in its one form. */
export function applySet(batch: Tree, set: Record<string, string>, warn: Warn = () => {}): void {
  const parts = new Map<Tree, Setting[]>();
  for (const [key, text] of Object.entries(set)) {
    for (const [part, within] of partsFor(batch, key))
      parts.set(part, [...(parts.get(part) ?? []), { key: within, text, place: `--set ${key}` }]);
  }
  for (const [part, settings] of parts) applyTo(part, settings, warn);
}

interface Setting {
  key: string;
  text: string;
  place: string;
}

/** Where a key applies, and what it is there. In a batch with stages, a name alone applies to each stage that has it,
 * and `rows` to the first. */
function partsFor(batch: Tree, key: string): [part: Tree, key: string][] {
  const stages = writtenStages(batch);
  const [first = '', name, ...rest] = key.split('.');
  const named = first === 'stages' && rest.length > 0 && stages.find(([each]) => each === name);
  if (named) return [[named[1], rest.join('.')]];
  if (first === 'rows' && stages[0]) return [[stages[0][1], key]];
  if (stages.length === 0 || (BATCH_KEYS.includes(first) && first !== 'job')) return [[batch, key]];
  const knowing = stages.filter(([, stage]) => knows(stage, key));
  return (knowing.length > 0 ? knowing : stages).map(([, stage]) => [stage, key]);
}

function knows(stage: Tree, key: string): boolean {
  try {
    return !STAGE_KEYS.includes(key) && targetsOf(stage, key, undefined, key).length > 0;
  } catch {
    return false;
  }
}

function applyTo(batch: Tree, settings: Setting[], warn: Warn): void {
  const doubts: Doubts = new Map();
  for (const { key, text, place } of settings) {
    const collection = readCollection(text, place);
    const targets = targetsOf(batch, key, collection, place);
    const slip = targets.map((path) => slipIn(batch, key, text, collection, path)).find(Boolean);
    if (slip) warn(`${place}: ${slip}`);
    for (const path of targets) {
      // A value that a later key replaces, or reaches into, is no longer in doubt.
      for (const end of path.keys()) doubts.delete(path.slice(0, end + 1).join('.'));
      const [holder, name] = assign(batch, path, readValue(text, path, place), place);
      if (collection !== undefined) doubts.set(path.join('.'), () => Reflect.set(holder, name, text));
    }
  }
  keepTextWhereWanted(batch, doubts);
}

/** The paths of the values that were read as lists or maps, each with a way to put its text back. */
type Doubts = Map<string, () => void>;

/** Why a setting that is valid may not do what was meant. */
function slipIn(batch: Tree, key: string, text: string, collection: unknown, path: string[]): string | undefined {
  const [top, index, field, name = '', ...deeper] = path;
  const isInput = top === 'jobs' && field === 'inputs' && deeper.length === 0;
  const takesList = top === 'matrix' || (isInput && key === name && text.includes(','));
  if (takesList && /^[[{]/.test(text) && collection === undefined) {
    return `${quote(text)} is no valid list or map, so it is one value. For several, write [a, b].`;
  }
  if (!isInput || isDataInput(collection)) return undefined;
  if (dimensionsIn(batch).some((each) => each.name === name)) {
    return `The matrix gives each item its own ${quote(name)}. To change that, write --set ${name}=VALUE.`;
  }
  const input: unknown = Object(batch.jobs)[Number(index)]?.inputs?.[name];
  if (!isTree(input) || !('path' in input)) return undefined;
  return `This turns a data input into text. To change its data, write --set ${key}.path=PATH.`;
}

/** Only a list or a map is read as YAML, so that a command needs no second layer of quotes. */
function readCollection(text: string, place: string): unknown {
  try {
    return /^[[{]/.test(text) ? copyValue(parseText(text, place), [place]) : undefined;
  } catch (error) {
    // Text such as `[final] report.pdf` only begins like a list.
    if (error instanceof Problem && error.code === 'malformed') return undefined;
    throw error;
  }
}

/**
 * An input in a file is retyped as `az ml` retypes it, `true` to `True`. An input from `--set` goes out as it was
 * typed.
 */
function readValue(text: string, path: string[], place: string): unknown {
  const collection = readCollection(text, place);
  const isInput = /^(jobs|then)\.(.+\.)?inputs\.[^.]+(\.default|\.value)?$/.test(path.join('.'));
  if (isInput) return isDataInput(collection) ? collection : text;
  return collection ?? bare(text);
}

const isDataInput = (value: unknown): boolean => isTree(value) && ('type' in value || 'path' in value);

/**
 * Puts the text back wherever the schema refuses a list or a map because only text will do. One check of the batch serves
 * all keys, and it is repeated only because one mistake can hide another.
 */
function keepTextWhereWanted(batch: Tree, doubts: Doubts): void {
  for (let before = Number.POSITIVE_INFINITY; doubts.size > 0 && doubts.size < before; ) {
    before = doubts.size;
    for (const issue of batchSchema.safeParse(batch).error?.issues.flatMap(withinUnions) ?? []) {
      if (issue.code !== 'invalid_type' || issue.expected !== 'string') continue;
      doubts.get(issue.path.join('.'))?.();
      doubts.delete(issue.path.join('.'));
    }
  }
}

function targetsOf(batch: Tree, key: string, collection: unknown, place: string): string[][] {
  const path = key.replace(/\[(\d+)\]/g, '.$1').split('.');
  const [first = '', second = ''] = path;
  const jobs = Array.isArray(batch.jobs) ? batch.jobs : [];
  const inEachJob = (rest: string[]): string[][] =>
    (jobs.length > 0 ? jobs : [{}]).map((_, index) => ['jobs', String(index), ...rest]);
  const inputsOf = (job: unknown): Tree => (isTree(job) && isTree(job.inputs) ? job.inputs : {});
  const params = [...new Set(dimensionsIn(batch).map(({ name }) => name))];
  const inEachMatrix = (): string[][] => {
    if (!Array.isArray(batch.matrix)) return [['matrix', key]];
    const having = dimensionsIn(batch).flatMap(({ name, path }) => (name === key ? [path.map(String)] : []));
    return having.length > 0 ? having : batch.matrix.map((_, index) => ['matrix', String(index), key]);
  };
  const inputs = jobs.flatMap((job) => Object.keys(inputsOf(job)));

  if (path.some((step) => step === '' || step === '__proto__')) {
    throw invalid({ code: 'unknown_key', place, message: `${quote(key)} is not a key.`, remedy: 'Write KEY=VALUE.' });
  }
  if (first === 'job') return inEachJob(path.slice(1));
  const namesStep = first === 'jobs' && /^\D/.test(second);
  const isTheirs = NEWER_KEYS.includes(first) && [...params, ...inputs, ...placeholdersIn(jobs)].includes(key);
  const isOurs = BATCH_KEYS.includes(first) || (place.startsWith('--set stages.') && STAGE_KEYS.includes(first));
  if (isOurs && !isTheirs && !namesStep) return [path];
  if (params.includes(key) || (Array.isArray(collection) && inputs.includes(key))) return inEachMatrix();
  if (inputs.includes(key)) {
    return jobs.flatMap((job, index) => {
      const input = inputsOf(job)[key];
      const isPath = isTree(input) && !('default' in input || 'value' in input) && !isDataInput(collection);
      return input === undefined ? [] : [['jobs', String(index), 'inputs', key, ...(isPath ? ['path'] : [])]];
    });
  }
  if (placeholdersIn(jobs).includes(key)) return inEachMatrix();
  if (JOB_KEYS.includes(first)) return inEachJob(path);
  const message = `${quote(key)} is not a parameter, an input or a key of the batch.`;
  throw invalid({ code: 'unknown_key', place, message, remedy: suggest(key, [...params, ...inputs, ...BATCH_KEYS]) });
}

const dimensionsIn = ({ matrix }: Tree) =>
  dimensionsOf<unknown>(typeof matrix === 'object' ? (matrix as Tree | Tree[]) : {});

const placeholdersIn = (jobs: unknown[]): (string | undefined)[] =>
  [...JSON.stringify(jobs).matchAll(/\$\{\{\s*(?:params|inputs)\.([^{}\s]+)/g)].map(([, name]) => name);

/** Gives the map or list that now holds the value, and the value's key in it. */
function assign(
  node: Tree | unknown[],
  path: string[],
  value: unknown,
  place: string,
  isFlat = false,
): [object, string] {
  const whole = path.join('.');
  const [first = '', ...deeper] = path;
  const isOneKey = Object.hasOwn(node, whole) || (isFlat && !Object.hasOwn(node, first));
  const [key, rest] = isOneKey ? [whole, []] : [first, deeper];
  if (Array.isArray(node) && !(/^\d+$/.test(key) && Number(key) <= node.length)) {
    const message = `This list of ${node.length} has no entry ${quote(key)}.`;
    throw invalid({ code: 'unknown_key', place, message, remedy: 'Count entries from 0, or set the whole list.' });
  }

  const existing: unknown = Object.hasOwn(node, key) ? Reflect.get(node, key) : undefined;
  const isContainer = isTree(existing) || Array.isArray(existing);
  const child = isContainer ? existing : key === 'jobs' && rest[0] === '0' ? [] : {};
  if (rest.length === 0 || !isContainer) {
    Reflect.set(node, key, rest.length === 0 ? value : child);
    ownPlaces(node, place).set(key, place);
  }
  return rest.length > 0
    ? assign(child, rest, value, place, FLAT_MAPS.includes(key) || (isFlat && Array.isArray(node)))
    : [node, key];
}

const copied = new WeakSet<object>();

/** A plain job shares its origin with its batch, so the places of a node's entries are copied before the first change. */
function ownPlaces(node: object, place: string): Map<string, string> {
  const origin = origins.get(node) ?? { place, entries: new Map() };
  if (copied.has(node)) return origin.entries;
  const entries = new Map(origin.entries);
  origins.set(node, { ...origin, entries });
  copied.add(node);
  return entries;
}
