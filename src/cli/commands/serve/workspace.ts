import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import type { Session } from '../../../client/session.ts';
import { Problem } from '../../../core/base/problem.ts';
import { checkAddressees } from '../../../emulator/model/faults.ts';
import { idNamed, WORKSPACE } from '../../../emulator/model/identity.ts';
import { openFolder, settingsFor } from '../../../hosting/embedded/folders.ts';
import { offeredSecrets } from '../../../hosting/embedded/secrets.ts';
import { clean } from '../../../support/printable.ts';
import { addRehearsalOptions, wholeNumber } from '../../options.ts';
import { note, print, printJson } from '../../output.ts';

interface Options {
  port?: number;
  folder?: string;
  also?: string[];
  json?: boolean;
}

function workspaceList(text: string, earlier: string[] = []): string[] {
  const names = text.split(',').map((name) => name.trim());
  if (names.every((name) => /^([\w.-]+\/){0,2}[\w-]+$/.test(name))) return [...earlier, ...names];
  throw new InvalidArgumentError('Write each as NAME, GROUP/NAME or SUBSCRIPTION/GROUP/NAME, with commas between.');
}

export function define(command: Command, session: Session): void {
  command
    .option('--port <number>', 'the port on 127.0.0.1 (default: any free one)', wholeNumber(0, 65_535))
    .option('--folder <path>', 'where its jobs, logs and outputs are kept (default: under AMLHERD_HOME)')
    .option('--also <workspaces>', 'more workspaces at the same address, as in lab-eu,research/lab-us', workspaceList);
  addRehearsalOptions(command).action(async ({ port = 0, folder: named, also = [], json }: Options) => {
    const { home, faults, slots, variables } = session.settings;
    const folder = resolve(named ?? join(home, 'workspaces', 'served'));
    const others = also.map(idNamed);
    checkAddressees(
      faults,
      [WORKSPACE, ...others].map(({ name }) => name),
    );
    const opened = await openFolder(folder, { port, others, faults, slots, secrets: offeredSecrets(variables) });
    if (!opened) {
      const message = 'Another process is serving this workspace.';
      const remedy = 'Use that one, or give this one its own --folder.';
      throw new Problem('conflict', { code: 'workspace_busy', place: folder, message, remedy });
    }
    session.onClose(opened.close);
    session.farewell = () => ['Stopped, with the commands that were running. The same command brings its jobs back.'];

    const settings = { ...settingsFor(opened), ...(also.length > 0 && { AMLHERD_WORKSPACES: also.join() }) };
    note([
      `A local workspace is serving ${clean(folder)}.`,
      'Paste these settings into another shell. Ctrl-C stops it.',
    ]);
    await (json ? printJson(settings) : print(Object.entries(settings).map((pair) => `export ${pair.join('=')}`)));
    await once(session.interrupted, 'abort');
  });
}
