// `run --stream` and `run --web`. In `az ml` they are about the one job, and here about the first item's.

import { StringDecoder } from 'node:string_decoder';
import type { Herd } from '../../batches/herd.ts';
import { drive } from '../../client/drive.ts';
import type { Session } from '../../client/session.ts';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import { nameOfItem } from '../../core/batch/ids.ts';
import { isFinished, type Summary } from '../../core/views/types.ts';
import { systemClock as clock } from '../../support/clock.ts';
import { cleanLines } from '../../support/printable.ts';
import { launch } from '../browser.ts';
import type { FollowOptions } from '../options.ts';
import { clearLive, note, OutputClosed, print, warn } from '../output.ts';
import { type Cursor, noteAttempt, readOn } from './log-reader.ts';

const READ_EVERY_MS = 2 * SECOND;

/** Gives a function that prints the lines which the first item's log has gained, from attempt to attempt. */
export function logPrinter(herd: Herd, { id, stages }: Summary, json = false): (summary: Summary) => Promise<void> {
  const item = nameOfItem({ stage: stages?.find(({ needs }) => needs.length === 0)?.name, item: 0 });
  const decoder = new StringDecoder();
  const warned = new Set<string>();
  let cursor: Cursor = { id, item, attempt: 0, from: 0 };
  let isDone = true;
  let unended = '';
  let dueAt = 0;

  async function show(text: string): Promise<void> {
    const lines = cleanLines(unended + text).split('\n');
    unended = lines.pop() ?? '';
    clearLive();
    // With --json, standard output holds the one value alone.
    await (json ? note(lines) : print(lines));
  }

  async function read(): Promise<void> {
    // The item is fetched before the log is read, so that the last read of an ended attempt is sure to be complete.
    const { attempts } = await herd.item(id, item);
    for (const [index, { job, endedAt }] of attempts.entries()) {
      const attempt = index + 1;
      if (!job || attempt < cursor.attempt || (attempt === cursor.attempt && isDone)) continue;
      if (attempt > cursor.attempt) {
        cursor = { id, item, attempt, from: 0 };
        noteAttempt(cursor);
      }
      isDone = false;
      await readOn(herd, cursor, (bytes) => show(decoder.write(bytes)));
      isDone = Boolean(endedAt);
      if (isDone && unended) await show('\n');
    }
  }

  return async ({ state, attempts }) => {
    if (attempts === 0 || (clock.now() < dueAt && !isFinished(state))) return;
    // The batch must go on being driven even if its log is out of reach, or the reader of our output has gone.
    await read().catch((error) => {
      if (error instanceof OutputClosed) return;
      if (!(error instanceof Problem)) throw error;
      if (!warned.has(error.message)) warn(error.message);
      warned.add(error.message);
    });
    dueAt = clock.now() + READ_EVERY_MS;
  };
}

/** Waits until the first item has a job, and opens that in Studio. Gives the batch as it then stands. */
export async function openInStudio(
  session: Session,
  first: Summary,
  { timeout, detach }: Pick<FollowOptions, 'timeout' | 'detach'>,
): Promise<Summary> {
  const backend = await session.backend();
  const findJob = async () => {
    const slice = await backend.herd.items(first.id, { limit: 1 }).catch(() => undefined);
    return slice?.value[0]?.attempts.findLast(({ job }) => job);
  };
  const isEnough = async (): Promise<boolean> => Boolean(await findJob());
  const summary = await drive(backend, first, { signal: session.interrupted, timeout, isEnough, onlyReads: detach });
  const link = (await findJob())?.studio;
  note([link ? `Opening ${link}` : `No job has a page in Studio. For the dashboard: amlherd open ${first.id}`]);
  if (link) await launch(link);
  return summary;
}
