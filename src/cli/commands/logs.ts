import { StringDecoder } from 'node:string_decoder';
import { type Command, Option } from 'commander';
import type { Herd } from '../../batches/herd.ts';
import { Problem } from '../../core/problem.ts';
import { SECOND } from '../../core/time.ts';
import { systemClock } from '../../support/clock.ts';
import type { Backend } from '../backend.ts';
import { optionalBatchArgument, wholeNumber } from '../options.ts';
import { note, printJson, warn, write } from '../output.ts';
import type { Session } from '../session.ts';
import { clean, cleanLines, paint } from '../show/text.ts';

interface Options {
  attempt?: number;
  follow?: boolean;
  raw?: boolean;
  json?: boolean;
}

/** A place in one attempt's log. It moves on only past bytes that were delivered. */
interface Cursor {
  id: string;
  item: number;
  attempt: number | undefined;
  from: number;
}

type Sink = (bytes: Buffer) => unknown;

export function define(command: Command, session: Session): void {
  command
    .addArgument(optionalBatchArgument())
    .argument('[item]', "an item's number (default: the first that failed, else 0)", wholeNumber(0))
    .option('--attempt <number>', 'which attempt, from 1 (default: the latest)', wholeNumber(1))
    .addOption(new Option('-f, --follow', 'go on printing, across attempts, until the item ends').conflicts('json'))
    .option('--raw', 'print the very bytes, colours and control characters included')
    .action(async (batch: string, named: number | undefined, { attempt, follow, raw, json }: Options) => {
      const backend = await session.backend();
      const { herd } = backend;
      const { id } = await herd.get(batch);
      const item = named ?? (await herd.items(id, { state: 'failed', limit: 1 })).value[0]?.item ?? 0;
      const { attempts } = await herd.item(id, item);
      const cursor = {
        id,
        item,
        attempt: attempt ?? (attempts.findLastIndex(({ job }) => job) + 1 || undefined),
        from: 0,
      };
      const sink = raw ? write : cleaningSink();
      if (follow) return followLog(backend, { ...cursor, attempt: cursor.attempt ?? 1 }, attempt === undefined, sink);

      const chunks: Buffer[] = [];
      if (named === undefined && cursor.attempt) announce(cursor);
      await readOn(herd, cursor, json ? (bytes) => chunks.push(bytes) : sink);
      if (json) await printJson({ item, attempt: cursor.attempt, log: Buffer.concat(chunks).toString() });
    });
}

const announce = ({ item, attempt }: Cursor): void => note([paint('dim', `── item ${item}, attempt ${attempt} ──`)]);

/** A range may end in the middle of a character. */
function cleaningSink(): Sink {
  const decoder = new StringDecoder();
  return (bytes) => write(cleanLines(decoder.write(bytes)));
}

/** Reads to the log's present end. */
async function readOn(herd: Herd, cursor: Cursor, sink: Sink): Promise<void> {
  for (;;) {
    const { bytes, size } = await herd.log(cursor.id, cursor.item, { attempt: cursor.attempt, from: cursor.from });
    await sink(bytes);
    cursor.from += bytes.length;
    if (bytes.length === 0 || cursor.from >= size) return;
  }
}

async function followLog(
  backend: Backend,
  start: Cursor & { attempt: number },
  goesOn: boolean,
  sink: Sink,
): Promise<void> {
  const { herd } = backend;
  const cursor = { ...start };
  let announced = 0;
  let trouble: string | undefined;
  for (;;) {
    try {
      // Asked before the log is read, so that the last read of an ended attempt is sure to be complete.
      const { state, attempts } = await herd.item(cursor.id, cursor.item);
      const attempt = attempts[cursor.attempt - 1];
      if (attempt?.job && announced < cursor.attempt) announce(cursor);
      if (attempt?.job) announced = cursor.attempt;
      if (attempt?.job) await readOn(herd, cursor, sink);
      if (attempt?.endedAt) {
        if (attempt.cause)
          note([paint('dim', clean(`── ${attempt.cause}: ${attempt.decision ?? attempt.message} ──`))]);
        if (!goesOn) return;
        Object.assign(cursor, { attempt: cursor.attempt + 1, from: 0 });
        continue;
      }
      if (state !== 'waiting' && state !== 'active') return;
      const isDriven = await backend.isDriven(await herd.get(cursor.id));
      trouble = warnOnce(isDriven ? undefined : `No process drives this batch: amlherd resume ${cursor.id}`, trouble);
    } catch (error) {
      if (!(error instanceof Problem) || error.kind !== 'unavailable') throw error;
      trouble = warnOnce(`${error.message} Trying again.`, trouble);
    }
    await systemClock.sleep(SECOND);
  }
}

function warnOnce(trouble: string | undefined, last: string | undefined): string | undefined {
  if (trouble && trouble !== last) warn(trouble);
  return trouble;
}
