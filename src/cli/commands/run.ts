import type { Command } from 'commander';
import { Problem } from '../../core/problem.ts';
import { unusedClusterSettings } from '../../spec/cluster-unused.ts';
import { readBatchFile } from '../batch-file.ts';
import { type FollowOptions, followToEnd } from '../follow.ts';
import { addFollowOptions, addRehearsalOptions, checkRehearsal, keyOption, setOption } from '../options.ts';
import { warn } from '../output.ts';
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
    .option('--queue', 'send it to the service as a message, through AzureWebJobsStorage')
    .addOption(setOption())
    .addOption(keyOption());
  addRehearsalOptions(addFollowOptions(command)).action(async (file: string, options: Options) => {
    checkRehearsal(options);
    if (session.settings.isRemote && (options.faults ?? options.slots) !== undefined) {
      const message = 'A service keeps its own --faults and --slots.';
      throw new Problem('invalid', { code: 'not_local', message, remedy: 'Give them to `amlherd serve --local`.' });
    }
    const batch = await readBatchFile(session, file, { set: options.set });
    for (const line of unusedClusterSettings(batch)) warn(line);
    if (options.queue) return (await import('../enqueue.ts')).runByQueue(session, batch, options);
    await followToEnd(session, await startOrResume(session, batch, options.key), options);
  });
}
