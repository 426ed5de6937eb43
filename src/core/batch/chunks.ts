// With `chunk`, an item is a run of rows. It gets them as a file, and its one parameter `rows` says which they are.
import { type Axis, ofEntries, rowsAxis } from '../space/axis.ts';
import type { Rows, StoredRows } from '../space/space.ts';
import type { Batch } from './batch.ts';

type AnyRows = NonNullable<Batch['rows']>;

/** Rows that have not been read stand as none. */
export const tableOf = (rows: AnyRows): Rows | StoredRows => ('file' in rows ? { columns: [], lines: '' } : rows);

/** Such as `51-100`. Rows are counted from 1. */
const spanOf = (chunk: number, size: number, rows: number): string =>
  `${chunk * size + 1}-${Math.min(rows, (chunk + 1) * size)}`;

export function chunksAxis(rows: AnyRows, size: number): Axis {
  const { length } = rowsAxis(tableOf(rows));
  return ofEntries(['rows'], Math.ceil(length / size), (chunk) => ({ rows: spanOf(chunk, size, length) }));
}

/** Each chunk's span, and its rows as JSON Lines. */
export function* chunkFiles(rows: AnyRows, size: number): Generator<{ span: string; text: string }> {
  const { length, at } = rowsAxis(tableOf(rows));
  for (let first = 0; first < length; first += size) {
    const lines = Array.from({ length: Math.min(size, length - first) }, (_, row) => JSON.stringify(at(first + row)));
    yield { span: spanOf(first / size, size, length), text: `${lines.join('\n')}\n` };
  }
}
