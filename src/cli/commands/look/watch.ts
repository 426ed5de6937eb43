import type { Command } from 'commander';
import type { Session } from '../../../client/session.ts';
import { isFinished } from '../../../core/views/types.ts';
import { exitStatusOf } from '../../exit.ts';
import { conclude, follow } from '../../following/follow.ts';
import { type FollowOptions, optionalBatchArgument, timeoutOption } from '../../options.ts';

export function define(command: Command, session: Session): void {
  command
    .addArgument(optionalBatchArgument())
    .addOption(timeoutOption())
    .option('--exit-status', 'exit with 1 if the batch fails or is canceled')
    .action(async (batch: string, options: FollowOptions & { exitStatus?: boolean }) => {
      const { herd } = await session.backend();
      const summary = await follow(session, await herd.get(batch), options);
      if (options.exitStatus || !isFinished(summary.state)) process.exitCode = exitStatusOf(summary.state);
      await conclude(session, summary, options);
    });
}
