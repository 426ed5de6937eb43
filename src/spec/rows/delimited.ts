// CSV and its kin, as spreadsheets save them and people type them. What could be read in two ways is refused,
// and a guess about a table that is valid as it stands is reported as a doubt.

import { Readable } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { DECIMAL } from '../../core/base/numbers.ts';
import { quote } from '../document/places.ts';
import { findHeader, type Header, isBlank, isComment, SEPARATORS } from './header.ts';
import { LINE_END, lineAt, type Text } from './pieces.ts';
import { type AddRow, badRows, type Doubt, type Table } from './table.ts';

export interface DelimitedOptions {
  separator?: string | undefined;
  /** From 1. */
  header_line?: number | undefined;
  /** With `comma`, `0,5` becomes `0.5`. With `point`, it stays. */
  decimal?: 'comma' | 'point' | undefined;
}

const DECIMAL_COMMA = /^[-+]?(\d+|\d{1,3}([.\s]\d{3})+),\d+(e[-+]?\d+)?$/i;
const THOUSANDS_POINTS = /^[-+]?[1-9]\d{0,2}(\.\d{3})+$/;
const LINE_ENDS = ['\r\n', '\n', '\r'];

/** How many rows show whether the first is one of units. */
const FIRST_ROWS = 20;

/** The cells of a row, or of a line that is none, with the line on which they start. */
interface Cells {
  cells: string[];
  line: number;
}

/** `isUsed` says whether the batch refers to a column of that name, which tells a header from a title. */
export async function readDelimited(
  source: Text,
  file: string,
  options: DelimitedOptions,
  isUsed: (name: string) => boolean,
  add: AddRow,
): Promise<Table> {
  const lines = await firstLines(source, options.header_line ?? 100);
  // Excel's way to name the separator.
  const declared = /^"?sep=(.)/i.exec(lines[0] ?? '')?.[1];
  if (declared) lines[0] = '';
  const chosen = options.separator ?? declared;
  const header = findHeader(lines, file, chosen ? [chosen] : SEPARATORS, isUsed, options.header_line);

  const records = recordsFrom(source, file, header);
  const names = (await records.next()).value?.cells ?? [];
  const toValues = valueReader(names, file, header, options);
  const first: Cells[] = [];
  const comments: { first?: Cells; count: number } = { count: 0 };
  const sums: number[] = [];
  let last: Cells = { cells: [], line: header.line };
  for await (const record of records) {
    if (isBlank(record.cells) || isHeaderAgain(record.cells, names)) continue;
    if (isComment(record.cells, names.length)) {
      comments.first ??= record;
      comments.count++;
      continue;
    }
    for (const [at, cell] of last.cells.entries()) sums[at] = (sums[at] ?? 0) + Number(cell);
    last = { cells: toValues(record), line: record.line };
    if (first.length < FIRST_ROWS) first.push(record);
    add(last.cells);
  }

  const doubts = header.doubt ? [header.doubt] : [];
  const mayGuess = options.header_line === undefined;
  if (mayGuess && first[0] && startsWithUnits(first.map(({ cells }) => cells))) {
    const message = 'This may be a row of units, or a second header.';
    const remedy = `Remove it, or write rows: {file: PATH, header_line: ${header.line}} to say that it is a row.`;
    doubts.push({ about: 'units', line: first[0].line, message, remedy });
  }
  if (comments.first) doubts.push(commentDoubt(comments.first, comments.count, names.length));
  // A label and a sum together are too much for chance, and such a row would cost a job and spoil a ranking.
  if (mayGuess && first.length >= 3 && isTotals(last.cells, sums)) {
    const remedy = `Remove it, or write rows: {file: PATH, header_line: ${header.line}} to run it as a row.`;
    throw badRows(file, last.line, 'This may be a row of totals.', remedy);
  }
  return { columns: names.map((name) => name.trim()).filter(Boolean), doubts };
}

