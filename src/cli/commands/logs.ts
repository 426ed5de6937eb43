import { StringDecoder } from 'node:string_decoder';
import { type Command, Option } from 'commander';
import type { Session } from '../../client/session.ts';
import { cleanLines } from '../../support/printable.ts';
import { followLog, noteAttempt, readOn, type Sink } from '../following/log-reader.ts';
import { itemOrThen, optionalBatchArgument, wholeNumber } from '../options.ts';
import { printJson, write } from '../output.ts';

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
    .argument('[item]', "an item's number, or `then` (default: the first that failed, else 0)", itemOrThen)
    .option('--attempt <number>', 'which attempt, from 1 (default: the latest)', wholeNumber(1))
    .option(
      '--rank <number>',
      'which process of a job on several nodes (default: the one that failed, else 0)',
      wholeNumber(0),
    )
    .option('--step <name>', 'which step of a pipeline, as in train or outer/inner (default: the one that failed)')
    .addOption(new Option('-f, --follow', 'go on printing, across attempts, until the item ends').conflicts('json'))
    .option('--raw', 'print the very bytes, colours and control characters included')
    .action(async (batch: string, named: number | undefined, options: Options) => {
      const backend = await session.backend();
      const { herd } = backend;
      const { id } = await herd.get(batch);
      const item = named ?? (await herd.items(id, { state: 'failed', limit: 1 })).value[0]?.item ?? 0;
      const { state, attempts } = await herd.item(id, item);
      const attempt = options.attempt ?? Math.max(1, attempts.findLastIndex(({ job }) => job) + 1);
      const cursor = { id, item, attempt, rank: options.rank, step: options.step, from: 0 };
      const sink = options.raw ? write : cleaningSink();
      const mayGrow = state === 'waiting' || state === 'active';
      if (options.follow && mayGrow) return followLog(backend, cursor, options.attempt ?? Infinity, sink);

      const chunks: Buffer[] = [];
      if (named === undefined) noteAttempt(cursor);
      // The log of a live job must not change under its reader, as it would if another process then failed.
      const reason = attempts[attempt - 1]?.status === 'Failed' || undefined;
      await readOn(herd, { ...cursor, reason }, options.json ? (bytes) => chunks.push(bytes) : sink);
      if (options.json) await printJson({ item, attempt, log: Buffer.concat(chunks).toString() });
    });
}

/** A range may end in the middle of a character. */
function cleaningSink(): Sink {
  const decoder = new StringDecoder();
  return (bytes) => write(cleanLines(decoder.write(bytes)));
}
