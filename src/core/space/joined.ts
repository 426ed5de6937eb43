// Several matrices as one axis: the points of the first, then those of the next.

import { sum } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import { type Axis, drawFrom, ofEntries, toAxis } from './axis.ts';
import { type Points, product } from './grid.ts';
import { stream } from './sample.ts';
import type { Matrix } from './space.ts';

/** Checks look at every entry of an axis. A search draws from a larger space as from one that cannot be counted. */
export const MAX_JOINED = 1_000_000;

const MAX_EXAMPLES_OF_NUMBERS = 300;

/** A parameter that only other matrices have is empty. */
export function joinedAxis(matrices: Matrix[], isSampled: boolean): Axis {
  const parts = matrices.map((matrix) => Object.entries(matrix).map(([name, each]) => toAxis(name, each, isSampled)));
  const names = [...new Set(parts.flat().flatMap((axis) => axis.names))];
  const empty = Object.fromEntries(names.map((name) => [name, '']));
  const inTurn = (lists: Points[]): Axis =>
    ofEntries(
      names,
      sum(lists, ({ length }) => length),
      (index) => ({ ...empty, ...entryOf(lists, index) }),
    );

  const all = inTurn(parts.map(product));
  if (!isSampled || (all.length <= MAX_JOINED && !parts.flat().some(({ isContinuous }) => isContinuous))) return all;
  // The position chooses a matrix, each as often as the others, and seeds the draws within it.
  const draw = (u: number): Params => {
    const axes = parts[Math.floor(u * parts.length)] ?? [];
    return { ...empty, ...drawFrom(axes, axes.map(stream(0, Math.floor(u * 2 ** 32)))) };
  };
  return { ...inTurn(parts.map(examplesOf)), draw, isContinuous: true };
}

function entryOf(lists: Points[], index: number): Params {
  let rest = index;
  for (const { length, at } of lists) {
    if (rest < length) return at(rest);
    rest -= length;
  }
  return {};
}

/** Few points, among which each axis takes all its values, or an even spread of its numbers. */
function examplesOf(axes: Axis[]): Points {
  const length = Math.max(
    ...axes.map((axis) => Math.min(axis.length, axis.scale ? MAX_EXAMPLES_OF_NUMBERS : Infinity)),
  );
  const at = (index: number): Params =>
    Object.assign({}, ...axes.map((axis) => axis.at(Math.round((index * (axis.length - 1)) / (length - 1 || 1)))));
  return { length, at };
}
