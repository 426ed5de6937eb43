import { quote } from '../places.ts';
import { badRows, lineAfter, type Table } from './table.ts';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[^\s"{}[\],:]+|\S/g;

/**
 * Reads JSON objects, one to a line or all in one list. `JSON.parse` would turn `1.10` into 1.1, so it only judges the
 * syntax, and each value is cut from the text. A nested list or map stays JSON, and null is empty.
 */
export function readJsonRows(text: string, file: string): Table {
  const refuse = (offset: number, message: string, remedy: string): never => {
    throw badRows(file, lineAfter(text.slice(0, offset)), message, remedy);
  };
  const notJson = (offset: number): never =>
    refuse(
      offset,
      'This is not a JSON object.',
      'Write one on each line, such as {"lr": 0.1}, with no comment and no comma at its end.',
    );
  const tokens = text.matchAll(TOKEN);
  let columns: string[] | undefined;
  const rows: string[][] = [];
  let isInList = false;
  for (const { 0: token, index } of tokens) {
    if (token === (isInList ? ']' : '[')) isInList = !isInList;
    else if (token !== ',' && token !== '{') notJson(index);
    if (token !== '{') continue;

    const entries = readObject(text, index, tokens) ?? notJson(index);
    const keys = entries.map(([key]) => key);
    const row = new Map(entries);
    columns ??= keys;
    const twice = row.size < keys.length ? keys.find((key, at) => keys.indexOf(key) < at) : undefined;
    if (twice !== undefined) refuse(index, `The key ${quote(twice)} appears twice.`, 'Remove one of them.');
    const odd = columns.find((key) => !row.has(key)) ?? keys.find((key) => !columns?.includes(key));
    if (odd !== undefined) {
      const message = `${quote(odd)} is in only one of this row and the first.`;
      refuse(index, message, 'Give every row the same keys. Use null for a value that is empty.');
    }
    rows.push(columns.map((key) => row.get(key) ?? ''));
  }
  if (isInList) refuse(text.length, 'The list is never closed.', 'Check that the file is complete.');
  return { columns: columns ?? [], rows };
}

/** Takes the tokens of the object that opens at `start`. Undefined if it is not JSON. */
function readObject(text: string, start: number, tokens: Iterable<RegExpExecArray>): [string, string][] | undefined {
  const parts: string[] = [];
  let [depth, from] = [1, start + 1];
  for (const { 0: token, index } of tokens) {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (depth === 0 || (depth === 1 && (token === ',' || token === ':'))) {
      parts.push(text.slice(from, index).trim());
      from = index + 1;
    }
    if (depth === 0) break;
  }
  try {
    // Python's `json` writes these two.
    JSON.parse(text.slice(start, from).replace(/\b(NaN|Infinity)\b/g, '0'));
  } catch {
    return undefined;
  }
  const cell = (raw = ''): string => (raw.startsWith('"') ? JSON.parse(raw) : raw === 'null' ? '' : raw);
  return Array.from({ length: Math.floor(parts.length / 2) }, (_, at) => [
    cell(parts[2 * at]),
    cell(parts[2 * at + 1]),
  ]);
}
