import { type Command, Option } from 'commander';
import { readBatchFile } from '../../../client/batch-file.ts';
import { noteSentCode } from '../../../client/sent-code.ts';
import type { Session } from '../../../client/session.ts';
import type { SettingFlags } from '../../../client/settings.ts';
import { Problem } from '../../../core/base/problem.ts';
import { otherSites } from '../../../core/batch/targets.ts';
import { checkAddressees } from '../../../emulator/model/faults.ts';
import { idNamed, WORKSPACE } from '../../../emulator/model/identity.ts';
import { MAX_NAME_LENGTH } from '../../../spec/batch/batch-schema.ts';
import { addFileArgument, fileOf, named, nameOption } from '../../az-habits.ts';
import { followToEnd } from '../../following/follow.ts';
import { type StartOptions, startOrResume } from '../../following/start.ts';
import {
  addFollowOptions,
  addRehearsalOptions,
  checkRehearsal,
  datastoreOption,
  type FollowOptions,
  keyOption,
  setOption,
} from '../../options.ts';

interface Options extends FollowOptions, SettingFlags, StartOptions {
  set?: Record<string, string>;
  name?: string;
}

export function define(command: Command, session: Session): void {
  addFileArgument(command)
    .option('--local', "run the jobs' commands on this machine")
    .addOption(datastoreOption())
    .option('--queue', 'send it to the service as a message, through AzureWebJobsStorage')
    .addOption(setOption())
    .addOption(nameOption(MAX_NAME_LENGTH))
    .addOption(new Option('-s, --stream', "print the first item's log as it grows").conflicts('detach'))
    .option('-e, --web', "open the first item's job in Studio")
    .addOption(keyOption())
    .addOption(
      new Option('--retry', 'with --key: if that batch has ended, run what did not succeed').conflicts('queue'),
    )
    .addOption(
      new Option('--cancel-on-exit', 'cancel the batch if this command ends first').conflicts(['detach', 'queue']),
    );
  addRehearsalOptions(addFollowOptions(command)).action(async (_, options: Options) => {
    const file = fileOf(command);
    checkRehearsal(options);
    if (options.retry && options.key === undefined) {
      const remedy = 'Add --key KEY, or use `amlherd retry BATCH`.';
      throw new Problem('invalid', { code: 'no_key', message: '--retry needs a key to find its batch by.', remedy });
    }
    if (session.settings.isRemote && (options.faults ?? options.slots) !== undefined) {
      const message = 'A service keeps its own --faults and --slots.';
      throw new Problem('invalid', { code: 'not_local', message, remedy: 'Give them to `amlherd serve --local`.' });
    }
    if (session.settings.isRemote && options.datastore) {
      const message = "A service's jobs cannot be given folders of this machine.";
      throw new Problem('invalid', {
        code: 'not_local',
        message,
        remedy: 'Leave out --datastore, or unset AMLHERD_URL.',
      });
    }
    const batch = named(await readBatchFile(session, file, { set: options.set }), options.name);
    if (options.local && !session.settings.isRemote) {
      const names = [WORKSPACE, ...otherSites(batch).map(idNamed)].map(({ name }) => name);
      checkAddressees(session.settings.faults, names);
    }
    if (options.queue) return (await import('../../following/enqueue.ts')).runByQueue(session, batch, options);
    const summary = await startOrResume(session, batch, options);
    await noteSentCode(session.settings.home, summary.id, file, batch);
    await followToEnd(session, summary, options);
  });
}
