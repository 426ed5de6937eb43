// Numbers and times, for people to read.

import { own } from '../core/base/objects.ts';
import type { Params } from '../core/base/params.ts';
import { msToWords } from '../core/base/time.ts';

export const figure = (count: number): string => count.toLocaleString('en');

export const plural = (count: number, noun: string): string => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;

export function decimal(value: number, digits = 5): string {
  const isWhole = Number.isInteger(value) || Math.abs(value) >= 10 ** digits;
  if (isWhole && Math.abs(value) < 1e9) return String(Math.round(value));
  const rounded = Number(value.toPrecision(digits));
  return Math.abs(value) < 1e-3 || Math.abs(value) >= 1e9 ? rounded.toExponential() : String(rounded);
}

export const lasting = (ms: number): string => (ms < 9950 ? `${Number((ms / 1000).toFixed(1))}s` : msToWords(ms));

/** A date and time, in the user's time zone. */
export const moment = (time: string | number): string =>
  new Date(time).toLocaleString(undefined, { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' });

export const paramsLine = (params: Params): string =>
  Object.entries(params)
    .map(([name, value]) => `${name}=${value}`)
    .join('  ');

/** A parameter's value, shown as `64→32` where a retry rule changed it. */
export const valueLine = (name: string, written: Params | undefined, ran: Params): string =>
  [...new Set([own(written, name), own(ran, name)])].filter((value) => value !== undefined).join('→');

export const causeInWords = (cause: string): string => cause.replaceAll('_', ' ');

/** A count in words, which says so when a chart or list shows only some of the whole. */
export const someOf = (shown: number, of: number, noun: string): string =>
  shown < of ? `${figure(shown)} of ${plural(of, noun)}` : plural(of, noun);
