// Finds the line that names the columns, and with it the separator: names seldom hold one, while values often do.
import { parse } from 'csv-parse/sync';
import { quote } from '../document/places.ts';
import { badRows, type Doubt } from './table.ts';

export const SEPARATORS = [',', ';', '\t', '|'];

export interface Header {
  /** From 1. */
  line: number;
  separator: string;
}

interface FoundHeader extends Header {
  /** Present unless the user named the line, or the batch's use of its names confirms it. */
  doubt?: Doubt;
}

interface Reading extends Header {
  names: string[];
}

export const isBlank = (cells: string[]): boolean => cells.every((cell) => cell.trim() === '');

export const isComment = (cells: string[], width: number): boolean =>
  cells.length < width && cells[0]?.startsWith('#') === true;

const isName = (cell: string): boolean => /^[\p{L}_]/u.test(cell) && !cell.endsWith(':');

const isPhrase = (names: string[]): boolean => names.length === 1 && /\s/.test(names.join());

const SAY_WHICH = 'Name the columns in the first line, or write rows: {file: PATH, header_line: N}.';

export function findHeader(
  lines: string[],
  file: string,
  separators: string[],
  isUsed: (name: string) => boolean,
  given: number | undefined,
): FoundHeader {
  const filled = lines
    .map((text, at) => readingsOf(text, at + 1, separators))
    .filter(([{ names, line }]) => names.length > 0 && (given ?? line) === line);
  const first = filled.find(([{ names }]) => !names[0]?.startsWith('#'));
  if (!first) throw badRows(file, given ?? 1, 'There is no header here.', SAY_WHICH);

  const isSetOff = ({ line }: Header): boolean => !filled.some(([next]) => next.line === line + 1);
  const isHeader = (names: string[]): boolean => names.every(isName);
  const byUse = filled.find((readings) => readings.some(({ names }) => isHeader(names) && names.some(isUsed)));
  const byLook = filled.find(([{ names }]) => names.length > 1 && isHeader(names));
  const readings = byUse ?? byLook ?? first;
  const best = readings.find(({ names }) => names.some(isUsed)) ?? readings[0];

  const rival = readings.find(({ separator, names }) => separator !== best.separator && names.length > 1);
  if (rival?.names.length === best.names.length && !byUse) {
    const message = `The columns may be separated by ${quote(best.separator)} or by ${quote(rival.separator)}.`;
    throw badRows(file, best.line, message, 'Write rows: {file: PATH, separator: ";"}.');
  }
  for (const [above] of filled.slice(0, filled.indexOf(readings))) {
    if (isTitle(above, best, isSetOff(above), byUse !== undefined)) continue;
    throw badRows(file, above.line, `Either this line or line ${best.line} may be the header.`, SAY_WHICH);
  }
  const odd = best.names.find((name) => !isName(name));
  if (odd !== undefined) throw badRows(file, best.line, `${quote(odd)} cannot name a column.`, SAY_WHICH);
  // In one column, a title looks like a name.
  if (
    !byUse &&
    !given &&
    best.names.length === 1 &&
    (isPhrase(best.names) || (isSetOff(best) && best !== filled.at(-1)?.[0]))
  ) {
    throw badRows(file, best.line, 'This may be a title, or names with an unknown separator.', SAY_WHICH);
  }
  // In one column, a value may happen to be a name that the job uses, and the rows above it would pass for titles.
  const mayBeValue = best.names.length === 1 && first[0].line < best.line;
  const isConfirmed = given !== undefined || (best.names.some(isUsed) && !mayBeValue);
  return isConfirmed ? best : { ...best, doubt: doubtAbout(best, first[0]) };
}

/** `first` is the first line that is neither empty nor a note. */
function doubtAbout({ line, separator, names }: Reading, first: Reading): Doubt {
  const taken = `Line ${line} (${quote(names.join(separator))}) was taken as the header, and is not run.`;
  const confirm = `If it is the header, write rows: {file: PATH, header_line: ${line}}.`;
  if (first.line >= line) {
    return {
      about: 'header',
      line,
      message: taken,
      remedy: `If it is a row, add a line of names above it. ${confirm}`,
    };
  }
  const message = `${taken} All above it was taken as a title.`;
  const remedy = `${confirm} If line ${first.line} names a single column, write header_line: ${first.line}, separator: tab.`;
  return { about: 'header', line, message, remedy };
}

/** Whether a line above the header can be passed over with no fear that it was a row, or the real header. */
function isTitle({ names }: Reading, header: Reading, isSetOff: boolean, isHeaderSure: boolean): boolean {
  if (names[0]?.startsWith('#') || isPhrase(names)) return true;
  const isOtherWidth = names.length !== header.names.length;
  return isHeaderSure ? isSetOff || isOtherWidth : isSetOff && isOtherWidth;
}

/** The line under each separator, with most names first. */
function readingsOf(text: string, line: number, separators: string[]): [Reading, ...Reading[]] {
  const isPadding = [...text].every((char) => separators.includes(char) || /["\s]/.test(char));
  const read = (separator: string): Reading => ({
    line,
    separator,
    names: isPadding ? [] : cellsOf(text, separator).filter(Boolean),
  });
  const width = ({ separator }: Reading): number => text.split(separator).length;
  const [first = read(','), ...rest] = separators
    .map(read)
    .sort((a, b) => b.names.length - a.names.length || width(b) - width(a));
  return [first, ...rest];
}

function cellsOf(line: string, delimiter: string): string[] {
  try {
    return (parse(line, { delimiter, relax_quotes: true, trim: true })[0] ?? []).map((cell) => cell.trim());
  } catch {
    return [line];
  }
}
