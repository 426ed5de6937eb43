import { Argument, type Command, Option } from 'commander';
import { allOf } from '../../client/pages.ts';
import type { Session } from '../../client/session.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Submission } from '../../core/batch/batch.ts';
import { OVERLAPS, type Schedule } from '../../core/schedules/schedule.ts';
import { check, checkName, scheduleBody } from '../../spec/requests.ts';
import { setOption } from '../options.ts';
import { note, print, printJson, sayWarnings } from '../output.ts';
import { scheduleLines, scheduleTable } from '../show/schedule.ts';
import { readForService } from '../stored-batch.ts';

const ACTIONS = ['list', 'show', 'set', 'delete'] as const;

interface Options {
  cron?: string;
  timezone?: string;
  overlap?: string;
  catchUp?: string;
  file?: string;
  template?: string;
  set?: Record<string, string>;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(new Argument('[action]').choices(ACTIONS).default('list'))
    .argument('[name]', "the schedule's name")
    .option('--cron <expression>', 'when, as in "30 2 * * 1-5"')
    .option('--timezone <zone>', 'whose clocks, as in Europe/Berlin (default: UTC)')
    .addOption(new Option('--overlap <policy>', 'if its last batch is unfinished (default: skip)').choices(OVERLAPS))
    .option('--catch-up <duration>', 'how late a missed time may still start (default: 1d)')
    .option('--template <name>', 'start this template')
    .addOption(new Option('--file <file>', 'start this file, as it is now').conflicts('template'))
    .addOption(setOption())
    .option('--local', 'for `amlherd serve --local`')
    .addHelpText('after', '\nExample:\n  amlherd schedule set nightly --cron "30 2 * * *" --template train')
    .action(async (action: (typeof ACTIONS)[number], name: string | undefined, options: Options) => {
      if (action !== 'set' && options.cron !== undefined) throw usage(`amlherd schedule set NAME --cron ...`);
      session.flags = { ...session.flags, forService: true };
      const { schedules } = await (await session.backend()).catalog();
      if (action === 'list') {
        const all = await allOf((cursor) => schedules.list({ cursor }).then(sayWarnings));
        if (options.json) return printJson(all);
        return all.length > 0
          ? print(scheduleTable(all))
          : note(['No schedules. `amlherd schedule --help` shows how to set one.']);
      }
      if (name === undefined) throw usage(`amlherd schedule ${action} NAME`);
      if (action === 'delete') {
        await schedules.delete(name);
        return options.json ? printJson({ deleted: name }) : print([`Deleted the schedule ${name}.`]);
      }
      const shown = await (action === 'show'
        ? schedules.get(name)
        : schedules.put(checkName(name), await read(session, options)));
      await (options.json ? printJson(shown) : print(scheduleLines(shown)));
      if (!session.settings.isRemote) note(['It starts batches only while `amlherd serve` runs in this folder.']);
    });
}

/** The timing is checked before anything is uploaded. */
async function read(session: Session, options: Options): Promise<Schedule> {
  const { cron, timezone, overlap, catchUp } = options;
  const timing = check(scheduleBody, { cron, timezone, overlap, catch_up: catchUp, batch: {} });
  return { ...timing, batch: await submissionOf(session, options) };
}

async function submissionOf(session: Session, { file, template, set }: Options): Promise<Submission> {
  if (template !== undefined) return { template, set };
  if (file !== undefined) return readForService(session, file, set);
  throw usage('amlherd schedule set NAME --cron EXPRESSION, with --template NAME or --file FILE');
}

const usage = (form: string): Problem =>
  new Problem('invalid', { code: 'bad_usage', message: 'Part of the command is missing.', remedy: `Write: ${form}` });
