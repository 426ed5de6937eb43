import { DECIMAL } from '../base/numbers.ts';
import { redact } from '../base/redact.ts';
import { allMatches } from './all-matches.ts';

/** Every match of a regex in a text: its group if it has one, as a number if it is one. Undefined if that is too much work. */
export function* valuesIn(text: string, regex: string): Generator<void, (number | string)[] | undefined> {
  const values: (number | string)[] = [];
  // A progress bar ends its lines with a carriage return alone.
  const isFinished = yield* allMatches(text.replace(/\r\n?/g, '\n'), regex, (found) => {
    const match = found.trim();
    if (match) values.push(toNumber(match) ?? redact(match).slice(0, 40));
  });
  return isFinished ? values : undefined;
}

/** Reads a number as Python, C and JavaScript print one. */
export function toNumber(text: string): number | undefined {
  if (DECIMAL.test(text)) return Number(text);
  if (/^[-+]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^[-+]?nan$/i.test(text) ? Number.NaN : undefined;
}
