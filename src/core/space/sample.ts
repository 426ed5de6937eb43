// Seeded samples in which any point can be had without those before it.

import type { Params } from '../base/params.ts';
import { type Random, seededRandom } from '../base/random.ts';
import { type Axis, drawFrom } from './axis.ts';
import { isExcluded } from './exclusions.ts';
import { grid, type Points } from './grid.ts';
import { sobolPoint } from './sobol.ts';
import type { Exclusion } from './space.ts';

export interface Space {
  axes: Axis[];
  exclusions: Exclusion[];
}

const MAX_REDRAWS = 1000;
const MAX_SHUFFLED = 2 ** 52;

/** One of a seed's many independent streams. */
export const stream = (seed: number, index: number): Random => seededRandom(seededRandom(seed)() * 2 ** 32 + index);

/**
 * Random points without end. A space that can be counted gives each combination once, since a repeat would cost a job.
 */
export function randomPoints(space: Space, seed: number): Points {
  const all = countable(space);
  const byChance = drawn(space, seed, () => []);
  if (!all) return byChance;
  const at = (index: number): Params => {
    const params = all.at(shuffled(index, all.length, seed));
    // A grid of more than `MAX_FILTERED` combinations still holds those that are excluded.
    return isExcluded(space.exclusions, params) ? byChance.at(index) : params;
  };
  return { length: all.length, at };
}

/**
 * Points of the Sobol sequence. A space so small that `count` of them would probably repeat gets random points instead.
 */
export function sobolPoints(space: Space, seed: number, count: number): Points {
  if ((countable(space)?.length ?? Infinity) <= count ** 2) return randomPoints(space, seed);
  const shift = space.axes.map(stream(seed, -1));
  return drawn(space, seed, (index) => sobolPoint(index, shift));
}

function countable({ axes, exclusions }: Space): Points | undefined {
  const all = axes.some(({ isContinuous }) => isContinuous) ? undefined : grid(axes, exclusions);
  return all && all.length <= MAX_SHUFFLED ? all : undefined;
}

/**
 * Points whose position starts with what `first` gives. Chance supplies the rest, and replaces a point that is
 * excluded.
 */
function drawn({ axes, exclusions }: Space, seed: number, first: (index: number) => number[]): Points {
  const at = (index: number): Params => {
    const random = stream(seed, index);
    let params = drawFrom(axes, Object.assign(axes.map(random), first(index)));
    for (let redraws = 0; redraws < MAX_REDRAWS && isExcluded(exclusions, params); redraws++) {
      params = drawFrom(axes, axes.map(random));
    }
    return params;
  };
  return { length: Infinity, at };
}

/** Where a seeded shuffle of `length` places takes `index`: a Feistel network, repeated until it lands in range. */
function shuffled(index: number, length: number, seed: number): number {
  const side = Math.ceil(Math.sqrt(length));
  let place = index;
  do {
    let [left, right] = [Math.floor(place / side), place % side];
    for (let round = 0; round < 8; round++) {
      [left, right] = [right, (left + Math.floor(stream(seed, right * 8 + round)() * side)) % side];
    }
    place = left * side + right;
  } while (place >= length && index < length);
  return place;
}