/** Makes the function that checks a row against the header, and gives its values under the columns that have names. */
function valueReader(
  names: string[],
  file: string,
  { separator, line: headerLine }: Header,
  { decimal }: DelimitedOptions,
): (row: Cells) => string[] {
  const kept = [...names.keys()].filter((at) => names[at]?.trim());
  const width = (kept.at(-1) ?? 0) + 1;
  const convert = (cell: string, line: number): string => {
    const hasComma = DECIMAL_COMMA.test(cell);
    if (decimal === 'comma' && (hasComma || THOUSANDS_POINTS.test(cell)))
      return cell.replace(/[.\s]/g, '').replace(',', '.');
    if (decimal || !hasComma || separator === ',') return cell;
    const message = `${quote(cell)} may be a number with a decimal comma, which programs do not read.`;
    const remedy = 'Write rows: {file: PATH, decimal: comma} to make it a point, or "decimal: point" to keep it.';
    throw badRows(file, line, message, remedy);
  };
  return ({ cells, line }) => {
    // pandas and R save their row numbers in a first column with no name.
    const stray = cells.find((cell, at) => cell && !names[at]?.trim() && !(at === 0 && /^\d+$/.test(cell)));
    if (stray !== undefined || cells.length < width) {
      const what = stray === undefined ? `only ${cells.length} of ${width} cells` : `${quote(stray)} under no name`;
      const remedy = `Give it one cell for each name, and put a value that holds ${quote(separator)} in quotes. If the names are on another line, write rows: {file: PATH, header_line: N}.`;
      const orWhole = width === 1 && separator !== '\t' ? ' If each line is one value, add "separator: tab".' : '';
      throw badRows(file, line, `This row has ${what}, going by the header on line ${headerLine}.`, remedy + orWhole);
    }
    return kept.map((at) => convert(cells[at] ?? '', line));
  };
}

/** A short row whose first value is `#12` or `#ff0000` looks just like a note. */
function commentDoubt({ cells, line }: Cells, count: number, width: number): Doubt {
  const others = count > 1 ? ` The same goes for ${(count - 1).toLocaleString('en')} more.` : '';
  const message = `The line that starts with ${quote(cells[0] ?? '')} was taken as a comment, and is not run.${others}`;
  const remedy = `If it is a row, give it all ${width} cells. If it is a comment, move it above the header.`;
  return { about: 'comment', line, message, remedy };
}

const IN_PLACE_OF_A_NUMBER = /^(|none|null|auto|default|all|nan?|n\/a|-?inf(inity)?)$/i;

/** Whether the first row has no number, and a word above a column of them. */
function startsWithUnits([first = [], ...rest]: string[][]): boolean {
  if (rest.length === 0 || first.some((cell) => DECIMAL.test(cell))) return false;
  return first.some((cell, at) => !IN_PLACE_OF_A_NUMBER.test(cell) && rest.every((row) => DECIMAL.test(row[at] ?? '')));
}

const TOTAL = /^((grand |sub-?)?tota(ls?|le|al)|sum(me?|a)?|somme|gesamt\S*|итого|всего|合计|合計|总计|합계):?$/i;

/** Whether the row is labelled as a total, and holds the sum of a column, give or take rounding. */
const isTotals = (cells: string[], sums: number[]): boolean =>
  cells.some((cell) => TOTAL.test(cell)) &&
  sums.some((sum, at) => Math.abs(Number(cells[at]) - sum) < Math.abs(sum) / 100);

/** Files that were joined repeat their header. */
const isHeaderAgain = (cells: string[], names: string[]): boolean =>
  names.length > 1 && names.every((name, at) => cells[at]?.trim() === name);

async function firstLines(source: Text, count: number): Promise<string[]> {
  let start = '';
  for await (const { text, line } of source()) {
    if (line > count) break;
    start += text;
  }
  return start.split(LINE_END, count);
}

async function* textFrom(source: Text, first: number): AsyncGenerator<string> {
  for await (const piece of source()) {
    const { text, line } = piece;
    if (line >= first) yield text;
    else if (lineAt(piece) >= first)
      yield text.replace(new RegExp(`^(?:[^\\r\\n]*(?:\\r\\n|\\n|\\r)){${first - line}}`), '');
  }
}

/** The header's record, and all that follow it. */
async function* recordsFrom(source: Text, file: string, header: Header): AsyncGenerator<Cells, undefined> {
  const lenient = { relax_column_count: true, relax_quotes: true, trim: true };
  const parser = parse({ ...lenient, delimiter: header.separator, record_delimiter: LINE_ENDS });
  let { line } = header;
  try {
    for await (const cells of Readable.from(textFrom(source, line)).pipe(parser) as AsyncIterable<string[]>) {
      yield { cells, line };
      line = cells.reduce((below, text) => (LINE_END.test(text) ? lineAt({ text, line: below }) : below), line + 1);
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const remedy = 'Close each quote, and write a quote inside a quoted value twice.';
    throw badRows(file, header.line + Number(error.records), 'The quotes here do not pair up.', remedy);
  }
}
