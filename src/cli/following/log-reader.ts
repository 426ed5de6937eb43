// Logs are read by byte range, so a broken connection neither loses nor repeats a line.

import type { LogChoice } from '../../azureml/results/run-history.ts';
import type { Herd } from '../../batches/herd.ts';
import type { Backend } from '../../client/backend.ts';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import { type ItemName, itemInWords } from '../../core/batch/ids.ts';
import { type Clock, systemClock } from '../../support/clock.ts';
import { clean } from '../../support/printable.ts';
import { note, warn } from '../output.ts';
import { paint } from '../show/text.ts';

/** A place in one attempt's log. It moves only past bytes that were delivered. */
export interface Cursor extends LogChoice {
  id: string;
  item: ItemName;
  attempt: number;
  from: number;
}

export type Sink = (bytes: Buffer) => unknown;

const rule = (text: string): void => note([paint('dim', `── ${clean(text)} ──`)]);

export const noteAttempt = ({ item, attempt }: Cursor): void => rule(`${itemInWords(item)}, attempt ${attempt}`);

/** Reads to the log's present end. */
export async function readOn(herd: Herd, cursor: Cursor, sink: Sink): Promise<void> {
  for (;;) {
    const { id, item, ...query } = cursor;
    const { bytes, size } = await herd.log(id, item, query);
    await sink(bytes);
    cursor.from += bytes.length;
    if (bytes.length === 0 || cursor.from >= size) return;
  }
}

/** Goes on from attempt to attempt, until the item or its attempt `last` has ended. */
export async function followLog(
  backend: Backend,
  start: Cursor,
  last: number,
  sink: Sink,
  clock = systemClock,
): Promise<void> {
  for (let attempt = start.attempt; attempt <= last; attempt++) {
    if (!(await followAttempt(backend, { ...start, attempt }, sink, clock))) return;
  }
}

/** Follows one attempt's log to its end. Gives false if the item has ended without this attempt coming to an end. */
async function followAttempt(backend: Backend, cursor: Cursor, sink: Sink, clock: Clock): Promise<boolean> {
  const { herd } = backend;
  const warned = new Set<string>();
  let hasJob = false;
  for (;;) {
    let trouble: string | undefined;
    try {
      // The item is fetched before the log is read, so that the last read of an ended attempt is sure to be complete.
      const { state, attempts } = await herd.item(cursor.id, cursor.item);
      const { job, endedAt, cause, decision } = attempts[cursor.attempt - 1] ?? {};
      if (job && !hasJob) noteAttempt(cursor);
      hasJob = Boolean(job);
      if (job) await readOn(herd, cursor, sink);
      if (cause) rule(decision ? `${cause}, ${decision}` : cause);
      if (endedAt || (state !== 'waiting' && state !== 'active')) return Boolean(endedAt);
      const isDriven = await backend.isDriven(await herd.get(cursor.id));
      trouble = isDriven ? undefined : `No process drives this batch: amlherd resume ${cursor.id}`;
    } catch (error) {
      if (!(error instanceof Problem) || error.kind !== 'unavailable') throw error;
      trouble = `${error.message} Trying again.`;
    }
    if (trouble && !warned.has(trouble)) warn(trouble);
    if (trouble) warned.add(trouble);
    await clock.sleep(SECOND);
  }
}
