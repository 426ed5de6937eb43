// A tree-structured Parzen estimator (Bergstra et al., "Algorithms for Hyper-Parameter Optimization", 2011), with one
// kernel over all parameters. It works on positions in the unit cube, where every distribution is uniform.

import type { Params } from '../base/params.ts';
import type { Random } from '../base/random.ts';
import { type Axis, keyOf } from '../space/axis.ts';
import { normalQuantile } from '../space/distribution.ts';

type Position = number[];

const GOOD_SHARE = 0.1;
const MAX_GOOD = 25;
const MAX_EVIDENCE = 500;
const CANDIDATES = 48;
/** The share of a mixture's weight, as a number of points, that stays spread over the whole space. */
const PRIOR_POINTS = 1;

/**
 * Positions worth trying, most promising first: likely among the best points, and unlikely among the others.
 * `ranked` is best first. `unscored` failed or are still running. Counting them among the others keeps the search away
 * from what crashes, and keeps parallel trials apart.
 */
export function candidates(axes: Axis[], ranked: Position[], unscored: Position[], random: Random): Position[] {
  const best = ranked.slice(0, Math.min(MAX_GOOD, Math.ceil(ranked.length * GOOD_SHARE)));
  const others = [...ranked.slice(best.length), ...unscored];
  const widths = axes.map((axis, at) =>
    widthOf(
      axis,
      best.map((each) => each[at] ?? 0),
      ranked.length,
    ),
  );
  const good = new Mixture(axes, best, widths, (rank) => (2 * (best.length - rank)) / (best.length + 1));
  const bad = new Mixture(axes, others, widths, () => 1);
  return Array.from({ length: CANDIDATES }, () => good.draw(random))
    .map((position) => ({ position, promise: good.density(position) / bad.density(position) }))
    .sort((a, b) => b.promise - a.promise)
    .map(({ position }) => position);
}

/** Enough of a long list to model it by: its head, and an even sample of the rest. */
export function thinned<T>(points: T[]): T[] {
  const stride = Math.ceil(points.length / MAX_EVIDENCE);
  return points.filter((_, at) => at < MAX_GOOD || at % stride === 0);
}

/**
 * A kernel's deviation, which narrows as the best points agree. On an axis with no order, it is the chance of another
 * entry.
 */
function widthOf(axis: Axis, best: number[], seen: number): number {
  if (!axis.scale) return 1 / (2 + best.length / 2);
  const mean = best.reduce((sum, each) => sum + each, 0) / best.length;
  const deviation = Math.sqrt(best.reduce((sum, each) => sum + (each - mean) ** 2, 0) / best.length) || 0;
  return Math.max(deviation / 2, 2 / (seen + 10), axis.isContinuous ? 0 : 0.5 / axis.length);
}

class Mixture {
  readonly #axes: Axis[];
  readonly #kernels: { centre: Position; weight: number }[];
  readonly #widths: number[];

  /** `weightOf` must give weights that average 1. */
  constructor(axes: Axis[], centres: Position[], widths: number[], weightOf: (rank: number) => number) {
    this.#axes = axes;
    this.#kernels = centres.map((centre, rank) => ({ centre, weight: weightOf(rank) }));
    this.#widths = widths;
  }

  draw(random: Random): Position {
    let left = random() * (this.#kernels.length + PRIOR_POINTS);
    const kernel = this.#kernels.find(({ weight }) => {
      left -= weight;
      return left < 0;
    });
    return this.#axes.map((axis, at) => {
      const [centre, width = 1] = [kernel?.centre[at], this.#widths[at]];
      if (centre === undefined) return random();
      if (!axis.scale) return random() < width ? random() : centre;
      for (;;) {
        const near = centre + width * normalQuantile(random());
        if (near >= 0 && near < 1) return near;
      }
    });
  }

  /** The mixture's density at a position, up to a constant factor. */
  density(position: Position): number {
    let sum = PRIOR_POINTS;
    for (const { centre, weight } of this.#kernels) {
      sum += this.#axes.reduce(
        (density, axis, at) => density * kernelAt(axis, position[at] ?? 0, centre[at] ?? 0, this.#widths[at] ?? 1),
        weight,
      );
    }
    return sum;
  }
}

function kernelAt({ scale, length }: Axis, u: number, centre: number, width: number): number {
  if (scale) return Math.exp(-(((u - centre) / width) ** 2) / 2) / (width * Math.sqrt(2 * Math.PI));
  return width + (Math.floor(u * length) === Math.floor(centre * length) ? (1 - width) * length : 0);
}

/** The way back from parameters to their position on an axis. */
export function locator(axis: Axis): (params: Params) => number {
  const { scale, names, length } = axis;
  if (!scale) {
    const indexes = new Map(Array.from({ length }, (_, index) => [keyOf(names, axis.at(index) ?? {}), index]));
    return (params) => ((indexes.get(keyOf(names, params)) ?? 0) + 0.5) / length;
  }
  const direction = Math.sign(scale(1 - 2 ** -32) - scale(0));
  return (params) => {
    const beyond = (u: number): number => direction * (scale(u) - Number(params[names[0] ?? '']));
    // A rounded value covers a whole stretch of the axis, so its position is the middle of that stretch.
    return (firstWhere((u) => beyond(u) >= 0) + firstWhere((u) => beyond(u) > 0)) / 2;
  };
}

function firstWhere(holds: (u: number) => boolean): number {
  let u = 0.5;
  for (let step = 0.25; step > 2 ** -16; step /= 2) u += holds(u) ? -step : step;
  return u;
}
