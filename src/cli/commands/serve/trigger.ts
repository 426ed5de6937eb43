import { Argument, type Command, Option } from 'commander';
import type { Session } from '../../../client/session.ts';
import { TRIGGER_OVERLAPS, type Trigger } from '../../../core/schedules/trigger.ts';
import { check, triggerBody } from '../../../spec/requests.ts';
import { triggerLines, triggerTable } from '../../show/schedule.ts';
import {
  addStarterOptions,
  checkOnlyFor,
  manage,
  STARTER_ACTIONS,
  type StarterOptions,
  submissionOf,
} from '../../stored-batch.ts';

const SETTINGS = ['prefix', 'pattern', 'gather', 'overlap', 'template', 'file', 'set'];
const EXAMPLE = 'amlherd trigger set score --prefix https://ACCOUNT.blob.core.windows.net/inbox/ --file score.yml';

interface Options extends StarterOptions {
  prefix?: string;
  pattern?: string | string[];
  gather?: string;
  overlap?: string;
}

const oneOrMore = (text: string, earlier?: string | string[]): string | string[] =>
  earlier ? [earlier, text].flat() : text;

export function define(command: Command, session: Session): void {
  command
    .addArgument(new Argument('[action]').choices(STARTER_ACTIONS).default('list'))
    .argument('[name]', "the trigger's name")
    .option('--prefix <address>', "the start of the blobs' addresses")
    .option('--pattern <glob>', 'only paths like this below the prefix, as in "*.csv"; repeatable', oneOrMore)
    .option('--gather <duration>', 'how long to gather blobs, from the first (default: 1m)')
    .addOption(
      new Option('--overlap <policy>', 'if its last batch is unfinished (default: queue)').choices(TRIGGER_OVERLAPS),
    );
  addStarterOptions(command)
    .addHelpText('after', `\nExample:\n  ${EXAMPLE}`)
    .action(async (action: (typeof STARTER_ACTIONS)[number], name: string | undefined, options: Options) => {
      checkOnlyFor(action, 'set', options, SETTINGS, 'amlherd trigger set NAME --prefix ...');
      session.flags = { ...session.flags, forService: true };
      const { triggers: starters } = await (await session.backend()).catalog();
      const shows = { table: triggerTable, lines: triggerLines };
      const managed = { kind: 'trigger' as const, starters, read: () => read(session, options), ...shows };
      await manage(session, managed, action, name, options.json);
    });
}

/** The source is checked before anything is uploaded. */
async function read(session: Session, options: Options): Promise<Trigger> {
  const { prefix, pattern, gather, overlap } = options;
  const source = check(triggerBody, { prefix, pattern, gather, overlap, batch: {} });
  return { ...source, batch: await submissionOf(session, options, { rows: true }) };
}
