import type { Command } from 'commander';
import { isFinished } from '../../core/views.ts';
import { type FollowOptions, followToEnd } from '../follow.ts';
import { addFollowOptions, batchArgument } from '../options.ts';
import { note } from '../output.ts';
import type { Session } from '../session.ts';

export function define(command: Command, session: Session): void {
  addFollowOptions(command.addArgument(batchArgument())).action(async (batch: string, options: FollowOptions) => {
    const summary = await (await session.backend()).herd.resume(batch);
    note([isFinished(summary.state) ? `${summary.id} has already finished.` : `Resuming ${summary.id}.`]);
    await followToEnd(session, summary, options);
  });
}
