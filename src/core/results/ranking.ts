// Ranks a batch's items, best first. Only a succeeded item with a value can win; then come other items that have one,
// then the rest.

import { toTwelveDigits } from '../base/numbers.ts';
import { addTo, own } from '../base/objects.ts';
import type { Item } from '../state/item.ts';
import type { Standing } from '../state/measures.ts';
import type { Contest, Folds } from '../state/steering.ts';
import { metricOf } from './reading.ts';
import { toScore } from './stopping.ts';

const ALSO_RAN = 1;
const NO_VALUE: Standing = [2, 0];

export const canWin = ([tier]: Standing): boolean => tier < ALSO_RAN;
export const compareStandings = (a: Standing, b: Standing): number => a[0] - b[0] || a[1] - b[1];

export function standingOf(item: Item, { metric, resource }: Contest): Standing {
  const value = metricOf(item);
  if (value === undefined) return NO_VALUE;
  const isOwn = item.state === 'succeeded' && item.reading?.job === item.attempts.at(-1)?.job;
  const rung = resource === undefined ? 0 : Number(own(item.params, resource)) || 0;
  return [isOwn ? -Math.abs(rung) : ALSO_RAN, toScore(value, metric)];
}

interface Group {
  first: number;
  tier: number;
  count: number;
  of: number;
  mean: number;
  /** The sum of squared distances from the mean, kept by Welford's method. */
  squares: number;
}

/** Takes items in their order, and keeps only a score and an index for each, or with `mean_over` a few sums for each group. */
export class Ranking {
  readonly #contest: Contest;
  readonly #scores: number[] = [];
  readonly #tiers = new Map<number, number[]>();
  readonly #groups = new Map<string, Group>();
  readonly #members = new Map<Group, number[]>();

  constructor(contest: Contest) {
    this.#contest = contest;
  }

  add(item: Item): void {
    const [tier, score] = standingOf(item, this.#contest);
    const key = this.#keyOf(item);
    if (key === undefined) {
      addTo(this.#tiers, tier, item.number);
      this.#scores[item.number] = score;
      return;
    }
    const group = this.#groups.get(key) ?? { first: item.number, tier, count: 0, of: 0, mean: 0, squares: 0 };
    this.#groups.set(key, group);
    addTo(this.#members, group, item.number);
    group.of++;
    group.tier = Math.max(group.tier, tier);
    const value = metricOf(item);
    if (value === undefined) return;
    const distance = value - group.mean;
    group.mean += distance / ++group.count;
    group.squares += distance * (value - group.mean);
  }

  /**
   * The items' numbers, best first. Ties go to the earlier item, and a group's items stay in their order: no fold is
   * shown off.
   */
  order(): number[] {
    if (this.#groups.size > 0) return this.#sortedGroups().flatMap((group) => this.#members.get(group) ?? []);
    return this.#sortedTiers().flatMap(([, numbers]) => numbers);
  }

  /** Like `order`, for the wanted items, with only the first of each group. */
  firstOfEach(isWanted: (number: number) => boolean): number[] {
    if (this.#groups.size === 0) return this.order().filter(isWanted);
    return this.#sortedGroups().flatMap((group) => this.#members.get(group)?.find(isWanted) ?? []);
  }

  /** The numbers of the best few items that can win. A group is represented by its first item. */
  leaders(count: number): number[] {
    const groups = this.#sortedGroups().filter((group) => canWin(this.#standing(group)));
    const items = this.#sortedTiers().flatMap(([tier, numbers]) => (canWin([tier, 0]) ? numbers : []));
    return [...groups.slice(0, count).map(({ first }) => first), ...items.slice(0, count)];
  }

  groupOf(item: Item): Folds | undefined {
    const group = this.#groups.get(this.#keyOf(item) ?? '');
    if (!group) return undefined;
    const { mean, squares, count, of } = group;
    const spread = count > 1 ? toTwelveDigits(Math.sqrt(squares / (count - 1))) : null;
    return { mean: count > 0 ? toTwelveDigits(mean) : null, spread, count, of };
  }

  #keyOf({ template, params }: Item): string | undefined {
    const over = this.#contest.metric.mean_over;
    if (!over?.length) return undefined;
    const rest = Object.entries(params).filter(([name]) => !over.includes(name));
    return JSON.stringify([template, rest.sort(([a], [b]) => (a < b ? -1 : 1))]);
  }

  #standing({ tier, count, mean }: Group): Standing {
    return count === 0 ? NO_VALUE : [Math.min(tier, ALSO_RAN), toScore(toTwelveDigits(mean), this.#contest.metric)];
  }

  #sortedGroups(): Group[] {
    const placed = [...this.#groups.values()].map((group) => ({ group, standing: this.#standing(group) }));
    return placed.sort((a, b) => compareStandings(a.standing, b.standing)).map(({ group }) => group);
  }

  #sortedTiers(): [number, number[]][] {
    const byScore = (a: number, b: number): number => (this.#scores[a] ?? 0) - (this.#scores[b] ?? 0) || a - b;
    for (const numbers of this.#tiers.values()) numbers.sort(byScore);
    return [...this.#tiers].sort(([a], [b]) => a - b);
  }
}
