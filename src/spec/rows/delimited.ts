// CSV and its kin, as spreadsheets save them and people type them. What could be read in two ways is refused,
// and a guess about a table that is valid as it stands is reported as a doubt.
import { CsvError, parse } from 'csv-parse/sync';
import { quote } from '../document/places.ts';
import { DECIMAL } from '../document/scalars.ts';
import { findHeader, type Header, isBlank, isComment, SEPARATORS } from './header.ts';
import { badRows, lineAfter, type Table } from './table.ts';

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

/** `isUsed` says whether the batch refers to a column of that name, which tells a header from a title. */
export function readDelimited(
  text: string,
  file: string,
  options: DelimitedOptions,
  isUsed: (name: string) => boolean,
): Table {
  // Excel's way to name the separator.
  const declared = /^"?sep=(.)/i.exec(text)?.[1];
  const chosen = options.separator ?? declared;
  const lines = text
    .split(/\r\n|\n|\r/, options.header_line ?? 100)
    .map((line, at) => (declared && at === 0 ? '' : line));
  const header = findHeader(lines, file, chosen ? [chosen] : SEPARATORS, isUsed, options.header_line);

  const [names = [], ...records] = parseFrom(text, file, header);
  const lineOf = (record: string[]): number => {
    const above = [names, ...records.slice(0, records.indexOf(record))];
    return header.line + lineAfter(above.map((cells) => cells.join()).join('\n'));
  };
  const refuse = (record: string[], message: string, remedy: string): never => {
    throw badRows(file, lineOf(record), message, remedy);
  };
  const rows = records.filter((cells) => !isNoRow(cells, names));
  const kept = [...names.keys()].filter((at) => names[at]?.trim());
  const width = (kept.at(-1) ?? 0) + 1;
  const convert = (cell: string, row: string[]): string => {
    const { decimal } = options;
    const hasComma = DECIMAL_COMMA.test(cell);
    if (decimal === 'comma' && (hasComma || THOUSANDS_POINTS.test(cell)))
      return cell.replace(/[.\s]/g, '').replace(',', '.');
    if (decimal || !hasComma || header.separator === ',') return cell;
    const message = `${quote(cell)} may be a number with a decimal comma, which programs do not read.`;
    return refuse(
      row,
      message,
      'Write rows: {file: PATH, decimal: comma} to make it a point, or "decimal: point" to keep it.',
    );
  };
  const doubts = header.doubt ? [header.doubt] : [];
  const mayGuess = options.header_line === undefined;
  if (mayGuess && rows[0] && startsWithUnits(rows.slice(0, 20))) {
    const message = 'This may be a row of units, or a second header.';
    const remedy = `Remove it, or write rows: {file: PATH, header_line: ${header.line}} to say that it is a row.`;
    doubts.push({ about: 'units', line: lineOf(rows[0]), message, remedy });
  }

  const toRow = (row: string[]): string[] => {
    // pandas and R save their row numbers in a first column with no name.
    const stray = row.find((cell, at) => cell && !names[at]?.trim() && !(at === 0 && /^\d+$/.test(cell)));
    if (stray !== undefined || row.length < width) {
      const what = stray === undefined ? `only ${row.length} of ${width} cells` : `${quote(stray)} under no name`;
      const remedy = `Give it one cell for each name, and put a value that holds ${quote(header.separator)} in quotes. If the names are on another line, write rows: {file: PATH, header_line: N}.`;
      const orWhole =
        width === 1 && header.separator !== '\t' ? ' If each line is one value, add "separator: tab".' : '';
      refuse(row, `This row has ${what}, going by the header on line ${header.line}.`, remedy + orWhole);
    }
    return kept.map((at) => convert(row[at] ?? '', row));
  };
  const values = rows.map(toRow);
  // A label and a sum together are too much for chance, and such a row would cost a job and spoil a ranking.
  if (mayGuess && endsWithTotals(values)) {
    const remedy = `Remove it, or write rows: {file: PATH, header_line: ${header.line}} to run it as a row.`;
    refuse(rows.at(-1) ?? [], 'This may be a row of totals.', remedy);
  }
  return { columns: kept.map((at) => names[at]?.trim() ?? ''), rows: values, doubts };
}

const IN_PLACE_OF_A_NUMBER = /^(|none|null|auto|default|all|nan?|n\/a|-?inf(inity)?)$/i;

/** Whether the first row has no number, and a word above a column of them. */
function startsWithUnits([first = [], ...rest]: string[][]): boolean {
  if (rest.length === 0 || first.some((cell) => DECIMAL.test(cell))) return false;
  return first.some((cell, at) => !IN_PLACE_OF_A_NUMBER.test(cell) && rest.every((row) => DECIMAL.test(row[at] ?? '')));
}

const TOTAL = /^((grand |sub-?)?tota(ls?|le|al)|sum(me?|a)?|somme|gesamt\S*|итого|всего|合计|合計|总计|합계):?$/i;

/** Whether the last row is labelled as a total, and holds the sum of a column, give or take rounding. */
function endsWithTotals(rows: string[][]): boolean {
  const last = rows.at(-1) ?? [];
  if (rows.length < 3 || !last.some((cell) => TOTAL.test(cell))) return false;
  const above = rows.slice(0, -1);
  return last.some((cell, at) => {
    const sum = above.reduce((soFar, row) => soFar + Number(row[at]), 0);
    return Math.abs(Number(cell) - sum) < Math.abs(sum) / 100;
  });
}

/** Files that were joined repeat their header. */
const isNoRow = (cells: string[], names: string[]): boolean =>
  isBlank(cells) ||
  (names.length > 1 && (isComment(cells, names.length) || names.every((name, at) => cells[at]?.trim() === name)));

function parseFrom(text: string, file: string, { line, separator }: Header): string[][] {
  const body = text.replace(new RegExp(`^(?:[^\\r\\n]*(?:\\r\\n|\\n|\\r)){${line - 1}}`), '');
  try {
    const lenient = { relax_column_count: true, relax_quotes: true, trim: true };
    return parse(body, { ...lenient, delimiter: separator, record_delimiter: LINE_ENDS });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const remedy = 'Close each quote, and write a quote inside a quoted value twice.';
    throw badRows(file, line + Number(error.records), 'The quotes here do not pair up.', remedy);
  }
}
