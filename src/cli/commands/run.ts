import { type Command, Option } from 'commander';
import { Problem } from '../../core/problem.ts';
import { readBatchFile } from '../batch-file.ts';
import { type FollowOptions, followToEnd } from '../follow.ts';
import { addFollowOptions, addRehearsalOptions, checkRehearsal, keyOption, setOption } from '../options.ts';
import type { Session } from '../session.ts';
import type { SettingFlags } from '../settings.ts';
import { type StartOptions, startOrResume } from '../start.ts';

interface Options extends FollowOptions, SettingFlags, StartOptions {
  set?: Record<string, string>;
}

export function define(command: Command, session: Session): void {
  command
    .argument('<file>', 'a batch file, or an Azure ML job file')
    .option('--local', "run the jobs' commands on this machine")
    .option('--queue', 'send it to the service as a message, through AzureWebJobsStorage')
    .addOption(setOption())
    .addOption(keyOption())
    .addOption(
      new Option('--retry', 'with --key: if that batch has ended, run what did not succeed').conflicts('queue'),
    )
    .addOption(
      new Option('--cancel-on-exit', 'cancel the batch if this command ends first').conflicts(['detach', 'queue']),
    );
  addRehearsalOptions(addFollowOptions(command)).action(async (file: string, options: Options) => {
    checkRehearsal(options);
    if (options.retry && options.key === undefined) {
      const remedy = 'Add --key KEY, or use `amlherd retry BATCH`.';
      throw new Problem('invalid', { code: 'no_key', message: '--retry needs a key to find its batch by.', remedy });
    }
    if (session.settings.isRemote && (options.faults ?? options.slots) !== undefined) {
      const message = 'A service keeps its own --faults and --slots.';
      throw new Problem('invalid', { code: 'not_local', message, remedy: 'Give them to `amlherd serve --local`.' });
    }
    const batch = await readBatchFile(session, file, { set: options.set });
    if (options.queue) return (await import('../enqueue.ts')).runByQueue(session, batch, options);
    await followToEnd(session, await startOrResume(session, batch, options), options);
  });
}
