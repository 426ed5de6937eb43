// A batch's items as a table that can be narrowed, and sorted by any column, a stretch at a time.

import { own, sum } from '../../base/objects.ts';
import type { Params } from '../../base/params.ts';
import { metricOf } from '../../results/reading.ts';
import type { Head } from '../../state/head.ts';
import { ITEM_STATES, type Item, type ItemState, ranWith } from '../../state/item.ts';
import { failureOf } from '../item.ts';
import type { GroupView } from '../types.ts';
import { alsoOf, type Entry, type Field, paramsOf, splitFolds } from './entries.ts';
import { testOf } from './filter.ts';
import { Ladder } from './halving.ts';
import { spanOf } from './spans.ts';

export const COLUMNS = ['rank', 'item', 'state', 'metric', 'attempts', 'time', 'jobLabel'] as const;
export type Column = (typeof COLUMNS)[number] | `params.${string}` | `also.${string}`;

const MOST_FOLDS = 20;

export interface LeaderboardQuery {
  /** With `mean_over`, whether a row is an item, which is the default, or all the folds of a configuration. */
  by?: 'item' | 'configuration' | undefined;
  /** The column to sort by. The default is `rank`, which is the order of `amlherd results`. */
  sort?: Column | undefined;
  descending?: boolean | undefined;
  state?: ItemState | undefined;
  /** Terms that must all hold, one on a line. */
  where?: string | undefined;
  /** The `kind` of one of the overview's failures. */
  failure?: string | undefined;
  offset?: number | undefined;
  limit?: number | undefined;
}

/** A configuration's row has its first item's number and state, its folds' means, and their sums of attempts and time. */
export interface Row {
  item: number;
  /**
   * The row's place, counted from 1. Only a succeeded item with a value has one, and with `mean_over` only in a
   * complete group.
   */
  rank?: number | undefined;
  jobLabel?: string | undefined;
  state: ItemState;
  metric?: number | undefined;
  also?: Record<string, number> | undefined;
  /** For each metric that was looked for and not found, by its name: why. */
  missing: Record<string, string>;
  group?: GroupView | undefined;
  /** A configuration's first few items. */
  folds?: Pick<Row, 'item' | 'state' | 'metric'>[] | undefined;
  /** The parameters that the item's last attempt ran with. */
  params: Params;
  /** The parameters as they were written, if a retry rule has changed any. */
  written?: Params | undefined;
  attempts: number;
  /** How long the item's last attempt ran, in milliseconds. */
  time?: number | undefined;
  /** Why it failed, was stopped or was dropped by halving, or whose job it reused. */
  note?: string | undefined;
}

export interface Leaderboard {
  /** How many rows fit what was asked for. */
  count: number;
  rows: Row[];
  /** The names of the batch's parameters, and of its metrics under `also`. */
  params: string[];
  also: string[];
}

type Setting = Pick<Head, 'steering' | 'jobLabels'>;

/** Sorts a batch's items, and gives the stretch that was asked for. The field must hold every item. */
export function leaderboardOf(
  { items, entries: ranked }: Field,
  head: Setting,
  query: LeaderboardQuery,
  now: number,
): Leaderboard {
  const { by, sort = 'rank', descending = false, state, where = '', failure, offset = 0, limit = 25 } = query;
  const { steering, jobLabels } = head;
  const params = new Set<string>();
  for (const item of items) for (const name in item.params) params.add(name);
  const names = { params: [...params], also: steering?.metric.also?.map(({ name }) => name) ?? [] };
  const terms = where.split('\n').flatMap((term) => term.trim() || []);
  const tests = terms.map((term) => testOf(term, { steering, jobLabels, params: names.params }));
  if (state) tests.push((entry) => entry.items.some((item) => item.state === state));
  if (failure) tests.push((entry) => entry.items.some((item) => failureOf(item)?.kind === failure));

  const isSplit = by !== 'configuration' && steering?.metric.mean_over?.length;
  const fitting = (isSplit ? splitFolds(ranked) : ranked).filter((entry) => tests.every((test) => test(entry)));
  const sorted = sort === 'rank' && !descending ? fitting : sortBy(fitting, keyFor(sort, head, now), descending);
  const ladder = steering?.resource === undefined ? undefined : new Ladder(ranked, steering.resource, steering);
  const whole = (entry: Entry): Entry => (isSplit && ranked.find(({ group }) => group === entry.group)) || entry;
  const rows = sorted.slice(offset, offset + limit).map((entry) => ({
    ...rowOf(entry, head, now),
    note: [noteOn(entry.items), ladder?.whyDropped(whole(entry))].join(' ').trim() || undefined,
  }));
  return { count: fitting.length, rows, ...names };
}

