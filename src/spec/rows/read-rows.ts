import { variableName } from '../../core/job/params.ts';
import type { Rows } from '../../core/space/space.ts';
import { type Bytes, encodingOf, newDecoder, WESTERN } from '../../support/decode-text.ts';
import { quote, type Warn } from '../document/places.ts';
import { withBytes } from '../document/read-text.ts';
import { looseName } from './column-names.ts';
import { type DelimitedOptions, readDelimited } from './delimited.ts';
import { readJsonRows } from './json-lines.ts';
import { rowCounter, tooManyRows } from './limit.ts';
import { LineBuffer } from './line-buffer.ts';
import { lineAt, piecesOf, type Text } from './pieces.ts';
import { badRows, type Doubt } from './table.ts';

export const MAX_ROWS_BYTES = 200_000_000;

const NAME_THE_ENCODING = 'Save it as UTF-8, or name its encoding, as in rows: {file: PATH, encoding: windows-1251}.';

type RowsOptions = DelimitedOptions & {
  encoding?: string;
  mayBeEmpty?: boolean | undefined;
  /** The most rows that the batch can take. */
  most?: number;
  onDoubt(doubt: Doubt): void;
};

/** For a reader that has someone to tell. */
export const warnOfDoubt =
  (file: string, warn: Warn) =>
  ({ about, line, message, remedy }: Doubt): void =>
    warn(`${file}:${line}: ${message} ${about === 'units' ? 'It will be run. ' : ''}${remedy}`);

/** `users` are the parts of the batch that may refer to the columns. `place` is where the file was named. */
export async function readRows(file: string, options: RowsOptions, users: unknown, place?: string): Promise<Rows> {
  return withBytes(file, place, MAX_ROWS_BYTES, (bytes) => parseRows(bytes, file, options, users));
}

export async function parseRows(bytes: Bytes, file: string, options: RowsOptions, users: unknown): Promise<Rows> {
  const { mayBeEmpty, most = Infinity, encoding = encodingOf(bytes) } = options;
  await newDecoder(encoding).catch(() => {
    throw badRows(file, 1, `No encoding is named ${quote(encoding)}.`, NAME_THE_ENCODING);
  });
  const source: Text = () => piecesOf(bytes, encoding);
  const { isEmpty, isJson } = await survey(source, file, most);
  if (!options.encoding && encoding === WESTERN) options.onDoubt(await doubtOfWestern(source, file));
  if (mayBeEmpty && isEmpty) return { columns: [], lines: '' };

  const lines = new LineBuffer(bytes.length);
  const add = (cells: string[]): void => {
    if (lines.count === most) throw tooManyRows(file, most);
    lines.add(JSON.stringify(cells));
  };
  const { columns, doubts = [] } = await (isJson
    ? readJsonRows(source, file, add)
    : readDelimited(source, file, options, usedIn(users), add));
  if (lines.count === 0 ? !mayBeEmpty : columns.length === 0) {
    throw badRows(file, 1, 'There are no rows here.', 'Write one row for each item, or add "allow_empty: true".');
  }
  for (const doubt of doubts) options.onDoubt(doubt);
  return { columns, lines: lines.join() };
}

/** Throws what `parseRows` would, if the start of a file alone shows that it has too many rows. */
export async function surveyStart(
  start: Bytes,
  file: string,
  { most, encoding }: { most: number; encoding?: string },
): Promise<void> {
  const known = encoding ?? encodingOf(start);
  if (await newDecoder(known).catch(() => undefined)) await survey(() => piecesOf(start, known), file, most);
}

/** A quick first pass, which tells what kind of text this is, and refuses one that could never be used. */
async function survey(source: Text, file: string, most: number): Promise<{ isEmpty: boolean; isJson: boolean }> {
  const countRows = rowCounter();
  let opening = '';
  const isJson = (): boolean => /\.(jsonl?|ndjson)$/i.test(file) || /^\[?\{/.test(opening);
  for await (const piece of source()) {
    const { text } = piece;
    if (text.includes('\0')) {
      const [message, line] = [
        'There is a NUL character here, which no command can hold.',
        lineAt(piece, text.indexOf('\0')),
      ];
      throw badRows(file, line, message, 'Remove it. If this is a workbook, save it as CSV, TSV or JSON Lines.');
    }
    if (opening.length < 3) opening += text.replace(/\s/g, '').slice(0, 3);
    if (most < Infinity && countRows(text, isJson()) > most) throw tooManyRows(file, most);
  }
  return { isEmpty: opening === '' || opening === '[]', isJson: isJson() };
}

/** Cells become the values of jobs, so an encoding that is only assumed is not assumed in silence. */
async function doubtOfWestern(source: Text, file: string): Promise<Doubt> {
  let first: { word: string; line: number } | undefined;
  for await (const piece of source()) {
    // No Western word has three accents in a row, so this is another script, which would reach the jobs as nonsense.
    const foreign = piece.text.search(/\P{ASCII}{3}/u);
    if (foreign >= 0)
      throw badRows(file, lineAt(piece, foreign), 'The encoding of this text cannot be told.', NAME_THE_ENCODING);
    const found = first ? null : /\w{0,20}\P{ASCII}+\w*/u.exec(piece.text);
    if (found) first = { word: found[0], line: lineAt(piece, found.index) };
  }
  const message = `This is not Unicode, and was read as ${WESTERN}, which gives ${quote(first?.word ?? '')}.`;
  return { about: 'encoding', line: first?.line ?? 1, message, remedy: NAME_THE_ENCODING };
}

function usedIn(users: unknown): (column: string) => boolean {
  const uses = (JSON.stringify(users) ?? '').matchAll(
    /\$\{\{\s*(?:params|inputs|parent\.inputs)\.([^{}]+)\}\}|\bPARAM_(\w+)/g,
  );
  const key = (name: string): string => looseName(variableName(name));
  const used = new Set([...uses].map(([, placed, variable]) => key(placed ?? variable ?? '')));
  return (column) => used.has(key(column));
}
