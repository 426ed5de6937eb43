// What a stored batch is given only when it starts: a schedule's dates, and a trigger's rows.

import { isTree } from '../base/json.ts';
import { mapValues } from '../base/objects.ts';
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

/** A copy of any JSON value, with each of its texts changed. */
export function mapTexts<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((each) => mapTexts(each, change)) as T;
  return isTree(value) ? (mapValues(value, (each) => mapTexts(each, change)) as T) : value;
}

/**
 * Puts a trigger's rows in a batch, as it was written or settled, in place of any that it has. With none, takes them out.
 * In a batch with stages they are the first stage's.
 */
export function withRows<T extends { rows?: unknown; stages?: unknown }>(batch: T, rows: Rows | undefined): T {
  const [first] = isTree(batch.stages) ? Object.values(batch.stages) : [];
  const taker = isTree(first) ? first : batch;
  if (rows) taker.rows = { ...rows };
  else delete taker.rows;
  return batch;
}