function rowOf(entry: Entry, { steering, jobLabels }: Setting, now: number): Row {
  const { number, items, rank, value, group } = entry;
  const [{ state, template, attempts, params }] = items;
  const also = steering?.metric.also?.flatMap(({ name }) => {
    const mean = alsoOf(entry, name);
    return mean === undefined ? [] : [[name, mean] as const];
  });
  const readings = items.flatMap(({ reading }) =>
    reading && steering ? Object.entries({ ...reading.also, [steering.metric.name]: reading.value }) : [],
  );
  const brief = (item: Item) => ({ item: item.number, state: item.state, metric: metricOf(item) });
  return {
    item: number,
    rank,
    jobLabel: jobLabels?.[template],
    state,
    metric: value,
    also: also && Object.fromEntries(also),
    missing: Object.fromEntries(readings.filter((each): each is [string, string] => typeof each[1] === 'string')),
    group,
    folds: items.length === group?.of ? items.slice(0, MOST_FOLDS).map(brief) : undefined,
    params: paramsOf(entry, steering),
    written: attempts.at(-1)?.overrides?.params && params,
    attempts: attemptsOf(entry),
    time: timeOf(entry, now),
  };
}

function noteOn(items: Item[]): string | undefined {
  const failure = items.map(failureOf).find(Boolean);
  const reusedFrom = items.map(({ attempts }) => attempts.at(-1)?.reusedFrom).find(Boolean);
  if (failure) return failure.message;
  if (items.some(({ state, attempts }) => state === 'stopped' && attempts.length > 0)) return 'Stopped: it was behind.';
  return reusedFrom && `Reused from ${reusedFrom}.`;
}

const attemptsOf = ({ items }: Entry): number => sum(items, ({ attempts }) => attempts.length);

function timeOf({ items }: Entry, now: number): number | undefined {
  const spans = items.flatMap(({ attempts }) => {
    const last = attempts.at(-1);
    return last?.startedAt === undefined ? [] : spanOf(last, now);
  });
  return spans.length > 0 ? sum(spans, ({ startedAt, endedAt }) => endedAt - startedAt) : undefined;
}

type Key = number | string;

function keyFor(column: Column, { jobLabels }: Setting, now: number): (entry: Entry) => Key | undefined {
  const name = column.slice(column.indexOf('.') + 1);
  const keys: Record<(typeof COLUMNS)[number], (entry: Entry) => Key | undefined> = {
    rank: ({ rank }) => rank,
    item: ({ number }) => number,
    state: ({ items }) => ITEM_STATES.indexOf(items[0].state),
    metric: ({ value }) => value,
    attempts: attemptsOf,
    time: (entry) => timeOf(entry, now),
    jobLabel: ({ items }) => jobLabels?.[items[0].template],
  };
  if (column.startsWith('also.')) return (entry) => alsoOf(entry, name);
  const ofParam = ({ items }: Entry): Key | undefined => {
    const text = own(ranWith(items[0]), name) || undefined;
    return text?.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
  };
  return own(keys, column) ?? ofParam;
}

/** Ties stay in the order of rank, and rows with an empty cell come last in either direction. */
function sortBy(entries: Entry[], keyOf: (entry: Entry) => Key | undefined, descending: boolean): Entry[] {
  const byKey = new Map<Key | undefined, Entry[]>();
  for (const entry of entries) {
    const key = keyOf(entry);
    if (!byKey.get(key)?.push(entry)) byKey.set(key, [entry]);
  }
  // Text sorts as in a dictionary, with `run-9` before `run-10`, and after all numbers.
  const { compare } = new Intl.Collator('en', { numeric: true });
  const keys = [...byKey.keys()];
  const numbers = Float64Array.from(keys.filter((key) => typeof key === 'number')).sort();
  const rising = [...numbers, ...keys.filter((key) => typeof key === 'string').sort(compare)];
  return [...(descending ? rising.reverse() : rising), undefined].flatMap((key) => byKey.get(key) ?? []);
}
