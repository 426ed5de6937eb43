import { relative } from 'node:path';
import type { Command } from 'commander';
import { changedCode, noteSentCode } from '../../../client/sent-code.ts';
import type { Session } from '../../../client/session.ts';
import type { ItemName } from '../../../core/batch/ids.ts';
import { starterOf } from '../../../core/schedules/firings.ts';
import { isFinished, type Summary } from '../../../core/views/types.ts';
import { isLocalWorkspace } from '../../../hosting/embedded/folders.ts';
import { followToEnd } from '../../following/follow.ts';
import { upload } from '../../following/start.ts';
import { addFollowOptions, batchArgument, type FollowOptions, itemsOption, setOption } from '../../options.ts';
import { note, warn } from '../../output.ts';
import { plural } from '../../show/text.ts';

interface Options extends FollowOptions {
  items?: ItemName[];
  file?: string;
  set?: Record<string, string>;
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(batchArgument())
    .addOption(itemsOption('retry only these items'))
    .option('--file <file>', 'take corrected code, settings and values from this file')
    .addOption(setOption());
  addFollowOptions(command).action(async (batch: string, options: Options) => {
    const { items, file, set } = options;
    const { herd } = await session.backend();
    const before = await herd.get(batch);
    if (/^@latest$/i.test(batch) && !session.flags.local) await warnOfLocalTry(session, before);
    const summary = await (file === undefined
      ? herd.retry(before.id, { items, set })
      : retryFromFile(session, before, file, options));
    if (file === undefined && !isFinished(summary.state)) await warnOfChangedCode(session, before.id);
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

async function retryFromFile(
  session: Session,
  { id, key, workspace }: Summary,
  file: string,
  { items, set }: Options,
): Promise<Summary> {
  const { readBatchFile } = await import('../../../client/batch-file.ts');
  const holes = { dates: starterOf(key) === 'schedule', rows: starterOf(key) === 'trigger' };
  const written = await readBatchFile(session, file, { set, holes });
  const { batch, content } = await upload(session, written, workspace);
  const summary = await (await session.backend()).herd.retry(id, { items, batch, content });
  await noteSentCode(session.settings.home, id, file, written);
  return summary;
}

async function warnOfChangedCode({ settings }: Session, id: string): Promise<void> {
  const changed = await changedCode(settings.home, id);
  if (!changed) return;
  const [folder, file] = [changed.folder, changed.file].map((path) => relative('.', path) || '.');
  warn(
    `The code in ${folder} has changed since it was sent, and this retry runs the old code. To run the new: amlherd retry ${id} --file ${file}`,
  );
}

/** Someone who has tried a failure out with `run --local` may still think of the batch in Azure as their latest. */
async function warnOfLocalTry(session: Session, { id, owner, workspace }: Summary): Promise<void> {
  if (!isLocalWorkspace(workspace) || session.settings.isRemote) return;
  const { value } = await (await session.backend()).herd.list({ owner, limit: 10 });
  const meant = value.find((each) => !isLocalWorkspace(each.workspace));
  if (!meant || meant.counts.failed + meant.counts.canceled === 0) return;
  warn(`@latest is ${id}, which ran on this machine. For your last batch in Azure: amlherd retry ${meant.id}`);
}
