import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import type { Deletion } from '../../batches/control/delete.ts';
import type { Session } from '../../client/session.ts';
import { Problem } from '../../core/base/problem.ts';
import { batchArgument } from '../options.ts';
import { print, printJson } from '../output.ts';
import { plural } from '../show/text.ts';

interface Options {
  jobs?: boolean;
  state?: string[];
  name?: string[];
  keepRecord?: boolean;
  yes?: boolean;
  json?: boolean;
}

const list = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(',').filter(Boolean)];

export function define(command: Command, session: Session): void {
  command
    .addArgument(batchArgument())
    .option('--jobs', 'also delete its jobs from the workspace')
    .option('--state <states>', 'with --jobs: only those that are succeeded, failed or canceled', list)
    .option('--name <names>', 'with --jobs: only those with these names', list)
    .option('--keep-record', "with --jobs: keep the batch's record")
    .option('-y, --yes', 'do not ask')
    .action(async (batch: string, { jobs, state, name, keepRecord, yes, json }: Options) => {
      if (!jobs && (state ?? name ?? keepRecord)) {
        const message = '--state, --name and --keep-record are about deleting jobs.';
        throw new Problem('invalid', { code: 'bad_selection', message, remedy: 'Add --jobs.' });
      }
      const { herd } = await session.backend();
      const request = { jobs: jobs ? { states: state, names: name } : undefined, keepRecord };
      let deletion = await herd.delete(batch, { ...request, dryRun: true });
      if (describe(deletion)) {
        const isAgreed = yes || (await confirm(describe(deletion)));
        deletion = isAgreed ? await herd.delete(deletion.id, request) : { ...deletion, record: false, jobs: [] };
      }
      const outcome = describe(deletion) ? `Deleted ${describe(deletion)}.` : 'Nothing was deleted.';
      await (json ? printJson(deletion) : print([outcome]));
    });
}

/** What a deletion removes, in words. The text is empty if nothing goes. */
function describe({ id, record, jobs }: Deletion): string {
  const parts = [record && 'the record', jobs.length > 0 && plural(jobs.length, 'job')].filter(Boolean);
  return parts.length > 0 ? `${parts.join(' and ')} of ${id}` : '';
}

async function confirm(what: string): Promise<boolean> {
  if (!process.stdin.isTTY) {
    const message = `This would delete ${what}, and there is no terminal to ask in.`;
    throw new Problem('invalid', { code: 'not_confirmed', message, remedy: 'Add --yes.' });
  }
  process.stderr.write(`Delete ${what}? This cannot be undone. [y/N] `);
  for await (const answer of createInterface(process.stdin)) return /^y(es)?$/i.test(answer.trim());
  return false;
}
