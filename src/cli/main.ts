#!/usr/bin/env node
import { once } from 'node:events';
import { CommanderError } from 'commander';
import { Session } from '../client/session.ts';
import { clean } from '../support/printable.ts';
import { EXIT, reportError } from './exit.ts';
import { repeatSet } from './options.ts';
import { closeLive, flush, note, OutputClosed, warn } from './output.ts';
import { buildProgram } from './program.ts';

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

  const session = new Session(interruption.signal, { warn, prompt: (message) => note([clean(message)]) });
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
