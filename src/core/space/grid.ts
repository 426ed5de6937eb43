import { addTo } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import type { Axis } from './axis.ts';
import { entriesNamed } from './exclusions.ts';
import type { Exclusion } from './space.ts';

export interface Points {
  length: number;
  at(index: number): Params;
}

/** The most combinations that a grid's exclusions are applied to. */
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
  const { length, at } = keptOf(axes, exclusions);
  return { length, at: (index) => all.at(index < length ? at(index) : 0) };
}

/** The numbers of the combinations that are kept, in order. */
interface Kept {
  length: number;
  at(index: number): number;
}

/** Only the entries that some exclusion names are looked at. All the others of an axis keep the same combinations. */
function keptOf(axes: Axis[], exclusions: Exclusion[]): Kept {
  const named = axes.map((axis) => exclusions.map((exclusion) => entriesNamed(axis, exclusion)));
  const lastAxis = exclusions.map((_, each) => named.findLastIndex((entries) => entries[each]));
  const sizes = axes.map((_, depth) => product(axes.slice(depth)).length);

  /** `left` numbers the exclusions that agree with the entries chosen so far. */
  const below = (depth: number, left: number[]): Kept => {
    if (left.length === 0) return { length: sizes[depth] ?? 1, at: (index) => index };
    if (left.some((each) => (lastAxis[each] ?? 0) < depth)) return { length: 0, at: () => 0 };
    const agreeing = new Map<number, number[]>();
    for (const each of left) for (const entry of named[depth]?.[each] ?? []) addTo(agreeing, entry, each);
    const silent = left.filter((each) => !named[depth]?.[each]);
    const alike = new Map<string, Kept>();
    const keptWith = (more: number[] = []): Kept => {
      const key = more.join();
      const kept = alike.get(key) ?? below(depth + 1, [...silent, ...more]);
      alike.set(key, kept);
      return kept;
    };
    const firsts = new Set([0]);
    for (const entry of agreeing.keys()) firsts.add(entry).add(entry + 1);
    const runs = [...Int32Array.from(firsts).sort()].map((first) => ({ first, kept: keptWith(agreeing.get(first)) }));
    return joined(runs, axes[depth]?.length ?? 0, sizes[depth + 1] ?? 1);
  };
  return below(0, [...exclusions.keys()]);
}

/** Each run of entries lasts until the next, or until `end`. An entry stands for `size` combinations, and keeps `kept`. */
function joined(runs: { first: number; kept: Kept }[], end: number, size: number): Kept {
  const starts = [0];
  for (const [at, { first, kept }] of runs.entries()) {
    starts.push((starts[at] ?? 0) + ((runs[at + 1]?.first ?? end) - first) * kept.length);
  }
  const at = (index: number): number => {
    let [low, high] = [0, runs.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] ?? 0) <= index) low = middle;
      else high = middle - 1;
    }
    const { first, kept } = runs[low] as (typeof runs)[number];
    const within = index - (starts[low] ?? 0);
    return (first + Math.floor(within / kept.length)) * size + kept.at(within % kept.length);
  };
  return { length: starts.at(-1) ?? 0, at };
}
