import { parse } from 'lossless-json';
import { quote } from '../document/places.ts';
import { badRows, lineAfter, type Table } from './table.ts';

/** A text in quotes, which may hold any of the rest; a bracket; or a number that Python's `json` writes and JSON lacks. */
const LANDMARK = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|-?\b(?:NaN|Infinity)\b/g;

/** Reads JSON objects, one after another or all in one list. Numbers, lists and maps stay as typed, and null is empty. */
export function readJsonRows(text: string, file: string): Table {
  const refuse = (offset: number, message: string, remedy: string): never => {
    throw badRows(file, lineAfter(text.slice(0, offset)), message, remedy);
  };
  const between = /[^\s,]/g;
  let columns: string[] | undefined;
  const rows: string[][] = [];
  let isInList = false;
  for (let found = between.exec(text); found; found = between.exec(text)) {
    const { 0: first, index } = found;
    if (first === (isInList ? ']' : '[')) {
      isInList = !isInList;
      continue;
    }
    const onRepeat = (key: string): never =>
      refuse(index, `The key ${quote(key)} appears twice.`, 'Remove one of them.');
    const { row, end } =
      (first === '{' ? readObject(text, index, onRepeat) : undefined) ??
      refuse(
        index,
        'This is not a JSON object.',
        'Write one on each line, such as {"lr": 0.1}, with no comment and no comma at its end.',
      );
    between.lastIndex = end;

    const keys = Object.keys(row);
    columns ??= keys;
    const odd = columns.find((key) => !Object.hasOwn(row, key)) ?? keys.find((key) => !columns?.includes(key));
    if (odd !== undefined) {
      const message = `${quote(odd)} is in only one of this row and the first.`;
      refuse(index, message, 'Give every row the same keys. Use null for a value that is empty.');
    }
    rows.push(columns.map((key) => String(row[key] ?? '')));
  }
  if (isInList) refuse(text.length, 'The list is never closed.', 'Check that the file is complete.');
  return { columns: columns ?? [], rows };
}

/**
 * The object that opens at `start`, or undefined if it is not JSON. The parser keeps a number as typed, but not the
 * spacing of a nested list or map, and it does not know NaN. So those are put in quotes for it.
 */
function readObject(
  text: string,
  start: number,
  onRepeat: (key: string) => never,
): { row: Record<string, unknown>; end: number } | undefined {
  let [flat, copied, depth, valueStart] = ['', start, 0, start];
  LANDMARK.lastIndex = start;
  try {
    for (let found = LANDMARK.exec(text); found; found = LANDMARK.exec(text)) {
      const [mark, end] = [found[0], LANDMARK.lastIndex];
      if (mark.startsWith('"')) continue;
      if (depth === 1) valueStart = found.index;
      if (mark === '{' || mark === '[') depth++;
      if (mark === '}' || mark === ']') depth--;
      if (depth === 0) {
        const options = { parseNumber: String, onDuplicateKey: ({ key }: { key: string }) => onRepeat(key) };
        return { row: Object(parse(flat + text.slice(copied, end), null, options)), end };
      }
      if (depth > 1 || valueStart === start) continue;
      const value = text.slice(valueStart, end);
      JSON.parse(value.replace(/\b(NaN|Infinity)\b/g, '0'));
      flat += text.slice(copied, valueStart) + JSON.stringify(value);
      copied = end;
    }
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  return undefined;
}
