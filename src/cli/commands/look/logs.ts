import { StringDecoder } from 'node:string_decoder';
import { type Command, Option } from 'commander';
import type { Session } from '../../../client/session.ts';
import { type ItemName, nameOfItem } from '../../../core/batch/ids.ts';
import type { ItemView } from '../../../core/views/types.ts';
import { cleanLines } from '../../../support/printable.ts';
import { followLog, noteAttempt, readOn, type Sink } from '../../following/log-reader.ts';
import { itemName, optionalBatchArgument, wholeNumber } from '../../options.ts';
import { toJson, write } from '../../output.ts';

interface Options {
  attempt?: number;
  rank?: number;
  step?: string;
  follow?: boolean;
  raw?: boolean;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(optionalBatchArgument())
    .argument('[item]', "an item's number, STAGE/N, or `then` (default: the first that failed, else 0)", itemName)
    .option('--attempt <number>', 'which attempt, from 1 (default: the latest)', wholeNumber(1))
    .option(
      '--rank <number>',
      'which process of a job on several nodes (default: the one that failed, else 0)',
      wholeNumber(0),
    )
    .option('--step <name>', 'which step of a pipeline, as in train or outer/inner (default: the one that failed)')
    .addOption(new Option('-f, --follow', 'go on printing, across attempts, until the item ends').conflicts('json'))
    .option('--raw', 'print the very bytes, colours and control characters included')
    .action(async (batch: string, named: ItemName | undefined, options: Options) => {
      const backend = await session.backend();
      const { herd } = backend;
      const { id, stages } = await herd.get(batch);
      const [failed] = named === undefined ? (await herd.items(id, { state: 'failed', limit: 1 })).value : [];
      const view = await herd.item(id, named ?? nameOfItem(failed ?? { stage: stages?.[0]?.name, item: 0 }));
      const [item, { state, attempts }] = [nameOfItem(view), view];
      const attempt = options.attempt ?? Math.max(1, attempts.findLastIndex(({ job }) => job) + 1);
      const cursor = { id, item, attempt, rank: options.rank, step: options.step, from: 0 };
      const sink = options.raw ? write : cleaningSink();
      const mayGrow = state === 'waiting' || state === 'active';
      if (options.follow && mayGrow) return followLog(backend, cursor, options.attempt ?? Infinity, sink);

      if (named === undefined) noteAttempt(cursor);
      // The log of a live job must not change under its reader, as it would if another process then failed.
      const reason = attempts[attempt - 1]?.status === 'Failed' || undefined;
      const read = (into: Sink): Promise<void> => readOn(herd, { ...cursor, reason }, into);
      await (options.json ? printAsJson(view, attempt, read) : read(sink));
    });
}

/** A log may be longer than any string, so it is written as it arrives. Nothing is written before the first range has. */
async function printAsJson(
  { stage, item }: ItemView,
  attempt: number,
  read: (into: Sink) => Promise<void>,
): Promise<void> {
  const decoder = new StringDecoder();
  const escaped = (text: string): string => toJson(text).slice(1, -1);
  let opening = `{\n${stage ? `  "stage": ${toJson(stage)},\n` : ''}  "item": ${item},\n  "attempt": ${attempt},\n  "log": "`;
  await read(async (bytes) => {
    await write(opening + escaped(decoder.write(bytes)));
    opening = '';
  });
  await write(`${escaped(decoder.end())}"\n}\n`);
}

/** A range may end in the middle of a character. */
function cleaningSink(): Sink {
  const decoder = new StringDecoder();
  return (bytes) => write(cleanLines(decoder.write(bytes)));
}
