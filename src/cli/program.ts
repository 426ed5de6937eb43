import { existsSync, readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import type { Session } from '../client/session.ts';
import { cleanLines } from '../support/printable.ts';
import { withAdvice } from './az-habits.ts';
import { CHOOSING_WORKSPACE, COMMANDS, WITHOUT_SETTINGS } from './commands.ts';
import { addWorkspaceOptions } from './options.ts';
import { report } from './output.ts';

const EPILOGUE = `
Try a batch on this machine:  amlherd run batch.yml --local

Exit status: 0 succeeded, 1 failed or canceled, 2 bad input, 3 a service
unreachable or refusing, 4 stopped waiting, 130 interrupted.`;

/** Only the command that `words` begin with is defined in full. */
export async function buildProgram(session: Session, words: string[]): Promise<Command> {
  const program = new Command('amlherd')
    .description('Runs many Azure Machine Learning jobs as one batch.')
    .version(readVersion())
    .helpCommand(false)
    .addHelpText('after', EPILOGUE)
    .exitOverride()
    .configureOutput({ outputError: reportUsage })
    .hook('preAction', async (_, command) => {
      session.flags = command.opts();
      if (!WITHOUT_SETTINGS.includes(words[0] ?? '')) await session.project();
    });
  for (const [heading, entries] of Object.entries(COMMANDS)) {
    for (const { name, summary, load } of entries) {
      const command = program.command(name).summary(summary).helpGroup(`${heading}:`);
      if (name !== words[0]) continue;
      command.description(`${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`);
      command.showHelpAfterError(`See amlherd ${name} --help.`);
      (await load()).define(command, session);
      if (CHOOSING_WORKSPACE.includes(name)) addWorkspaceOptions(command);
      if (!WITHOUT_SETTINGS.includes(name)) command.option('--settings <file>', "settings, in place of the project's");
      command.option('--json', 'print one JSON value');
      // A stored batch knows where it runs, but repeating the flag that started it is no mistake.
      if (!command.options.some(({ long }) => long === '--local')) command.addOption(new Option('--local').hideHelp());
    }
  }
  return program;
}

function reportUsage(error: string): void {
  const text = cleanLines(withAdvice(error.trimEnd()));
  report({ type: 'error', code: 'usage', message: text.replace(/^error: /, ''), remedy: 'See amlherd --help.' }, [
    text,
  ]);
}

function readVersion(): string {
  let file = new URL('package.json', import.meta.url);
  while (!existsSync(file)) file = new URL('../package.json', file);
  return JSON.parse(readFileSync(file, 'utf8')).version;
}
