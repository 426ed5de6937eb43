// A scale places values from 0 to 1 along an axis, and chooses its ticks.
import { DAY, HOUR, MINUTE, msToWords, SECOND } from '../../core/base/time.ts';
import { abridger } from '../../core/views/overview/abridge.ts';
import { decimal, decimalAmong } from '../words.ts';

export interface Tick {
  share: number;
  label: string;
}

export interface Scale<T = number> {
  shareOf(value: T): number;
  /** Chooses about `count` ticks. A text is cut to `room` characters, or by default to what a row of them allows. */
  ticks(count: number, room?: number): Tick[];
}

const multiples = (step: number, from: number, to: number): number[] => {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.min(50, Math.floor(to / step) - first + 1) }, (_, at) => (first + at) * step);
};

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return ([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power;
}

export function linear(from: number, to: number, label = tickLabel, stepFor = roundStep): Scale {
  const shareOf = (value: number): number => (value - from) / (to - from);
  const ticks = (count: number): Tick[] => {
    const values = multiples(stepFor((to - from) / count), from, to);
    const labelOf = new Set(values.map(label)).size < values.length ? decimalAmong(values) : label;
    return values.map((value) => ({ share: shareOf(value), label: labelOf(value) }));
  };
  return { shareOf, ticks };
}

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 5 });
const tickLabel = (value: number): string =>
  Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 ? compact.format(value) : decimal(value, 8);
const wholeStep = (least: number): number => roundStep(Math.max(1, least));

export const counting = (most: number): Scale => linear(0, Math.max(1, most), tickLabel, wholeStep);

const TIME_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((amount) => [amount * SECOND, amount * MINUTE]),
  ...[1, 2, 3, 6, 12].map((amount) => amount * HOUR),
].sort((a, b) => a - b);

export function elapsed(lengthMs: number): Scale {
  const stepFor = (least: number): number => TIME_STEPS.find((step) => step >= least) ?? wholeStep(least / DAY) * DAY;
  return linear(0, lengthMs, msToWords, stepFor);
}

/**
 * A scale that holds the values with a margin. It is logarithmic where the values crowd at the low end of more than a
 * power of ten or so.
 */
export function fitting(values: number[]): Scale & { isLog: boolean } {
  const distinct = [...new Set(values)].sort((a, b) => a - b);
  const [least = 0, middle = 0, most = 0] = [distinct[0], distinct[(distinct.length - 1) >> 1], distinct.at(-1)];
  const isLog = least > 0 && most >= 30 * least && middle < most / 4;
  const [from, to] = isLog ? [Math.log10(least), Math.log10(most)] : [least, most];
  const margin = (to - from || Math.abs(to) || 1) * 0.07;
  if (!isLog) {
    const stepFor = distinct.every(Number.isInteger) ? wholeStep : roundStep;
    return { ...linear(from - margin, to + margin, tickLabel, stepFor), isLog };
  }
  const { shareOf, ticks } = linear(from - margin, to + margin, (power) => tickLabel(Number(`1e${power}`)), wholeStep);
  return { shareOf: (value) => shareOf(Math.log10(value)), ticks, isLog };
}

const FEW = 6;

/**
 * A scale for a parameter's values. Many numbers are placed by their size. A few numbers, as in a matrix, and any other
 * values stand side by side.
 */
export function forTexts(texts: string[]): Scale<string> & { isLog: boolean } {
  const names = [...new Set(texts)];
  if (!names.every((text) => text.trim() && Number.isFinite(Number(text)))) {
    return sideBySide(names.sort(new Intl.Collator('en', { numeric: true }).compare), String);
  }
  names.sort((a, b) => Number(a) - Number(b));
  const written = decimalAmong(names.slice(0, FEW).map(Number), 3);
  if (names.length <= FEW) return sideBySide(names, (name) => (name.length > 7 ? written(Number(name)) : name));
  const scale = fitting(names.map(Number));
  return { ...scale, shareOf: (text) => scale.shareOf(Number(text)) };
}

export const CHARACTERS_PER_TICK = 8;

function sideBySide(names: string[], labelOf: (name: string) => string): Scale<string> & { isLog: false } {
  const shareOf = (text: string): number => (names.indexOf(text) + 0.5) / names.length;
  const ticks = (count: number, room?: number): Tick[] => {
    const shown = names.filter((_, at) => at % Math.ceil(names.length / (count + 1)) === 0);
    const each = Math.floor((count * CHARACTERS_PER_TICK) / shown.length) - 1;
    const fit = abridger(names.map(labelOf), room ?? Math.max(CHARACTERS_PER_TICK, each));
    return shown.map((name) => ({ share: shareOf(name), label: fit(labelOf(name)) }));
  };
  return { shareOf, ticks, isLog: false };
}
