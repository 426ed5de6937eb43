import { keysIn, own } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import { quantile, tidy } from './distribution.ts';
import { indexLines } from './lines.ts';
import { isSpaced, type Range, rangeValues, type Sequence } from './range.ts';
import type { Dimension, Rows, StoredRows } from './space.ts';

/** One independent way in which items differ. Each of its entries sets the same parameters. */
export interface Axis extends Sequence<Params> {
  names: string[];
  /** The entry at a position from 0 up to 1. Even positions give the axis's distribution. */
  draw(u: number): Params;
  /** The value at a position, for an axis of one ordered number. Other axes have no notion of near and far. */
  scale?: (u: number) => number;
  /** Set if the axis's values cannot be counted. Its entries are then only examples, for checks. */
  isContinuous?: true;
}

/** Stands for the files of a datastore until the workspace has listed them. */
export const UNLISTED = 'FILE';

/** `isSampled` decides whether a range with no step is its whole numbers, or everything between its ends. */
export function toAxis(name: string, dimension: Dimension, isSampled: boolean): Axis {
  if (Array.isArray(dimension)) return isValues(dimension) ? ofValues(name, dimension) : ofMaps(name, dimension);
  if ('files' in dimension) return ofValues(name, [UNLISTED]);
  if ('from' in dimension) return ofRange(name, dimension, isSampled);
  if (dimension.type === 'randint') return ofNumbers(name, { length: dimension.upper, at: String });
  return ofScale(name, (u) => quantile(dimension, u));
}

/** Stands for the cells of a stored row, and holds its index, until they are read. No parameter can have this name. */
export const UNREAD_ROW = '#row';

const indexes = new WeakMap<Rows, Sequence<string>>();

export function rowsAxis(rows: Rows | StoredRows): Axis {
  if ('records' in rows) return ofEntries(rows.columns, rows.count, (index) => ({ [UNREAD_ROW]: String(index) }));
  const lines = indexes.get(rows) ?? indexLines(rows.lines);
  indexes.set(rows, lines);
  return ofEntries(rows.columns, lines.length, (index) => {
    const cells: string[] = JSON.parse(lines.at(index) || '[]');
    return Object.fromEntries(rows.columns.map((name, column) => [name, cells[column] ?? '']));
  });
}

const isValues = (list: string[] | Params[]): list is string[] => typeof list[0] !== 'object';

export function ofEntries(names: string[], length: number, at: (index: number) => Params): Axis {
  return { names, length, at, draw: (u) => at(Math.floor(u * length)) };
}

const ofSequence = (name: string, values: Sequence<string>): Axis =>
  ofEntries([name], values.length, (index) => ({ [name]: values.at(index) ?? '' }));

function ofNumbers(name: string, values: Sequence<string>): Axis {
  return { ...ofSequence(name, values), scale: (u) => Number(values.at(Math.floor(u * values.length))) };
}

function ofValues(name: string, values: string[]): Axis {
  const goes = (direction: number): boolean =>
    values.every((value, at) => at === 0 || Math.sign(Number(value) - Number(values[at - 1])) === direction);
  return values.length > 2 && (goes(1) || goes(-1)) ? ofNumbers(name, values) : ofSequence(name, values);
}

function ofMaps(name: string, maps: Params[]): Axis {
  const keys = keysIn(maps);
  const at = (index: number): Params =>
    Object.fromEntries(keys.map((key) => [`${name}.${key}`, own(maps[index], key) ?? '']));
  return ofEntries(Object.keys(at(0)), maps.length, at);
}

function ofRange(name: string, range: Range, isSampled: boolean): Axis {
  const { from, to, scale, integer } = range;
  if (isSpaced(range) || (scale !== 'log' && (integer || !isSampled))) return ofNumbers(name, rangeValues(range));
  if (scale !== 'log') return ofScale(name, (u) => from + u * (to - from));
  if (!integer) return ofScale(name, (u) => from * (to / from) ** u);
  // Each whole number gets the stretch from itself to the next, so the ends are not halved.
  const [low, high] = [Math.ceil(Math.min(from, to)), Math.floor(Math.max(from, to)) + 1];
  return ofScale(name, (u) => Math.floor(low * (high / low) ** u));
}

function ofScale(name: string, exact: (u: number) => number): Axis {
  const scale = (u: number): number => tidy(exact(u));
  const draw = (u: number): Params => ({ [name]: String(scale(u)) });
  return { names: [name], length: 3, at: (index) => draw(0.001 + 0.499 * index), draw, scale, isContinuous: true };
}

/** A key that is equal for two sets of parameters exactly when they agree under these names. */
export const keyOf = (names: string[], params: Params): string => JSON.stringify(names.map((name) => params[name]));

/** The parameters at a position in the unit cube. */
export const drawFrom = (axes: Axis[], position: number[]): Params =>
  Object.assign({}, ...axes.map((axis, at) => axis.draw(position[at] ?? 0)));
