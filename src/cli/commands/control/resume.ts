import type { Command } from 'commander';
import type { Session } from '../../../client/session.ts';
import { isFinished } from '../../../core/views/types.ts';
import { followToEnd } from '../../following/follow.ts';
import { addFollowOptions, batchArgument, type FollowOptions } from '../../options.ts';
import { note } from '../../output.ts';

export function define(command: Command, session: Session): void {
  addFollowOptions(command.addArgument(batchArgument())).action(async (batch: string, options: FollowOptions) => {
    const summary = await (await session.backend()).herd.resume(batch);
    note([isFinished(summary.state) ? `${summary.id} has already finished.` : `Resuming ${summary.id}.`]);
    await followToEnd(session, summary, options);
  });
}
