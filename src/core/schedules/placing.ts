// What a stored batch is given only when it starts: a schedule's dates, and a trigger's rows.

import { isTree } from '../base/json.ts';
import type { Rows } from '../space/space.ts';

export interface Dates {
  date: string;
  time: string;
}

export interface Given {
  dates?: Dates | undefined;
  rows?: Rows | undefined;
}

export const DATE = /\$\{\{\s*schedule\.(date|time)\s*\}\}/g;

export const placeDates = (text: string, dates: Dates): string =>
  text.replace(DATE, (_, name: keyof Dates) => dates[name]);

export const hasDates = (batch: object): boolean => JSON.stringify(batch).search(DATE) >= 0;

interface Taker {
  rows?: unknown;
  stages?: unknown;
}

/** The part of a batch, as it was written or settled, that a trigger's rows are for: itself, or its first stage. */
export function takerOfRows(batch: Taker): Taker {
  const [first] = isTree(batch.stages) ? Object.values(batch.stages) : [];
  return isTree(first) ? first : batch;
}

/** Puts a trigger's rows in a batch, in place of any that it has. With none, takes them out. */
export function withRows<T extends Taker>(batch: T, rows: Rows | undefined): T {
  if (rows) takerOfRows(batch).rows = { ...rows };
  else delete takerOfRows(batch).rows;
  return batch;
}
