import { seededRandom } from '../../src/core/base/random.ts';

export function dice(seed) {
  const random = seededRandom(seed);
  const between = (low, high) => low + Math.floor(random() * (high - low + 1));
  return {
    random,
    between,
    chance: (share) => random() < share,
    pick: (values) => values[between(0, values.length - 1)],
    /** Each kind of fault is off in half of the runs, so that the others get far enough to matter. */
    rate: (most) => (random() < 0.5 ? 0 : random() * most),
    fork: () => dice(between(0, 2 ** 31)),
  };
}
