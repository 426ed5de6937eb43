import { Argument, type Command, Option } from 'commander';
import type { Session } from '../../../client/session.ts';
import { OVERLAPS, type Schedule } from '../../../core/schedules/schedule.ts';
import { isFinished } from '../../../core/views/types.ts';
import { check, runBody, scheduleBody } from '../../../spec/requests.ts';
import { followToEnd } from '../../following/follow.ts';
import { addFollowOptions, type FollowOptions } from '../../options.ts';
import { note } from '../../output.ts';
import { scheduleLines, scheduleTable } from '../../show/schedule.ts';
import {
  addStarterOptions,
  checkOnlyFor,
  manage,
  STARTER_ACTIONS,
  type StarterOptions,
  submissionOf,
  usage,
} from '../../stored-batch.ts';

const ACTIONS = [...STARTER_ACTIONS, 'run'] as const;
const SETTINGS = ['cron', 'timezone', 'overlap', 'catchUp', 'template', 'file', 'set'];

interface Options extends StarterOptions, FollowOptions {
  cron?: string;
  timezone?: string;
  overlap?: string;
  catchUp?: string;
  at?: string;
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(new Argument('[action]').choices(ACTIONS).default('list'))
    .argument('[name]', "the schedule's name")
    .option('--cron <expression>', 'when, as in "30 2 * * 1-5"')
    .option('--timezone <zone>', 'whose clocks, as in Europe/Berlin (default: UTC)')
    .addOption(new Option('--overlap <policy>', 'if its last batch is unfinished (default: skip)').choices(OVERLAPS))
    .option('--catch-up <duration>', 'how late a missed time may still start (default: 1d)');
  addStarterOptions(command).option('--at <slot>', 'with run: a day, or a time with its zone (default: now)');
  addFollowOptions(command)
    .addHelpText('after', '\nExample:\n  amlherd schedule set nightly --cron "30 2 * * *" --template train')
    .action(async (action: (typeof ACTIONS)[number], name: string | undefined, options: Options) => {
      checkOnlyFor(action, 'set', options, SETTINGS, 'amlherd schedule set NAME --cron ...');
      checkOnlyFor(action, 'run', options, ['at', 'detach', 'timeout'], 'amlherd schedule run NAME --at DAY');
      session.flags = { ...session.flags, forService: true };
      const { schedules: starters } = await (await session.backend()).catalog();
      if (action !== 'run') {
        const shows = { table: scheduleTable, lines: scheduleLines };
        const managed = { kind: 'schedule' as const, starters, read: () => read(session, options), ...shows };
        return manage(session, managed, action, name, options.json);
      }
      if (name === undefined) throw usage('amlherd schedule run NAME');
      const summary = await starters.run(name, check(runBody, { at: options.at }));
      const { id, state } = summary;
      note([
        isFinished(state) ? `That slot has run, as ${id}. To run it again: amlherd retry ${id}` : `Started ${id}.`,
      ]);
      await followToEnd(session, summary, options);
    });
}

/** The timing is checked before anything is uploaded. */
async function read(session: Session, options: Options): Promise<Schedule> {
  const { cron, timezone, overlap, catchUp } = options;
  const timing = check(scheduleBody, { cron, timezone, overlap, catch_up: catchUp, batch: {} });
  return { ...timing, batch: await submissionOf(session, options, { dates: true }) };
}
