import type { Command } from 'commander';
import type { Session } from '../../../client/session.ts';
import { batchArgument } from '../../options.ts';
import { print, printJson, widthOf } from '../../output.ts';
import { commandLines } from '../../show/batch.ts';

export function define(command: Command, session: Session): void {
  command.addArgument(batchArgument()).action(async (batch: string, { json }: { json?: boolean }) => {
    const summary = await (await session.backend()).herd.pause(batch);
    const { id, state } = summary;
    if (json) return printJson(summary);
    if (state !== 'paused') return print([`${id} is already ending, and starts no more jobs.`]);
    const next = commandLines([[`resume ${id}`, 'let it go on']], widthOf(process.stdout));
    return print([`Paused ${id}. Its live jobs go on, and no more start.`, ...next]);
  });
}
