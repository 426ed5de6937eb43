// The stages of a batch as they were written. Each is brought into a batch's form, and is then read as any batch is.

import { isTree, type Tree } from '../../core/base/json.ts';
import { own } from '../../core/base/objects.ts';
import { INHERITED } from '../../core/batch/stages.ts';
import { type Mistake, quote, wrong } from '../document/places.ts';
import { isAbsent } from '../document/scalars.ts';

const MAX_STAGES = 50;

/** What a stage has besides the keys of a batch. */
export const STAGE_KEYS = ['needs', 'when'];

const ONLY_AT_THE_TOP = ['name', 'group', 'notify', 'provenance', 'then', 'stages'];
const AT_THE_TOP = [
  ...INHERITED,
  'name',
  'group',
  'notify',
  'provenance',
  'stages',
  'concurrency',
  'deadline',
  'budget',
];

/** A name is part of placeholders, and of `STAGE/N`. */
const NAME = /^(?!then$)[a-z][\w-]{0,39}$/i;

export const writtenStages = ({ stages }: Tree): [name: string, stage: Tree][] =>
  Object.entries(isTree(stages) ? stages : {}).flatMap(([name, stage]) => (isTree(stage) ? [[name, stage]] : []));

/** The batch and its stages: all that may hold jobs and name files. */
export const writtenParts = (batch: Tree): Tree[] => [batch, ...writtenStages(batch).map(([, stage]) => stage)];

const isWritten = (value: unknown): boolean => !isAbsent(value) && !(Array.isArray(value) && value.length === 0);

/** Checks that every key is at its level. */
export function* stageFormMistakes(batch: Tree): Generator<Mistake> {
  const names = Object.keys(isTree(batch.stages) ? batch.stages : {});
  if (names.length === 0 || names.length > MAX_STAGES) {
    const remedy = 'Write each as NAME: followed by the keys of a batch.';
    yield wrong(['stages'], `"stages" must be a map of 1 to ${MAX_STAGES} stages.`, remedy);
  }
  for (const key of Object.keys(batch).filter((key) => !AT_THE_TOP.includes(key) && isWritten(batch[key]))) {
    const remedy = key === 'then' ? 'Make it the last stage.' : 'Move it into a stage.';
    yield wrong([key], `A batch with stages cannot have ${quote(key === 'jobs' ? 'job' : key)} at the top.`, remedy);
  }
  for (const name of names) {
    const [stage, path] = [own(batch.stages as Tree, name), ['stages', name]];
    if (!NAME.test(name)) {
      const remedy = 'Use up to 40 letters, digits, - and _, starting with a letter. "then" is taken.';
      yield wrong(path, `${quote(name)} cannot name a stage.`, remedy);
    }
    if (!isTree(stage)) return yield wrong(path, `The stage ${quote(name)} is no map.`, 'Give it a "job".');
    for (const key of ONLY_AT_THE_TOP.filter((key) => key in stage)) {
      const remedy = /^(then|stages)$/.test(key) ? 'Add another stage that needs this one.' : 'Move it to the top.';
      yield wrong([...path, key], `A stage cannot have ${quote(key)}.`, remedy);
    }
  }
}
