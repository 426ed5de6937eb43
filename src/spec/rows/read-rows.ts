import { variableName } from '../../core/job/params.ts';
import type { Rows } from '../../core/space/space.ts';
import { decodeText, encodingOf, WESTERN } from '../../support/decode-text.ts';
import { quote, type Warn } from '../document/places.ts';
import { readBytes } from '../document/read-text.ts';
import { toRows } from '../space/space-schema.ts';
import { looseName } from './column-names.ts';
import { type DelimitedOptions, readDelimited } from './delimited.ts';
import { readJsonRows } from './json-lines.ts';
import { badRows, type Doubt, lineAfter } from './table.ts';

export const MAX_ROWS_BYTES = 200_000_000;

type RowsOptions = DelimitedOptions & {
  encoding?: string;
  mayBeEmpty?: boolean | undefined;
  onDoubt(doubt: Doubt): void;
};

/** For a reader that has someone to tell. */
export const warnOfDoubt =
  (file: string, warn: Warn) =>
  ({ about, line, message, remedy }: Doubt): void =>
    warn(`${file}:${line}: ${message} ${about === 'units' ? 'It will be run. ' : ''}${remedy}`);

/** `users` are the parts of the batch that may refer to the columns. `place` is where the file was named. */
export async function readRows(file: string, options: RowsOptions, users: unknown, place?: string): Promise<Rows> {
  return parseRows(await readBytes(file, place, MAX_ROWS_BYTES), file, options, users);
}

export async function parseRows(bytes: Buffer, file: string, options: RowsOptions, users: unknown): Promise<Rows> {
  const text = (await textOf(bytes, file, options)).replace(/\cZ\s*$/, '');
  if (text.includes('\0')) {
    const line = lineAfter(text.slice(0, text.indexOf('\0')));
    const remedy = 'Remove it. If this is a workbook, save it as CSV, TSV or JSON Lines.';
    throw badRows(file, line, 'There is a NUL character here, which no command can hold.', remedy);
  }
  if (options.mayBeEmpty && /^(\[\s*\])?$/.test(text.trim())) return toRows([], []);
  const isJson = /\.(jsonl?|ndjson)$/i.test(file) || /^\s*(\[\s*)?\{/.test(text);
  const {
    columns,
    rows,
    doubts = [],
  } = isJson ? readJsonRows(text, file) : readDelimited(text, file, options, usedIn(users));
  if (rows.length === 0 ? !options.mayBeEmpty : columns.length === 0) {
    throw badRows(file, 1, 'There are no rows here.', 'Write one row for each item, or add "allow_empty: true".');
  }
  for (const doubt of doubts) options.onDoubt(doubt);
  return toRows(columns, rows);
}

/** Cells become the values of jobs, so an encoding that is only assumed is not assumed in silence. */
async function textOf(bytes: Buffer, file: string, { encoding: named, onDoubt }: RowsOptions): Promise<string> {
  const remedy = 'Save it as UTF-8, or name its encoding, as in rows: {file: PATH, encoding: windows-1251}.';
  const encoding = named ?? encodingOf(bytes);
  const text = await decodeText(bytes, encoding).catch(() => {
    throw badRows(file, 1, `No encoding is named ${quote(encoding)}.`, remedy);
  });
  if (named || encoding !== WESTERN || text.includes('\0')) return text;
  // No Western word has three accents in a row, so this is another script, which would reach the jobs as nonsense.
  const foreign = text.search(/\P{ASCII}{3}/u);
  if (foreign >= 0)
    throw badRows(file, lineAfter(text.slice(0, foreign)), 'The encoding of this text cannot be told.', remedy);
  const { 0: word, index } = /\w{0,20}\P{ASCII}+\w*/u.exec(text) ?? { 0: '', index: 0 };
  const message = `This is not Unicode, and was read as ${WESTERN}, which gives ${quote(word)}.`;
  onDoubt({ about: 'encoding', line: lineAfter(text.slice(0, index)), message, remedy });
  return text;
}

function usedIn(users: unknown): (column: string) => boolean {
  const uses = (JSON.stringify(users) ?? '').matchAll(
    /\$\{\{\s*(?:params|inputs|parent\.inputs)\.([^{}]+)\}\}|\bPARAM_(\w+)/g,
  );
  const key = (name: string): string => looseName(variableName(name));
  const used = new Set([...uses].map(([, placed, variable]) => key(placed ?? variable ?? '')));
  return (column) => used.has(key(column));
}
