// What an exclusion names. Its values are looked up, so that the work follows the exclusions and not the space.
import { addTo, own, sum } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import type { Axis } from './axis.ts';
import type { Exclusion } from './space.ts';

export const isExcluded = (exclusions: Exclusion[], params: Params): boolean =>
  exclusions.some((exclusion) => agrees(exclusion, params));

/** Whether none of these parameters rules the exclusion out. */
function agrees(exclusion: Exclusion, params: Params): boolean {
  for (const name in exclusion) {
    const value = own(params, name);
    if (value !== undefined && !spellingsOf(exclusion[name] ?? []).has(value)) return false;
  }
  return true;
}

const spellings = new WeakMap<string[], Set<string>>();

/** `1e-3` names the 0.001 of a range. A value that was typed, such as the version `1.10`, is named only as typed. */
function spellingsOf(written: string[]): Set<string> {
  const known = spellings.get(written);
  if (known) return known;
  const all = new Set(written);
  for (const each of written) if (each !== '') all.add(String(Number(each)));
  spellings.set(written, all);
  return all;
}

/** The entries of the axis that agree with the exclusion. Undefined if it names none of the axis's parameters. */
export function entriesNamed(axis: Axis, exclusion: Exclusion): number[] | undefined {
  const [fewest, another] = Object.entries(exclusion)
    .filter(([name]) => axis.names.includes(name))
    .map(([name, written]) => [...spellingsOf(written)].map((value) => entriesWith(axis, name, value)))
    .map((lists) => ({ lists, count: sum(lists, ({ length }) => length) }))
    .sort((a, b) => a.count - b.count);
  const entries = fewest?.lists.flat();
  return another ? entries?.filter((index) => agrees(exclusion, axis.at(index) ?? {})) : entries;
}

/** The entries in which a parameter has exactly this value. Numbers in order are searched, and other values indexed. */
function entriesWith(axis: Axis, name: string, value: string): number[] {
  if (!axis.scale || axis.isContinuous) return indexOf(axis, name).get(value) ?? [];
  const numberAt = (index: number): number => Number(axis.at(index)?.[name]);
  const direction = numberAt(axis.length - 1) < numberAt(0) ? -1 : 1;
  let [low, high] = [0, axis.length];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (direction * numberAt(middle) < direction * Number(value)) low = middle + 1;
    else high = middle;
  }
  const found: number[] = [];
  while (low < axis.length && axis.at(low)?.[name] === value) found.push(low++);
  return found;
}

type Index = Map<string | undefined, number[]>;
const indexes = new WeakMap<Axis, Map<string, Index>>();

function indexOf(axis: Axis, name: string): Index {
  const known = indexes.get(axis)?.get(name);
  if (known) return known;
  const index: Index = new Map();
  for (let at = 0; at < axis.length; at++) addTo(index, axis.at(at)?.[name], at);
  indexes.set(axis, (indexes.get(axis) ?? new Map()).set(name, index));
  return index;
}
