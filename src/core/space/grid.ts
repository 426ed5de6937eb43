import { own } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import type { Axis } from './axis.ts';
import type { Exclusion } from './space.ts';

export interface Points {
  length: number;
  at(index: number): Params;
}

/** Exclusions are applied by looking at every combination. */
export const MAX_FILTERED = 10_000_000;

/** Every combination of the axes' entries. The last axis changes fastest. */
export function product(axes: Axis[]): Points {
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

/** The combinations that no exclusion names, in the same order. */
export function grid(axes: Axis[], exclusions: Exclusion[]): Points {
  const all = product(axes);
  if (exclusions.length === 0 || all.length > MAX_FILTERED) return all;
  const fits = axes.map((axis) =>
    Array.from({ length: axis.length }, (_, index) => {
      const entry = axis.at(index) ?? {};
      return exclusions.filter((exclusion) => agrees(exclusion, entry));
    }),
  );
  const kept: number[] = [];
  const visit = (depth: number, index: number, left: Exclusion[]): void => {
    const entries = fits[depth];
    if (!entries && left.length === 0) kept.push(index);
    entries?.forEach((fitting, at) => {
      visit(
        depth + 1,
        index * entries.length + at,
        left.filter((each) => fitting.includes(each)),
      );
    });
  };
  visit(0, 0, exclusions);
  return { length: kept.length, at: (index) => all.at(kept[index] ?? 0) };
}

export const isExcluded = (exclusions: Exclusion[], params: Params): boolean =>
  exclusions.some((exclusion) => agrees(exclusion, params));

/** Whether none of these parameters rules the exclusion out. */
export const agrees = (exclusion: Exclusion, params: Params): boolean =>
  Object.entries(params).every(([name, value]) => own(exclusion, name)?.some((each) => isSame(each, value)) ?? true);

/** `1e-3` names the 0.001 of a range. A value that was typed, such as the version `1.10`, is named only as typed. */
const isSame = (written: string, value: string): boolean =>
  written === value || (written !== '' && String(Number(written)) === value);
