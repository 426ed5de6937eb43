#!/usr/bin/env node
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { Command, CommanderError, Option } from 'commander';
import { CHOOSING_WORKSPACE, COMMANDS, WITHOUT_SETTINGS } from './commands.ts';
import { EXIT, reportError } from './exit.ts';
import { addWorkspaceOptions, repeatSet } from './options.ts';
import { closeLive, flush, note, OutputClosed } from './output.ts';
import { Session } from './session.ts';
import { cleanLines } from './show/text.ts';

const EPILOGUE = `
Try a batch on this machine:  amlherd run batch.yml --local

Exit status: 0 succeeded, 1 failed or canceled, 2 bad input, 3 a service
unreachable or refusing, 4 stopped waiting, 130 interrupted.`;

async function buildProgram(session: Session, words: string[]): Promise<Command> {
  const program = new Command('amlherd')
    .description('Runs many Azure Machine Learning jobs as one batch.')
    .version(readVersion())
    .helpCommand(false)
    .addHelpText('after', EPILOGUE)
    .exitOverride()
    .configureOutput({ outputError: (text) => note([cleanLines(text.trimEnd())]) })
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

function readVersion(): string {
  let file = new URL('package.json', import.meta.url);
  while (!existsSync(file)) file = new URL('../package.json', file);
  return JSON.parse(readFileSync(file, 'utf8')).version;
}

async function runCommand(session: Session, typed: string[]): Promise<void> {
  const words = typed[0] === 'help' ? [...typed.slice(1), '--help'] : repeatSet(typed);
  await (await buildProgram(session, words)).parseAsync(words, { from: 'user' });
}

function statusAfter(error: unknown): typeof process.exitCode {
  if (error instanceof OutputClosed) return process.exitCode;
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
  return reportError(error);
}

async function main(): Promise<void> {
  const interruption = new AbortController();
  const interrupted = once(interruption.signal, 'abort');
  // Every signal counts as the first: npm passes on a Ctrl-C that the terminal has already sent to us.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());
  // A failed write also reports through its callback. Unheard, this event would end the process in mid-batch.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const crashed = new Promise((_, reject) => process.on('uncaughtException', reject));

  const session = new Session(interruption.signal);
  let status: typeof process.exitCode;
  try {
    await Promise.race([runCommand(session, process.argv.slice(2)), interrupted, crashed]);
    closeLive();
    if (session.interrupted.aborted) note(session.farewell?.() ?? []);
    status = session.interrupted.aborted ? EXIT.interrupted : process.exitCode;
  } catch (error) {
    closeLive();
    status = statusAfter(error);
  }
  await session.close().catch(reportError);
  await flush();
  // Requests that are still under way are not waited for. The ledger is as safe as after a crash.
  process.exit(status);
}

await main();
