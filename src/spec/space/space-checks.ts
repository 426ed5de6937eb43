import { isDatastorePath } from '../../core/base/datastore-path.ts';
import { type Batch, MAX_ITEMS } from '../../core/batch/batch.ts';
import { tableOf } from '../../core/batch/chunks.ts';
import { countItems, isSampled, lacksRows, layoutOf, paramNames, unlisted } from '../../core/batch/layout.ts';
import { variableName } from '../../core/job/params.ts';
import { isAdaptive } from '../../core/results/propose.ts';
import { type Axis, toAxis, UNLISTED } from '../../core/space/axis.ts';
import { entriesNamed, isExcluded } from '../../core/space/exclusions.ts';
import { MAX_FILTERED, product } from '../../core/space/grid.ts';
import { joinedAxis, MAX_JOINED } from '../../core/space/joined.ts';
import { isSpaced } from '../../core/space/range.ts';
import { dimensionsOf, isFiles } from '../../core/space/space.ts';
import { type Mistake, quote, wrong } from '../document/places.ts';
import { suggest } from '../document/suggest.ts';
import { isFold, isWholeRange } from './folds.ts';
import { startMistakes } from './start-checks.ts';

/** The most items that an adaptive search may have, since it reads all its trials for each decision. */
const MAX_ADAPTIVE_ITEMS = 50_000;

const figure = (count: number): string => (count < 1e15 ? count.toLocaleString('en') : 'countless');

/** The mistakes in a batch's space. They are found lazily, since each check relies on those before it. */
export function* spaceMistakes(batch: Batch): Generator<Mistake> {
  yield* nameMistakes(batch);
  yield* joinedMistakes(batch);
  yield* dimensionMistakes(batch);
  yield* searchMistakes(batch);
  yield* exclusionMistakes(batch);
  yield* startMistakes(batch);
  const [total, most] = [countItems(batch), isAdaptive(batch) ? MAX_ADAPTIVE_ITEMS : MAX_ITEMS];
  if (total > most) {
    const path = [isSampled(batch) ? 'search' : batch.matrix ? 'matrix' : 'rows'];
    const message = `The batch has ${figure(total)} items, and the most is ${figure(most)}.`;
    yield wrong(path, message, 'Use fewer values, or split the batch.', 'too_many_items');
  }
}

function* nameMistakes(batch: Batch): Generator<Mistake> {
  const variables = new Map<string, string>();
  for (const name of paramNames(batch)) {
    const path = batch.rows && tableOf(batch.rows).columns.includes(name) ? ['rows'] : ['matrix', name];
    if (!/^[a-z_][^{}]*$/i.test(name) || name.trim() !== name || name === '__proto__') {
      yield wrong(path, `${quote(name)} cannot name a parameter.`, 'Start the name with a letter or _.');
    }
    const rival = variables.get(variableName(name));
    if (rival === name) yield wrong(path, `The parameter ${quote(name)} is given twice.`, 'Remove or rename one.');
    if (rival !== undefined) {
      const message = `${quote(rival)} and ${quote(name)} would both become ${variableName(name)}.`;
      yield wrong(path, message, 'Rename one of them.');
    }
    variables.set(variableName(name), name);
  }
}

function* joinedMistakes(batch: Batch): Generator<Mistake> {
  const { matrix, search } = batch;
  if (!Array.isArray(matrix)) return;
  for (const { name, dimension, path } of dimensionsOf(matrix)) {
    if (isFiles(dimension)) {
      const message = 'The files of a datastore cannot be listed for one of several matrices.';
      yield wrong(path, message, 'Use one matrix, with a list of maps for what varies together.');
    }
    if (isSampled(batch) && isFold(batch, name)) {
      const message = `A search draws from several matrices as a whole, so it would draw ${quote(name)} too.`;
      yield wrong(path, message, `Give its values as rows instead: rows: [{${name}: 0}, {${name}: 1}].`);
    }
  }
  for (const [index, each] of matrix.entries()) {
    const names = dimensionsOf(each).flatMap(({ name, dimension }) => toAxis(name, dimension, true).names);
    const twice = names.sort().find((name, at) => name === names[at + 1]);
    if (twice) yield wrong(['matrix', index], `The parameter ${quote(twice)} is given twice.`, 'Remove or rename one.');
  }
  if (search?.method === 'bayesian') {
    const message = 'A bayesian search learns from each parameter, and cannot follow one across several matrices.';
    yield wrong(['search'], message, 'Use random, sobol or halving, or one matrix with a list of maps.');
  }
  const { length } = joinedAxis(matrix, false);
  if (!isSampled(batch) && length > MAX_JOINED) {
    const message = `The matrices have ${figure(length)} points, and the most is ${figure(MAX_JOINED)}.`;
    yield wrong(['matrix'], message, 'Use fewer values, or split the batch.', 'too_many_items');
  }
}

