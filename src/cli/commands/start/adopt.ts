import type { Command } from 'commander';
import type { Session } from '../../../client/session.ts';
import { Problem } from '../../../core/base/problem.ts';
import { parseBatch } from '../../../spec/read-batch.ts';
import { followToEnd } from '../../following/follow.ts';
import { startOrResume } from '../../following/start.ts';
import { addFollowOptions, type FollowOptions, keyOption, setOption } from '../../options.ts';

interface Options extends FollowOptions {
  experiment?: string;
  tag?: string;
  name: string;
  set?: Record<string, string>;
  key?: string;
}

export function define(command: Command, session: Session): void {
  command
    .argument('[jobs...]', 'the names of the jobs to adopt')
    .option('--experiment <name>', 'adopt the jobs of this experiment')
    .option('--tag <key[=value]>', 'adopt the jobs with this tag')
    .option('--name <name>', "the batch's name", 'adopted')
    .addOption(setOption())
    .addOption(keyOption());
  addFollowOptions(command).action(async (jobs: string[], options: Options) => {
    const { experiment, tag, name, set, key } = options;
    const ways = Object.entries({ experiment, tag, jobs: jobs.length > 0 ? jobs : undefined });
    const chosen = ways.filter(([, value]) => value !== undefined);
    if (chosen.length !== 1) {
      const remedy = 'Give either --experiment NAME, or --tag KEY=VALUE, or the names of the jobs.';
      throw new Problem('invalid', { code: 'bad_selection', message: 'It is unclear which jobs to adopt.', remedy });
    }
    const batch = parseBatch({ name, adopt: Object.fromEntries(chosen) }, { set });
    await followToEnd(session, await startOrResume(session, batch, { key }), options);
  });
}
