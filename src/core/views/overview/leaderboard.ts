// A batch's items as a table that can be sorted by any column, a stretch at a time.

import { own } from '../../base/objects.ts';
import type { Params } from '../../base/params.ts';
import { canWin, Ranking, standingOf } from '../../results/ranking.ts';
import { metricOf } from '../../results/reading.ts';
import type { Head } from '../../state/head.ts';
import { ITEM_STATES, type Item, type ItemState, ranWith } from '../../state/item.ts';
import type { GroupView } from '../types.ts';
import { spanOf } from './spans.ts';

export const COLUMNS = ['rank', 'item', 'state', 'metric', 'attempts', 'time', 'jobLabel'] as const;
export type Column = (typeof COLUMNS)[number] | `params.${string}`;

export interface LeaderboardQuery {
  /** The column to sort by. The default is `rank`, which is the order of `amlherd results`. */
  sort?: Column | undefined;
  descending?: boolean | undefined;
  state?: ItemState | undefined;
  offset?: number | undefined;
  limit?: number | undefined;
}

export interface Row {
  item: number;
  /**
   * The item's place, counted from 1. Only a succeeded item with a value has one, and with `mean_over` only in a
   * complete group.
   */
  rank?: number | undefined;
  jobLabel?: string | undefined;
  state: ItemState;
  metric?: number | undefined;
  group?: GroupView | undefined;
  /** The parameters that the item's last attempt ran with. */
  params: Params;
  /** The parameters as they were written, if a retry rule has changed any. */
  written?: Params | undefined;
  attempts: number;
  /** How long the item's last attempt ran, in milliseconds. */
  time?: number | undefined;
}

export interface Leaderboard {
  /** How many items are in the state that was asked for. */
  count: number;
  rows: Row[];
}

/** Sorts a batch's items, and gives the stretch that was asked for. `items` must hold every item, in order. */
export function leaderboardOf(
  items: Item[],
  { steering: contest, jobLabels }: Pick<Head, 'steering' | 'jobLabels'>,
  { sort = 'rank', descending = false, state, offset = 0, limit = 25 }: LeaderboardQuery,
  now: number,
): Leaderboard {
  const ranking = contest && new Ranking(contest);
  for (const item of items) ranking?.add(item);
  const ranked = ranking?.order().map((number) => items[number] as Item) ?? items;
  const canRank = (item: Item): boolean => {
    const group = ranking?.groupOf(item);
    return contest !== undefined && canWin(standingOf(item, contest)) && group?.count === group?.of;
  };
  const rows = ranked
    .map((item, place) => rowOf(item, canRank(item) ? place + 1 : undefined, jobLabels?.[item.template], now))
    .filter((row) => !state || row.state === state);
  const sorted = sort === 'rank' && !descending ? rows : sortRows(rows, sort, descending);
  const withGroup = (row: Row): Row => ({ ...row, group: ranking?.groupOf(items[row.item] as Item) });
  return { count: rows.length, rows: sorted.slice(offset, offset + limit).map(withGroup) };
}

function rowOf(item: Item, rank: number | undefined, jobLabel: string | undefined, now: number): Row {
  const { number, state, attempts } = item;
  const last = attempts.at(-1);
  const span = last?.startedAt === undefined ? undefined : spanOf(last, now);
  const time = span && span.endedAt - span.startedAt;
  const [params, written] = [ranWith(item), last?.overrides?.params && item.params];
  return {
    item: number,
    rank,
    jobLabel,
    state,
    metric: metricOf(item),
    params,
    written,
    attempts: attempts.length,
    time,
  };
}

type Key = number | string;

/** Ties stay in the order of rank, and rows with an empty cell come last in either direction. */
function sortRows(rows: Row[], column: Column, descending: boolean): Row[] {
  const keyed: { row: Row; key: Key }[] = [];
  const empty: Row[] = [];
  for (const row of rows) {
    const key = keyOf(row, column);
    if (key === undefined) empty.push(row);
    else keyed.push({ row, key });
  }
  keyed.sort((a, b) => (descending ? compare(b.key, a.key) : compare(a.key, b.key)));
  return keyed.map(({ row }) => row).concat(empty);
}

function keyOf(row: Row, column: Column): Key | undefined {
  switch (column) {
    case 'state':
      return ITEM_STATES.indexOf(row.state);
    case 'rank':
    case 'item':
    case 'metric':
    case 'attempts':
    case 'time':
    case 'jobLabel':
      return row[column];
    default: {
      const text = own(row.params, column.slice('params.'.length)) || undefined;
      return text?.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
    }
  }
}

/** Numbers come before text. */
function compare(a: Key, b: Key): number {
  if (typeof a !== typeof b) return typeof a === 'number' ? -1 : 1;
  return a < b ? -1 : a > b ? 1 : 0;
}
