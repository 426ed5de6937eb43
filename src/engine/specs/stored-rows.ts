// A table is stored apart from its batch, in records of about one size, so that a task reads only the rows that it needs.

import pLimit from 'p-limit';
import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import { rowsAxis, UNREAD_ROW } from '../../core/space/axis.ts';
import { indexLines } from '../../core/space/lines.ts';
import type { Rows, StoredRows } from '../../core/space/space.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { digest } from '../../support/digest.ts';
import { noSuchBatch } from '../heads/lookup.ts';

/** A record ends with the line in which it reaches this many characters. */
const RECORD_LENGTH = 250_000;
const RECORDS_AT_ONCE = 4;

/** A record is named for what it holds, so revisions share their rows, and rivals never write over each other's. */
export async function storeRows(ledger: Ledger, batch: string, rows: Rows): Promise<Rows | StoredRows> {
  if (rows.lines === '') return rows;
  let count = 0;
  const records = await inTurns([...cutUp(rows.lines)], async (lines) => {
    const record = { name: digest(lines).slice(0, 20), first: count };
    count += indexLines(lines).length;
    await ledger.rows(batch).create(record.name, { lines });
    return record;
  });
  return { columns: rows.columns, count, records };
}

export async function readAllRows(ledger: Ledger, batch: string, { columns, records }: StoredRows): Promise<Rows> {
  return { columns, lines: (await inTurns(records, ({ name }) => readLines(ledger, batch, name))).join('\n') };
}

/** Makes the function that puts a row's cells in the place of its index. It keeps the last record that it read. */
export function rowReader(ledger: Ledger, batch: string, rows: StoredRows): (params: Params) => Promise<Params> {
  let open: { name: string; table: Rows } | undefined;
  return async (params) => {
    const index = Number(params[UNREAD_ROW]);
    const record = rows.records.findLast(({ first }) => first <= index);
    if (!record) return params;
    const { name, first } = record;
    if (open?.name !== name)
      open = { name, table: { columns: rows.columns, lines: await readLines(ledger, batch, name) } };
    const cells = Object.entries(rowsAxis(open.table).at(index - first) ?? {});
    return Object.fromEntries(Object.entries(params).flatMap((entry) => (entry[0] === UNREAD_ROW ? cells : [entry])));
  };
}

async function readLines(ledger: Ledger, batch: string, name: string): Promise<string> {
  const record = await ledger.rows(batch).read(name);
  if (record) return record.lines;
  if ((await ledger.specs(batch).list()).length === 0) throw noSuchBatch(batch);
  const place = `ledger record rows/${batch}/${name}`;
  throw new Problem('invalid', {
    code: 'damaged_record',
    place,
    message: 'It is missing.',
    remedy: 'Restore it from a backup.',
  });
}

function* cutUp(text: string): Generator<string> {
  for (let start = 0, end = 0; end >= 0; start = end + 1) {
    end = text.indexOf('\n', start + RECORD_LENGTH);
    yield text.slice(start, end < 0 ? undefined : end);
  }
}

/** The work starts in the order of the list, and no more starts after a failure. */
function inTurns<T, R>(list: T[], work: (each: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(RECORDS_AT_ONCE);
  return limit.map(list, work).finally(() => limit.clearQueue());
}
