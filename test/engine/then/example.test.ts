import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { QueueServiceClient } from '@azure/storage-queue';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../../src/api/client.ts';
import { startAzurite } from '../../support/azurite.ts';
import { eventually, project } from '../../support/command-line.ts';

const example = (name) => fileURLToPath(new URL(`../../../examples/nightly-scoring/${name}`, import.meta.url));

test("the example scores the files that a queue message names, and merges them into the night's report", async () => {
  const azurite = await startAzurite();
  onTestFinished(azurite.stop);
  const here = project();
  here.variables.AzureWebJobsStorage = azurite.connection;
  const server = here.start('serve', '--port', 0, '--local');
  await eventually(() => server.output.stdout || server.output.stderr).toContain('AMLHERD_KEY=');
  for (const [, name, value] of server.output.stdout.matchAll(/^export (\w+)=(.*)$/gm)) here.variables[name] = value;
  await here.json('publish', example('batch.yml'));

  const requests = QueueServiceClient.fromConnectionString(azurite.connection).getQueueClient('amlherd-requests');
  await requests.sendMessage(readFileSync(example('message.json'), 'base64'));
  const client = createClient({ url: here.variables.AMLHERD_URL, key: here.variables.AMLHERD_KEY });
  const summary = async () => (await client.list({ key: 'night-42' })).value[0];
  await eventually(async () => (await summary())?.endedAt).toBeDefined();
  expect(await summary()).toMatchObject({ state: 'succeeded', counts: { total: 2 }, then: { state: 'succeeded' } });

  const reports = readdirSync(here.path('.amlherd'), { recursive: true }).filter((path) => path.endsWith('report.csv'));
  expect(reports.map((path) => here.lines(`.amlherd/${path}`))).toEqual([
    ['file,score', 'kettle.txt,4', 'lamp.txt,0', 'radio.txt,-3'],
  ]);
});
