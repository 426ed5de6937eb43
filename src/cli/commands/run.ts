import type { Command } from 'commander';
import { Problem } from '../../core/problem.ts';
import { readBatch } from '../../spec/read-batch.ts';
import { type FollowOptions, followToEnd } from '../follow.ts';
import { addFollowOptions, addRehearsalOptions, keyOption, setOption } from '../options.ts';
import type { Session } from '../session.ts';
import type { SettingFlags } from '../settings.ts';
import { startOrResume } from '../start.ts';

interface Options extends FollowOptions, SettingFlags {
  set?: Record<string, string>;
  key?: string;
}

export function define(command: Command, session: Session): void {
  command
    .argument('<file>', 'a batch file, or an Azure ML job file')
    .option('--local', "run the jobs' commands on this machine")
    .addOption(setOption())
    .addOption(keyOption());
  addRehearsalOptions(addFollowOptions(command)).action(async (file: string, options: Options) => {
    checkRehearsal(options);
    const batch = await readBatch(file, { set: options.set });
    await followToEnd(session, await startOrResume(session, batch, options.key), options);
  });
}

/** Someone who means to rehearse must not end up paying for real jobs. */
function checkRehearsal({ local, faults, slots }: Options): void {
  if (local || (faults === undefined && slots === undefined)) return;
  throw new Problem('invalid', {
    code: 'not_local',
    message: `${faults === undefined ? '--slots' : '--faults'} is for the local workspace.`,
    remedy: 'Add --local, or give it to `amlherd workspace`.',
  });
}
