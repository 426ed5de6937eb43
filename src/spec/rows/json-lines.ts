import { parse } from 'lossless-json';
import { quote } from '../document/places.ts';
import { lineAt, type Text } from './pieces.ts';
import { type AddRow, badRows, type Table } from './table.ts';

/** A text in quotes, which may hold any of the rest; a bracket; or a number that Python's `json` writes and JSON lacks. */
const LANDMARK = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|-?\b(?:NaN|Infinity)\b/g;

const ONE_ON_EACH_LINE = 'Write one on each line, such as {"lr": 0.1}, with no comment and no comma at its end.';

/** Reads JSON objects, one after another or all in one list. Numbers, lists and maps stay as typed, and null is empty. */
export async function readJsonRows(source: Text, file: string, add: AddRow): Promise<Table> {
  let columns: string[] | undefined;
  let isInList = false;
  let unread = { text: '', line: 1 };
  const refuse = (offset: number, message: string, remedy: string): never => {
    throw badRows(file, lineAt(unread, offset), message, remedy);
  };

  /** Gives the offset at which it stopped: the text's end, or an object that may end in a later piece. */
  const readObjects = (text: string, isLast: boolean): number => {
    const between = /[^\s,]/g;
    for (let found = between.exec(text); found; found = between.exec(text)) {
      const { 0: first, index } = found;
      if (first === (isInList ? ']' : '[')) {
        isInList = !isInList;
        continue;
      }
      const onRepeat = (key: string): never =>
        refuse(index, `The key ${quote(key)} appears twice.`, 'Remove one of them.');
      const object = first === '{' ? readObject(text, index, onRepeat) : undefined;
      if (!object && first === '{' && !isLast) return index;
      const { row, end } = object ?? refuse(index, 'This is not a JSON object.', ONE_ON_EACH_LINE);
      between.lastIndex = end;

      const keys = Object.keys(row);
      columns ??= keys;
      const odd = columns.find((key) => !Object.hasOwn(row, key)) ?? keys.find((key) => !columns?.includes(key));
      if (odd !== undefined) {
        const message = `${quote(odd)} is in only one of this row and the first.`;
        refuse(index, message, 'Give every row the same keys. Use null for a value that is empty.');
      }
      add(columns.map((key) => String(row[key] ?? '')));
    }
    return text.length;
  };

  let tried = 0;
  for await (const { text, isLast } of source()) {
    unread.text += text;
    // An unfinished object is tried again only once its text has doubled, so a long one costs linear time.
    if (!isLast && unread.text.length < 2 * tried) continue;
    const end = readObjects(unread.text, isLast);
    unread = { text: unread.text.slice(end), line: lineAt(unread, end) };
    tried = unread.text.length;
  }
  if (isInList) refuse(0, 'The list is never closed.', 'Check that the file is complete.');
  return { columns: columns ?? [] };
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
