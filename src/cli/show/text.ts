// Text for terminals: colour, width and layout.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: control characters are the subject here
import { createRequire } from 'node:module';
import type * as Unicode from './unicode.ts';

const STYLES = { bold: [1, 22], dim: [2, 22], red: [31, 39], green: [32, 39], yellow: [33, 39], cyan: [36, 39] };
export type Style = keyof typeof STYLES;

const COLOR = /\x1b\[\d+m/g;
const COLOR_OR_CHARACTER = /\x1b\[\d+m|./gsu;
/** Text in which each character takes one cell: ASCII, and the signs that amlherd itself draws with. */
const PLAIN = /^[ -~±·×…→\u2500-\u259f]*$/;

let loaded: typeof Unicode | undefined;

/** Loading these takes about as long as the rest of `status`, so plain text does without them. */
function unicode(): typeof Unicode {
  loaded ??= createRequire(import.meta.url)('#unicode') as typeof Unicode;
  return loaded;
}

/** Colours a text. `output.ts` takes the colour out again for a stream that does not want it. */
export function paint(style: Style, text: string): string {
  const [on, off] = STYLES[style];
  return text && `\x1b[${on}m${text}\x1b[${off}m`;
}

export const uncolored = (text: string): string => text.replace(COLOR, '');

/** A text's width, in a terminal's cells. */
export function lengthOf(text: string): number {
  const plain = uncolored(text);
  return PLAIN.test(plain) ? plain.length : unicode().stringWidth(plain);
}

export function fit(text: string, width: number): string {
  if (width === Infinity || lengthOf(text) <= width) return text;
  if (!PLAIN.test(uncolored(text))) return cutUnicode(text, width);
  let used = 0;
  // The colour codes past the cut are kept, since some of them switch a colour off.
  return text.replace(COLOR_OR_CHARACTER, (token) => {
    if (token.startsWith('\x1b')) return token;
    used++;
    return used < width ? token : used === width ? '…' : '';
  });
}

function cutUnicode(text: string, width: number): string {
  const cutAt = (cells: number): string => `${unicode().sliceAnsi(text, 0, cells)}…`;
  // `sliceAnsi` keeps a wide character that lies across the cut.
  for (let cells = width - 1; cells > 0; cells--) if (lengthOf(cutAt(cells)) <= width) return cutAt(cells);
  return width > 0 ? '…' : '';
}

/**
 * Breaks prose between words. It is not for commands, which must stay whole to be pasted. Unlike `wrap-ansi`, it leaves
 * the characters of a quoted file name as they are, and costs nothing to load.
 */
export function wrap(text: string, width: number): string[] {
  if (lengthOf(text) <= width) return [text];
  const lines: string[] = [];
  for (const word of text.split(' ')) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && lengthOf(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

/** The width of each column but the last, which takes what it needs. */
export function columnWidths(rows: string[][]): number[] {
  const widest = (column: number): number => Math.max(...rows.map((row) => lengthOf(row[column] ?? '')));
  return (rows[0] ?? []).slice(0, -1).map((_, column) => widest(column));
}

export function table(rows: string[][], widths = columnWidths(rows)): string[] {
  const pad = (cell: string, column: number): string =>
    cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - lengthOf(cell)));
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}

export const indent = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

/** Blocks of lines, with an empty line between those that have any. */
export function paragraphs(...blocks: string[][]): string[] {
  return blocks.filter((lines) => lines.length > 0).flatMap((lines, at) => (at > 0 ? ['', ...lines] : lines));
}

/** A count with commas between its thousands. `toLocaleString` would cost `status` a noticeable part of its start. */
export const figure = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const plural = (count: number, noun: string): string => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;

export function bytesToWords(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/** A time of day, in the user's time zone. */
export const timeOfDay = (time: string | number): string => new Date(time).toTimeString().slice(0, 8);
