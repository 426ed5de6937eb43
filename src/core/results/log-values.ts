import { RE2JS } from 're2js';
import { redact } from '../base/redact.ts';

const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/** Every match of a regex in a text, in linear time: its group if it has one, as a number if it is one. */
export function valuesIn(text: string, regex: string): (number | string)[] {
  const pattern = RE2JS.compile(regex, RE2JS.MULTILINE);
  // A progress bar ends its lines with a carriage return alone.
  const matcher = pattern.matcher(text.replace(/\r\n?/g, '\n'));
  const values: (number | string)[] = [];
  while (matcher.find()) {
    const match = matcher.group(pattern.groupCount())?.trim();
    if (match) values.push(toNumber(match) ?? redact(match).slice(0, 40));
  }
  return values;
}

/** As Python, C and JavaScript print them. */
export function toNumber(text: string): number | undefined {
  if (NUMBER.test(text)) return Number(text);
  if (/^[-+]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^[-+]?nan$/i.test(text) ? Number.NaN : undefined;
}
