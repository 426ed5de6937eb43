import { seededRandom } from '../../base/random.ts';

/** A sample to show, and the number `of` things that it was drawn from. */
export interface Sample<T> {
  of: number;
  shown: T[];
}

/**
 * Each item draws a lot that is always the same, and the lowest win. So a sample holds still while the batch grows, and
 * it cannot fall in with a matrix as every tenth item would, to show a single value of the last parameter.
 */
export function sample<T extends { number: number }>(items: T[], count: number): T[] {
  const lots = Float64Array.from(items, ({ number }) => seededRandom(number)());
  const highest = lots.toSorted()[count - 1] ?? 1;
  return items.filter((_, at) => (lots[at] as number) <= highest).slice(0, count);
}
