// `search.start`: the points that a search runs first.

import type { Params } from '../base/params.ts';
import { type Axis, keyOf } from './axis.ts';
import { entriesNamed, isExcluded } from './exclusions.ts';
import type { Points } from './grid.ts';
import type { Space } from './sample.ts';

/** How many of the sample's points are tried for the parameters that a start leaves out. */
const MAX_FILLINGS = 1000;

/** The axis's entries that have the values that the start gives. Undefined if it gives none of them. */
export function entriesFor(axis: Axis, start: Params): Params[] | undefined {
  const given = Object.entries(start).filter(([name]) => axis.names.includes(name));
  if (given.length === 0) return undefined;
  if (axis.isContinuous) return [Object.fromEntries(given)];
  const entries = entriesNamed(axis, Object.fromEntries(given.map(([name, value]) => [name, [value]]))) ?? [];
  return entries.slice(0, MAX_FILLINGS).map((index) => axis.at(index) ?? {});
}

/**
 * Each start as a whole point of the space. The list ends before one that the space lacks, or that can only be excluded
 * or a repeat.
 */
export function startingPoints({ axes, exclusions }: Space, sample: Points, starts: Params[]): Params[] {
  const names = axes.flatMap((axis) => axis.names);
  const points = new Map<string, Params>();
  for (const [place, start] of starts.entries()) {
    const choices = axes.map((axis) => entriesFor(axis, start)).filter((entries) => entries !== undefined);
    if (choices.some(({ length }) => length === 0)) break;
    for (let tries = 0; points.size === place && tries < Math.min(MAX_FILLINGS, sample.length); tries++) {
      const chosen = choices.map((entries) => entries[tries % entries.length]);
      const point: Params = Object.assign({}, sample.at((place + tries) % sample.length), ...chosen);
      if (!isExcluded(exclusions, point) && !points.has(keyOf(names, point))) points.set(keyOf(names, point), point);
    }
    if (points.size === place) break;
  }
  return [...points.values()];
}

/**
 * The sample with the starts in its first places. Where it has one of them further on, the point that was displaced runs
 * there instead. So none runs twice, and any point can still be had without those before it.
 */
export function startingWith(space: Space, sample: Points, starts: Params[] = []): Points {
  if (starts.length === 0) return sample;
  const names = space.axes.flatMap((axis) => axis.names);
  const first = startingPoints(space, sample, starts);
  const places = new Map(first.map((point, place) => [keyOf(names, point), place]));
  const at = (index: number): Params => {
    let point = sample.at(index);
    for (let swaps = 0; swaps < first.length; swaps++) {
      const place = places.get(keyOf(names, point));
      if (place === undefined) break;
      point = sample.at(place);
    }
    return point;
  };
  return { length: sample.length, at: (index) => first[index] ?? at(index) };
}