function* dimensionMistakes(batch: Batch): Generator<Mistake> {
  for (const [name, { files }] of unlisted(batch).filter(([, { files }]) => !isDatastorePath(files))) {
    const remedy = 'Write azureml://datastores/NAME/paths/FOLDER, or the path of a folder.';
    yield wrong(['matrix', name, 'files'], `The files of ${quote(files)} cannot be listed.`, remedy);
  }
  for (const { name, dimension: each, path } of dimensionsOf(batch.matrix)) {
    const isStepless = 'from' in each && !isSpaced(each);
    const isEndless = isStepless ? !isWholeRange(each) : 'type' in each && each.type !== 'randint';
    const counted = `Give it ${isStepless ? '"step" or "count"' : 'a list of values'}`;
    if (isFold(batch, name) && isEndless && toAxis(name, each, true).isContinuous) {
      yield wrong(path, `"mean_over" cannot run every value of ${quote(name)}.`, `${counted}.`);
    }
    if (isSampled(batch) || !isEndless) continue;
    const remedy = `${counted}, or add search: {method: random, count: 20}.`;
    yield wrong(path, `A grid cannot run every value of ${quote(name)}.`, remedy);
  }
}

function* searchMistakes(batch: Batch): Generator<Mistake> {
  if (isSampled(batch) && !batch.matrix && !batch.rows) {
    yield wrong(['search'], 'There is nothing to search.', 'Add "matrix" or "rows".', 'missing_value');
  }
  if (isAdaptive(batch) && !batch.metric) {
    const message = `A ${batch.search?.method} search needs a metric to go by.`;
    yield wrong(['search'], message, 'Add metric: {name: NAME, goal: minimize}.', 'missing_value');
  }
}

function* exclusionMistakes(batch: Batch): Generator<Mistake> {
  const { exclude = [] } = batch;
  if (exclude.length === 0 || lacksRows(batch)) return;
  const { space, sample } = layoutOf(batch);
  const names = space.axes.flatMap((axis) => axis.names);
  for (const [index, exclusion] of exclude.entries()) {
    for (const [name, values] of Object.entries(exclusion)) {
      const path = ['exclude', index, name];
      const axis = space.axes.find((each) => each.names.includes(name));
      if (!axis) {
        const isParam = paramNames(batch).includes(name);
        const remedy = isParam ? 'The search runs all its values: remove it here.' : suggest(name, names);
        yield wrong(path, `No parameter to exclude by is named ${quote(name)}.`, remedy);
      }
      const stray = values.find((value) => axis && !mayTake(axis, name, value));
      if (stray !== undefined) yield wrong(path, `${quote(name)} is never ${quote(stray)}.`, 'Name one of its values.');
    }
  }
  const { length } = product(space.axes);
  if (length > MAX_FILTERED && !isSampled(batch)) {
    const message = `The grid has ${figure(length)} points before exclusions, and the most is ${figure(MAX_FILTERED)}.`;
    yield wrong(['exclude'], message, 'Use fewer values, or list the items under "rows".', 'too_many_items');
  }
  if (sample.length === 0 || isExcluded(exclude, sample.at(0))) {
    yield wrong(['exclude'], 'Every item is excluded.', 'Exclude less.');
  }
}

/** Whether an axis may have this value. A misspelt value would exclude nothing, and the jobs would run. */
function mayTake(axis: Axis, name: string, value: string): boolean {
  if (axis.isContinuous || axis.length > MAX_FILTERED || axis.at(0)?.[name] === UNLISTED) return true;
  return Boolean(entriesNamed(axis, { [name]: [value] })?.length);
}
