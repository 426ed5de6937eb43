// Numbers and times, for people to read.

import { own } from '../core/base/objects.ts';
import type { Params } from '../core/base/params.ts';
import type { Site } from '../core/base/site.ts';
import { msToWords } from '../core/base/time.ts';
import type { Summary } from '../core/views/types.ts';

export const figure = (count: number): string => count.toLocaleString('en');

export const plural = (count: number, noun: string): string => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;

export function decimal(value: number, digits = 5): string {
  const isWhole = Number.isInteger(value) || Math.abs(value) >= 10 ** digits;
  if (isWhole && Math.abs(value) < 1e9) return String(Math.round(value));
  const rounded = Number(value.toPrecision(digits));
  return Math.abs(value) < 1e-3 || Math.abs(value) >= 1e9 ? rounded.toExponential() : String(rounded);
}

/** Writes numbers with as many digits as it takes to tell these apart. */
export function decimalAmong(values: (number | null | undefined)[], fewest = 5): (value: number) => string {
  const distinct = [...new Set(values)].filter((value) => typeof value === 'number');
  let digits = fewest;
  while (digits < 15 && new Set(distinct.map((value) => decimal(value, digits))).size < distinct.length) digits++;
  return (value) => decimal(value, digits);
}

export const roughly = (value: number): string =>
  value.toLocaleString('en', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export const lasting = (ms: number): string => (ms < 9950 ? `${Number((ms / 1000).toFixed(1))}s` : msToWords(ms));

const DATE = { year: 'numeric', month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' } as const;

/** A date and time, in the user's time zone. */
export const moment = (time: string | number): string => new Date(time).toLocaleString(undefined, DATE);

/** The same, to the second. */
export const instant = (time: number): string =>
  new Date(time).toLocaleString(undefined, { ...DATE, second: '2-digit' });

/** It has been told to end, and waits for its live jobs to be canceled. */
export const isCanceling = ({ reason, endedAt }: Summary): boolean => reason !== undefined && !endedAt;

/** A batch that nothing moves on is not running, whatever its record says. */
export function stateOf(summary: Summary, isAbandoned: boolean): string {
  if (isAbandoned && summary.state === 'running') return 'interrupted';
  return isCanceling(summary) ? 'canceling' : summary.state;
}

/** How long a batch has taken until `end`. After a retry, the time that it lay finished does not count. */
export const took = ({ createdAt, retriedAt }: Summary, end: number): string =>
  lasting(Math.max(0, end - Date.parse(retriedAt ?? createdAt)));

/** A parameter's value, shown as `64→32` where a retry rule changed it. */
export const valueLine = (name: string, written: Params | undefined, ran: Params): string =>
  [...new Set([own(written, name), own(ran, name)])].filter((value) => value !== undefined).join('→');

/** A workspace as `targets` names it, less any subscription. With no site, it is the batch's own. */
export const workspaceInWords = (site: Site | undefined, { workspace }: Summary): string =>
  site ? site.split('/').slice(-2).join('/') : workspace.name;

export const causeInWords = (cause: string): string => cause.replaceAll('_', ' ');

/** A count in words, which says so when a chart or list shows only some of the whole. */
export const someOf = (shown: number, of: number, noun: string): string =>
  shown < of ? `${figure(shown)} of ${plural(of, noun)}` : plural(of, noun);
