import { isUtf8 } from 'node:buffer';
import { variableName } from '../../core/params.ts';
import type { Rows } from '../../core/search/space.ts';
import { decodeText } from '../../support/decode-text.ts';
import { quote } from '../places.ts';
import { readBytes } from '../read-text.ts';
import { toRows } from '../space-schema.ts';
import { type DelimitedOptions, readDelimited } from './delimited.ts';
import { readJsonRows } from './json-lines.ts';
import { badRows, lineAfter } from './table.ts';

export const MAX_ROWS_BYTES = 200_000_000;

type RowsOptions = DelimitedOptions & { encoding?: string; mayBeEmpty?: boolean | undefined };

/** `users` are the parts of the batch that may refer to the columns. `place` is where the file was named. */
export async function readRows(file: string, options: RowsOptions, users: unknown, place?: string): Promise<Rows> {
  return parseRows(await readBytes(file, place, MAX_ROWS_BYTES), file, options, users);
}

export async function parseRows(bytes: Buffer, file: string, options: RowsOptions, users: unknown): Promise<Rows> {
  const text = (await decode(bytes, file, options.encoding)).replace(/\cZ\s*$/, '');
  if (text.includes('\0')) {
    const line = lineAfter(text.slice(0, text.indexOf('\0')));
    const remedy = 'Remove it. If this is a workbook, save it as CSV, TSV or JSON Lines.';
    throw badRows(file, line, 'There is a NUL character here, which no command can hold.', remedy);
  }
  if (options.mayBeEmpty && /^(\[\s*\])?$/.test(text.trim())) return toRows([], []);
  const isJson = /\.(jsonl?|ndjson)$/i.test(file) || /^\s*(\[\s*)?\{/.test(text);
  const { columns, rows } = isJson ? readJsonRows(text, file) : readDelimited(text, file, options, usedIn(users));
  if (rows.length === 0 ? !options.mayBeEmpty : columns.length === 0) {
    throw badRows(file, 1, 'There are no rows here.', 'Write one row for each item, or add "allow_empty: true".');
  }
  return toRows(columns, rows);
}

/** What is not Unicode is taken for Western, unless it has a run of accents that only another script would make. */
async function decode(bytes: Buffer, file: string, encoding: string | undefined): Promise<string> {
  const remedy = 'Save it as UTF-8, or name its encoding, as in rows: {file: PATH, encoding: windows-1251}.';
  if (encoding !== undefined) {
    const { default: iconv } = await import('iconv-lite');
    if (!iconv.encodingExists(encoding)) throw badRows(file, 1, `No encoding is named ${quote(encoding)}.`, remedy);
    return iconv.decode(bytes, encoding);
  }
  const raw = isUtf8(bytes) || bytes.includes(0) ? '' : bytes.toString('latin1');
  const at = raw.search(/[\x80-\xff]{3}/);
  if (at >= 0) throw badRows(file, lineAfter(raw.slice(0, at)), 'The encoding of this text cannot be told.', remedy);
  return decodeText(bytes);
}

function usedIn(users: unknown): Set<string> {
  const uses = (JSON.stringify(users) ?? '').matchAll(/\$\{\{\s*(?:params|inputs)\.([^{}]+)\}\}|\bPARAM_(\w+)/g);
  return new Set([...uses].map(([, placed, variable]) => variableName((placed ?? variable ?? '').trim())));
}
