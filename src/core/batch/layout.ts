// Numbers a batch's items. The job changes slowest, then the search's point, then the fold or seed that repeats it.

import { sum } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import { type Axis, rowsAxis, toAxis } from '../space/axis.ts';
import { grid, type Points, product } from '../space/grid.ts';
import { type Rung, rungsOf } from '../space/halving.ts';
import { joinedAxis } from '../space/joined.ts';
import { randomPoints, type Space, sobolPoints } from '../space/sample.ts';
import { dimensionsOf, type Files, isFiles, type RowsFile } from '../space/space.ts';
import { startingWith } from '../space/start.ts';
import type { Batch } from './batch.ts';
import { chunksAxis, tableOf } from './chunks.ts';

/** The fields of a batch that decide which items it has. */
export type LayoutSpec = Pick<Batch, 'jobs' | 'matrix' | 'rows' | 'chunk' | 'exclude' | 'search' | 'metric'>;

export interface Layout {
  space: Space;
  /** The points that need no results, of which the first `known` are run. */
  sample: Points;
  known: number;
  /** How many points each job has, with those that wait for results. */
  length: number;
  rungs: Rung[];
  repeats: Points;
}

/** A settled batch never changes, so what follows from it is worked out once. */
function remembered<T>(compute: (batch: LayoutSpec) => T): (batch: LayoutSpec) => T {
  const known = new WeakMap<LayoutSpec, T>();
  return (batch) => {
    const value = known.get(batch) ?? compute(batch);
    known.set(batch, value);
    return value;
  };
}

export const isSampled = ({ search }: LayoutSpec): boolean => search !== undefined && search.method !== 'grid';

/** The axes that the search chooses along, slowest first. */
const freeAxes = remembered((batch): Axis[] => [
  ...(batch.rows ? [batch.chunk ? chunksAxis(batch.rows, batch.chunk) : rowsAxis(tableOf(batch.rows))] : []),
  ...(Array.isArray(batch.matrix)
    ? [joinedAxis(batch.matrix, isSampled(batch))]
    : dimensionsOf(batch.matrix).map(({ name, dimension }) => toAxis(name, dimension, isSampled(batch)))),
]);

/** Every way in which the batch's items differ. */
export function axesOf(batch: LayoutSpec): Axis[] {
  const { search } = batch;
  if (search?.method !== 'halving') return freeAxes(batch);
  const resources = rungsOf(search).map(({ resource }) => resource);
  return [...freeAxes(batch), toAxis(search.resource, resources, false)];
}

export const paramNames = (batch: LayoutSpec): string[] => axesOf(batch).flatMap(({ names }) => names);

/** A sample leaves the folds out, and each of its points is run on all of them: only a whole group has a mean. */
export const layoutOf = remembered((batch): Layout => {
  const folds = (isSampled(batch) && batch.metric?.mean_over) || [];
  const isFold = ({ names }: Axis): boolean => names.every((name) => folds.includes(name));
  const space = { axes: freeAxes(batch).filter((axis) => !isFold(axis)), exclusions: batch.exclude ?? [] };
  const { sample, ...counts } = schedule(batch, space);
  const repeats = product(freeAxes(batch).filter(isFold));
  return { space, repeats, sample: startingWith(space, sample, batch.search?.start), ...counts };
});

function schedule({ search = { method: 'grid' } }: LayoutSpec, space: Space): Omit<Layout, 'space' | 'repeats'> {
  const upTo = (sample: Points, count = Infinity, known = count): ReturnType<typeof schedule> => {
    const length = Math.min(sample.length, count);
    return { sample, length, known: Math.min(length, known), rungs: [] };
  };
  switch (search.method) {
    case 'grid':
      return upTo(grid(space.axes, space.exclusions), search.count);
    case 'random':
      return upTo(randomPoints(space, search.seed), search.count);
    case 'sobol':
      return upTo(sobolPoints(space, search.seed, search.count), search.count);
    case 'bayesian':
      return upTo(
        sobolPoints(space, search.seed, search.count),
        search.count,
        Math.max(search.initial ?? initialOf(search.count), search.start?.length ?? 0),
      );
    case 'halving': {
      const sample = randomPoints(space, search.seed);
      const rungs = rungsOf(search, sample.length);
      return { sample, rungs, known: rungs[0]?.count ?? 0, length: sum(rungs, ({ count }) => count) };
    }
  }
}

/** Whatever the concurrency, a Bayesian search gets about ten rounds to learn in. */
export const initialOf = (count: number): number => Math.max(10, Math.ceil(count / 10));

/** The parameters whose values the workspace has yet to list. */
export const unlisted = ({ matrix }: LayoutSpec): [name: string, files: Files][] =>
  dimensionsOf(matrix).flatMap(({ name, dimension }) => (isFiles(dimension) ? [[name, dimension]] : []));

export const withFiles = <T extends LayoutSpec>(batch: T, files: Record<string, string[]>): T =>
  unlisted(batch).length > 0 ? { ...batch, matrix: { ...Object(batch.matrix), ...files } } : batch;

/** The rows that the workspace has yet to read. */
export const unreadRows = ({ rows }: LayoutSpec): RowsFile | undefined => (rows && 'file' in rows ? rows : undefined);

/** Whether some of its items depend on what only the workspace knows. */
export const isUnlisted = (batch: LayoutSpec): boolean => unlisted(batch).length > 0 || unreadRows(batch) !== undefined;

export const lacksRows = ({ rows }: LayoutSpec): boolean =>
  rows !== undefined && ('file' in rows || ('lines' in rows && rows.lines === ''));

/** Without its rows a batch cannot tell what its parameters are, unless they go to its jobs in chunks. */
export const knowsParams = (batch: LayoutSpec): boolean => !lacksRows(batch) || batch.chunk !== undefined;

/** Until the workspace has listed its files and read its rows, a batch has no items. */
export function countItems(batch: LayoutSpec): number {
  const { length, repeats } = layoutOf(batch);
  return isUnlisted(batch) || lacksRows(batch) ? 0 : batch.jobs.length * length * repeats.length;
}

/** Item `n`, from 0. `template` indexes `batch.jobs`. An undecided item gets its parameters from `propose`. */
export function itemAt(batch: LayoutSpec, n: number): { params: Params; template: number; undecided?: true } {
  const { sample, known, length, rungs, repeats } = layoutOf(batch);
  const point = Math.floor(n / repeats.length);
  const template = Math.floor(point / length);
  if (point % length >= known) return { params: {}, template, undecided: true };
  const resource = batch.search?.method === 'halving' && { [batch.search.resource]: rungs[0]?.resource ?? '' };
  return { params: { ...sample.at(point % length), ...repeats.at(n % repeats.length), ...resource }, template };
}
