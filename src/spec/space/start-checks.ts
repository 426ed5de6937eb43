import type { Batch } from '../../core/batch/batch.ts';
import { isUnlisted, lacksRows, layoutOf, paramNames } from '../../core/batch/layout.ts';
import type { Axis } from '../../core/space/axis.ts';
import { entriesFor, startingPoints } from '../../core/space/start.ts';
import { type Mistake, quote, wrong } from '../document/places.ts';
import { suggest } from '../document/suggest.ts';

/** Each of `search.start` must be a point of the space, and one that the search has room for. */
export function* startMistakes(batch: Batch): Generator<Mistake> {
  const starts = batch.search?.start ?? [];
  const at = ['search', 'start'];
  if (starts.length === 0) return;
  if (isUnlisted(batch)) {
    const message = 'The first points cannot be chosen from files or rows that are read only when the batch starts.';
    yield wrong(at, message, 'Remove "start", or list the values in the batch.');
  }
  if (lacksRows(batch)) return;
  const { space, sample, known } = layoutOf(batch);
  if (starts.length > known) {
    const message = `There are ${starts.length} first points, and room for ${known}.`;
    yield wrong(at, message, 'List fewer, or raise "count".');
  }
  const names = space.axes.flatMap((axis) => axis.names);
  for (const [index, start] of starts.entries()) {
    for (const [name, value] of Object.entries(start)) {
      const axis = space.axes.find((each) => each.names.includes(name));
      const path = [...at, index, name];
      if (!axis) {
        const remedy = paramNames(batch).includes(name) ? 'The search sets it: remove it here.' : suggest(name, names);
        yield wrong(path, `No parameter to start from is named ${quote(name)}.`, remedy);
      } else if (axis.isContinuous && !axis.scale) {
        const message = 'The first points cannot be chosen from several matrices whose values cannot be counted.';
        yield wrong(path, message, 'Make each point a matrix of its own in another batch, or give the ranges steps.');
      } else if (!takes(axis, name, value)) {
        yield wrong(path, `${quote(name)} is never ${quote(value)}.`, 'Give one of its values, or add this to them.');
      }
    }
  }
  const { length } = startingPoints(space, sample, starts);
  if (length < starts.length) {
    const message = 'No item has these values together, or it is excluded, or it is listed already.';
    yield wrong([...at, length], message, 'Remove it, or change a value.');
  }
}

function takes(axis: Axis, name: string, value: string): boolean {
  const { scale, isContinuous } = axis;
  if (!scale || !isContinuous) return Boolean(entriesFor(axis, { [name]: value })?.length);
  const ends = [scale(0), scale(1 - 2 ** -53)];
  const number = value.trim() ? Number(value) : Number.NaN;
  return number >= Math.min(...ends) && number <= Math.max(...ends);
}
