// What a job's metrics came to. Metrics are read after the attempt has ended, so waiting for a late value holds no
// slot.

import { durationToMs, MINUTE, SECOND } from '../base/time.ts';
import type { Measure, Metric } from '../batch/metric.ts';
import type { Attempt, Item, Live } from '../state/item.ts';
import type { Value } from '../state/measures.ts';

/** By default a job's metrics are waited for as long as the job itself took, within these bounds. */
const WAIT_MS = { least: 15 * SECOND, most: 2 * MINUTE };

/** A source that does not answer is given this many waits. */
const WAITS_IN_OUTAGE = 10;

/** What a source holds of one measure. Text among `values` is a match that is no number. */
export type Series =
  | { kind: 'values'; values: (number | string)[]; isWhole?: boolean }
  | { kind: 'none'; reason: string; isWhole?: boolean; isTooMuchWork?: true }
  | { kind: 'unreadable'; reason: string; isDenied: boolean };

export const measuresOf = (metric: Metric): Measure[] => [metric, ...(metric.also ?? [])];

/**
 * The attempt whose metrics count for an item. A program that crashed has no result. A program that we cut short,
 * because it was behind or hung, keeps what it logged.
 */
function measuredAttempt({ attempts, state, stopAs }: Item): Attempt | undefined {
  return attempts.findLast(({ end, cancel, startedAt, params }) => {
    // It ran with values that the item no longer has.
    if (params) return false;
    if (end && !end.failure) return true;
    const isOver = end !== undefined || state !== 'active';
    return isOver && startedAt !== undefined && (cancel?.why === 'stuck' || (cancel && stopAs === 'stopped'));
  });
}

/** The items whose reading is not final, each with the attempt to read. */
export function unread(items: Item[]): Live[] {
  return items.flatMap((item) => {
    const attempt = measuredAttempt(item);
    return attempt && (item.reading?.job !== attempt.job || item.reading.provisional) ? [{ item, attempt }] : [];
  });
}

export function metricOf({ reading }: Item): number | undefined {
  return typeof reading?.value === 'number' ? reading.value : undefined;
}

const tookMs = ({ end, recordedAt }: Attempt): number => (end?.at ?? Number.POSITIVE_INFINITY) - recordedAt;

function waitMs({ wait }: Metric, attempt: Attempt): number {
  return wait ? durationToMs(wait) : Math.min(WAIT_MS.most, Math.max(WAIT_MS.least, tookMs(attempt)));
}

/** How long a job's values must stay unchanged before they count as final. */
function settleMs({ wait }: Metric, attempt: Attempt): number {
  return Math.min(WAIT_MS.most, wait ? durationToMs(wait) : tookMs(attempt)) / 4;
}

/**
 * Whether to read an item's metrics now. A complete set of values is left alone until it has had time to change, and
 * missing values are sought ever more rarely.
 */
export function isReadDue({ item: { reading }, attempt }: Live, metric: Metric, now: number): boolean {
  if (reading?.job !== attempt.job || !reading.provisional) return true;
  const hasAll = [reading.value, ...Object.values(reading.also ?? {})].every((value) => typeof value === 'number');
  const { since, changedAt, readAt } = reading.provisional;
  const pauseMs = Math.min((readAt - since) / 2, waitMs(metric, attempt) / 4);
  return now - readAt >= pauseMs && (!hasAll || now - changedAt >= settleMs(metric, attempt));
}

/**
 * Takes one read of the metrics into the item. `found` has a series for each of the metric's measures. With `isLast`,
 * nothing more is waited for.
 */
export function applyRead(
  { item, attempt }: Live,
  found: Series[],
  metric: Metric,
  now: number,
  isLast: boolean,
): void {
  const before = item.reading?.job === attempt.job ? item.reading : undefined;
  const old = before ? [before.value, ...(metric.also ?? []).map(({ name }) => before.also?.[name])] : [];
  const values = measuresOf(metric).map((measure, at): [string, Value] => {
    const value = reduce(found[at] ?? { kind: 'values', values: [] }, measure);
    // A failed read takes away nothing that an earlier one found.
    return [measure.name, found[at]?.kind === 'unreadable' ? (old[at] ?? value) : value];
  });
  const { since = now, changedAt: changedBefore = now } = before?.provisional ?? {};
  const changedAt = values.every(([, value], at) => value === old[at]) ? changedBefore : now;

  const hasSettled = now - changedAt >= settleMs(metric, attempt);
  const isSure = (series: Series): boolean =>
    series.kind !== 'unreadable' && (series.isWhole || (series.kind === 'values' && hasSettled));
  const waits = found.some(({ kind }) => kind === 'unreadable') ? WAITS_IN_OUTAGE : 1;
  const isFinal = isLast || found.every(isSure) || now - since >= waits * waitMs(metric, attempt);
  const refused = found.find(
    (series, at) => series.kind === 'unreadable' && (isFinal || series.isDenied) && typeof values[at]?.[1] !== 'number',
  );
  item.reading = {
    job: attempt.job,
    value: values[0]?.[1] ?? '',
    also: metric.also && Object.fromEntries(values.slice(1)),
    refusal: refused?.kind === 'unreadable' ? refused.reason : undefined,
    provisional: isFinal ? undefined : { since, changedAt, readAt: now },
  };
}

function reduce(series: Series, { name, take = 'last' }: Measure): Value {
  if (series.kind !== 'values') return series.reason;
  const all = take === 'last' ? series.values.slice(-1) : series.values;
  const text = all.find((value) => typeof value === 'string');
  if (text !== undefined) return `The regex for ${name} found ${JSON.stringify(text)}, which is no number.`;

  // The best value of a run that later diverged still stands. Its mean does not.
  const numbers = (all as number[]).filter((value) => take === 'mean' || all.length === 1 || Number.isFinite(value));
  const fold = { last: Math.min, min: Math.min, max: Math.max, mean: (a: number, b: number) => a + b }[take];
  const folded = numbers.length > 0 ? numbers.reduce((a, b) => fold(a, b)) : Number.NaN;
  const value = take === 'mean' ? Number((folded / numbers.length).toPrecision(15)) : folded;
  return Number.isFinite(value) ? value : `${name} is ${value}.`;
}
