// The rungs of successive halving: how many points each has, and how much of the resource they get.

import { tidy } from './distribution.ts';
import type { Halving } from './space.ts';

export interface Rung {
  count: number;
  resource: string;
}

/**
 * The schedule of successive halving, for a space of `most` points. It counts down from `max` by division: a logarithm
 * would put 243 just below the fifth power of 3, and lose a rung.
 */
export function rungsOf({ count, min, max, rate }: Halving, most = Infinity): Rung[] {
  const resources: number[] = [];
  for (let resource = max; resource >= min; resource = tidy(max / rate ** resources.length))
    resources.unshift(resource);
  const first = Math.min(count ?? rate ** (resources.length - 1), most);
  const isWhole = Number.isInteger(min) && Number.isInteger(max);
  return resources.map((resource, rung) => ({
    count: Math.min(first, Math.max(1, Math.floor(first / rate ** rung))),
    resource: String(isWhole ? Math.round(resource) : resource),
  }));
}
