/**
 * A stored batch has holes: a schedule's dates, and a trigger's rows. It is checked with stand-ins in their place, so no
 * check need know of them, and a date can be in any field. The dates' stand-ins are then turned back into placeholders.
 */

import type { Tree } from '../../core/base/json.ts';
import { mapTexts } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import { DAY, iso } from '../../core/base/time.ts';
import { SAMPLE_ROWS } from '../../core/schedules/blobs.ts';
import { DATE, type Dates, placeDates, withRows } from '../../core/schedules/placing.ts';
import { type Path, problemAt, quote, wrong } from '../document/places.ts';
import { nearest } from '../document/suggest.ts';

export interface Holes {
  dates?: boolean;
  rows?: boolean;
}

const PLACEHOLDER = /(\$?\{\{|\$\{)\s{0,9}(\w{1,20})(?:\.([\w.-]{0,40}))?[^{}]{0,40}\}\}?/g;
const NAMES = ['date', 'time'];

/** Changes what was written. Gives the function that takes the dates out of the settled batch again. */
export function fillHoles(written: Tree, holes: Holes = {}): <T>(settled: T) => T {
  const dates = holes.dates ? unusedDates(JSON.stringify(written)) : undefined;
  changeTexts(written, [], (text, path) => {
    const placed = dates ? placeDates(text, dates) : text;
    // Rows are data, and a description may speak of anything.
    const isFree = path.at(-1) === 'lines' || path.at(-1) === 'description';
    const mistake = isFree ? undefined : strayDate(placed, Boolean(dates));
    if (mistake) throw problemAt(written, wrong([...path], ...mistake, 'unknown_placeholder'));
    return placed;
  });
  if (holes.rows) withRows(written, SAMPLE_ROWS);
  const restore = (text: string): string =>
    dates ? text.replaceAll(dates.time, '${{schedule.time}}').replaceAll(dates.date, '${{schedule.date}}') : text;
  return (settled) => (dates ? mapTexts(settled, restore) : settled);
}

/** Whoever stores a template does not say what will start it. It is taken to be for a trigger if only that makes sense. */
export async function asTemplate<T>(read: (holes: Holes) => Promise<T>): Promise<T> {
  try {
    return await read({ dates: true });
  } catch (error) {
    if (!(error instanceof Problem) || error.kind !== 'invalid') throw error;
    return read({ dates: true, rows: true }).catch(() => Promise.reject(error));
  }
}

/** The time is on another day than the date, so that neither is part of the other. */
function unusedDates(text: string): Dates {
  for (let at = Date.UTC(2345, 0, 1); ; at += 2 * DAY) {
    const dates = { date: iso(at).slice(0, 10), time: iso(at + DAY) };
    if (!text.includes(dates.date) && !text.includes(dates.time)) return dates;
  }
}

/** Anything that would reach a job as text, although it was meant as a date. */
function strayDate(text: string, isScheduled: boolean): [message: string, remedy: string] | undefined {
  for (const [placeholder, opening, scope = '', name = ''] of text.matchAll(PLACEHOLDER)) {
    const isMeant = scope.toLowerCase() === 'schedule' || (NAMES.includes(name) && nearest(scope, ['schedule']));
    if (!isMeant || (opening !== '${{' && !isScheduled)) continue;
    if (placeholder.replace(DATE, '') === '') {
      const remedy = 'Start it with `amlherd schedule run NAME --at DATE`, or write a date in its place.';
      return [`Only a batch that a schedule starts has ${placeholder}.`, remedy];
    }
    const likely = `schedule.${nearest(name, NAMES) ?? 'date'}`;
    return [`${quote(placeholder)} names nothing.`, `Did you mean \${{${likely}}}? A schedule has a date and a time.`];
  }
  return undefined;
}

/** In place, since the places of a document's parts are known by their identity. Only a text with a brace is offered. */
function changeTexts(node: object, path: PropertyKey[], change: (text: string, path: Path) => string): void {
  for (const [key, value] of Object.entries(node)) {
    path.push(Array.isArray(node) ? Number(key) : key);
    if (typeof value === 'object' && value !== null) changeTexts(value, path, change);
    else if (typeof value === 'string' && value.includes('{')) Reflect.set(node, key, change(value, path));
    path.pop();
  }
}
