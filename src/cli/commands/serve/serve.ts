import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Command } from 'commander';
import type { Session } from '../../../client/session.ts';
import type { SettingFlags } from '../../../client/settings.ts';
import type { ProblemReport } from '../../../core/base/problem-report.ts';
import type { Summary } from '../../../core/views/types.ts';
import { type CloudEvent, QUEUES } from '../../../engine/services.ts';
import { startService } from '../../../hosting/serve.ts';
import { clean } from '../../../support/printable.ts';
import { namesStorage } from '../../../support/storage-account.ts';
import { addRehearsalOptions, checkRehearsal, wholeNumber } from '../../options.ts';
import { note, print, printJson, warn } from '../../output.ts';
import { timeOfDay } from '../../show/text.ts';

interface Options extends SettingFlags {
  port: number;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .option('--port <number>', 'the port on 127.0.0.1, or 0 for any free one', wholeNumber(0, 65_535), 7071)
    .option('--local', "run the jobs' commands on this machine, for whoever has the key");
  addRehearsalOptions(command).action(async (options: Options) => {
    checkRehearsal(options);
    const { settings } = session;
    const given = settings.variables.AMLHERD_KEY?.trim();
    const key = given || randomBytes(24).toString('hex');
    const url = await startService({ ...settings, port: options.port, key, warn, onEvent }, (cleanUp) =>
      session.onClose(cleanUp),
    );
    session.farewell = () => ['Stopped. The same command goes on with the unfinished batches.'];

    note([
      `amlherd is serving, with its jobs ${settings.local ? 'on this machine' : 'in Azure ML'}.`,
      namesStorage(settings.variables)
        ? `It keeps batches in the storage account, and reads ${QUEUES.requests}.`
        : `It keeps batches in ${clean(settings.home)}. For queues, set AzureWebJobsStorage.`,
      `Its dashboard is at ${url}, and asks for the key.`,
      'Paste these settings into another shell, where `amlherd open` shows the dashboard. Ctrl-C stops it.',
    ]);
    const shown = { AMLHERD_URL: url, ...(!given && { AMLHERD_KEY: key }) };
    await (options.json ? printJson(shown) : print(Object.entries(shown).map((pair) => `export ${pair.join('=')}`)));
    await once(session.interrupted, 'abort');
  });
}

function onEvent({ type, subject, time, data }: CloudEvent): void {
  const what =
    type === 'amlherd.batch.finished'
      ? (data as Summary).state
      : `rejected: ${(data as { problem: ProblemReport }).problem.detail}`;
  note([clean(`${timeOfDay(time)} ${subject} ${what}`)]);
}
