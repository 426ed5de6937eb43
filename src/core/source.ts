import type { Batch, Params } from './batch.ts';
import { rangeValues, type Sequence } from './range.ts';

type Source = Pick<Batch, 'jobs' | 'matrix'>;

/** One independent way in which items differ. Each of its entries sets the same parameters. */
export interface Axis extends Sequence<Params> {
  names: string[];
}

/** The axes whose product is the batch's parameters, slowest first. */
export function axesOf({ matrix = {} }: Source): Axis[] {
  return Object.entries(matrix).map(([name, written]) => {
    const values = Array.isArray(written) ? written : rangeValues(written);
    return { names: [name], length: values.length, at: (index) => ({ [name]: values.at(index) ?? '' }) };
  });
}

export const paramNames = (batch: Source): string[] => axesOf(batch).flatMap(({ names }) => names);

/** Every combination of the axes' entries. The last axis changes fastest. */
export function product(axes: Axis[]): { length: number; at(index: number): Params } {
  const at = (index: number): Params => {
    const entries: (Params | undefined)[] = [];
    let rest = index;
    for (const axis of axes.toReversed()) {
      entries.unshift(axis.at(rest % axis.length));
      rest = Math.floor(rest / axis.length);
    }
    return Object.assign({}, ...entries);
  };
  return { length: axes.reduce((total, { length }) => total * length, 1), at };
}

export const countItems = (batch: Source): number => batch.jobs.length * product(axesOf(batch)).length;

/** Item `n`, from 0. `template` indexes `batch.jobs`, and changes slowest. */
export function itemAt(batch: Source, n: number): { params: Params; template: number } {
  const { length, at } = product(axesOf(batch));
  return { params: at(n % length), template: Math.floor(n / length) };
}
