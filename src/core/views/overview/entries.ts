// What competes in a ranking: an item, or with `mean_over` a configuration, which stands for all its folds.
import { sum } from '../../base/objects.ts';
import type { Params } from '../../base/params.ts';
import { canWin, Ranking, standingOf } from '../../results/ranking.ts';
import { metricOf } from '../../results/reading.ts';
import { type Attempt, type Item, ranWith } from '../../state/item.ts';
import type { Contest, Folds } from '../../state/steering.ts';

export interface Entry {
  /** The number of its first item. */
  number: number;
  items: [Item, ...Item[]];
  /** Its place, counted from 1, if all its items have succeeded and have a value. */
  rank?: number | undefined;
  /** The item's value, or the configuration's mean. */
  value?: number | undefined;
  group?: Folds | undefined;
}

/** A page's items, and the job of each of its packs with the number of items that it was sent. */
export interface Content {
  items: Item[];
  packs: (Attempt & { size: number })[];
}

/** What some pages hold, and their entries best first. */
export interface Field extends Content {
  readonly entries: Entry[];
}

/** The items are ranked only if that is asked for, and then once. */
export function fieldOf(pages: Content[], contest: Contest | undefined): Field {
  const items = pages.flatMap((page) => page.items);
  let entries: Entry[] | undefined;
  return {
    items,
    packs: pages.flatMap((page) => page.packs),
    get entries() {
      entries ??= entriesOf(items, contest);
      return entries;
    },
  };
}

/** In the order of `amlherd results`. Without a metric, each item in its turn. */
function entriesOf(items: Item[], contest: Contest | undefined): Entry[] {
  if (!contest) return items.map((item) => ({ number: item.number, items: [item] }));
  const ranking = new Ranking(contest);
  const byNumber: Item[] = [];
  for (const item of items) {
    ranking.add(item);
    byNumber[item.number] = item;
  }
  const ranked = ranking.order().map((number) => byNumber[number] as Item);
  const entries: Entry[] = [];
  for (let at = 0; at < ranked.length; ) {
    const first = ranked[at] as Item;
    const group = ranking.groupOf(first);
    const folds = ranked.slice(at, at + (group?.of ?? 1)) as Entry['items'];
    const rank = folds.every((item) => canWin(standingOf(item, contest))) ? entries.length + 1 : undefined;
    const value = group ? (group.mean ?? undefined) : metricOf(first);
    entries.push({ number: first.number, items: folds, rank, value, group });
    at += folds.length;
  }
  return entries;
}

/** An entry for each fold, in the same order. */
export const splitFolds = (entries: Entry[]): Entry[] =>
  entries
    .flatMap((entry) => entry.items.map((item) => ({ entry, item })))
    .map(({ entry: { rank, group }, item }, at) => ({
      number: item.number,
      items: [item],
      rank: rank && at + 1,
      value: metricOf(item),
      group,
    }));

export const without = (params: Params, names: string[] = []): Params =>
  names.length === 0 ? params : Object.fromEntries(Object.entries(params).filter(([name]) => !names.includes(name)));

/** The values that an entry ran with, less those in which its folds differ. */
export const paramsOf = ({ items }: Entry, contest: Contest | undefined): Params =>
  without(ranWith(items[0]), items.length > 1 ? contest?.metric.mean_over : []);

/** One of the metrics under `also`: the item's value, or the mean of the folds that have one. */
export function alsoOf({ items }: Entry, name: string): number | undefined {
  const values = items.map(({ reading }) => reading?.also?.[name]).filter((value) => typeof value === 'number');
  return values.length > 0 ? sum(values, Number) / values.length : undefined;
}
