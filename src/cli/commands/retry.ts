import type { Command } from 'commander';
import type { RetryRequest } from '../../batches/control/control.ts';
import type { Session } from '../../client/session.ts';
import { isFinished, type Summary } from '../../core/views/types.ts';
import { followToEnd } from '../following/follow.ts';
import { upload } from '../following/start.ts';
import { addFollowOptions, batchArgument, type FollowOptions, itemsOption, setOption } from '../options.ts';
import { note } from '../output.ts';
import { plural } from '../show/text.ts';

interface Options extends FollowOptions {
  items?: number[];
  file?: string;
  set?: Record<string, string>;
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(batchArgument())
    .addOption(itemsOption('retry only these items'))
    .option('--file <file>', 'take corrected code and settings from this file, which must have the same items')
    .addOption(setOption());
  addFollowOptions(command).action(async (batch: string, options: Options) => {
    const { items, file, set } = options;
    const { herd } = await session.backend();
    const before = await herd.get(batch);
    const summary = await herd.retry(before.id, { items, ...(await readFix(session, before, options)) });
    const count = items?.length ?? before.counts.failed + before.counts.canceled;
    // With no failed item, a retry reads the metrics again, or runs the `then` job again.
    const what = count > 0 ? plural(count, 'item') : 'what is left';
    const how = file !== undefined || set ? ', as corrected' : '';
    note([
      isFinished(summary.state) ? `${before.id} has nothing to retry.` : `Retrying ${what} of ${before.id}${how}.`,
    ]);
    await followToEnd(session, summary, options);
  });
}

async function readFix(session: Session, { workspace }: Summary, { file, set }: Options): Promise<RetryRequest> {
  if (file === undefined) return { set };
  const { readBatchFile } = await import('../../client/batch-file.ts');
  const { batch, content } = await upload(session, await readBatchFile(session, file, { set }), workspace);
  return { batch, content };
}
