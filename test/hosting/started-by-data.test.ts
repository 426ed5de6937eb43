// The rehearsal of docs/guides/started-by-data.md, with real processes, a real queue and a real webhook.
import { QueueClient } from '@azure/storage-queue';
import { expect, onTestFinished, test } from 'vitest';
import { startAzurite } from '../support/azurite.ts';
import { blobCreated, INBOX } from '../support/blob-events.ts';
import { eventually, project } from '../support/command-line.ts';
import { startWebhook } from '../support/webhook.ts';

const fileOf = (command, more) =>
  JSON.stringify({ job: { code: './src', command, environment: 'azureml:env:1' }, poll: '1s', retry: 1, ...more });

test('blobs that land before and after a kill are one batch, whose failure reaches the channel', async () => {
  const [azurite, webhook] = [await startAzurite(), await startWebhook()];
  onTestFinished(() => Promise.all([azurite.stop(), webhook.stop()]));
  const [operator, user] = [
    project(),
    project({
      'src/score.sh': 'test "$1" != "bad one.csv" || { echo "ValueError: no header" >&2; exit 1; }',
      'score.yml': fileOf('sh score.sh ${{inputs.path}}', { notify: 'team' }),
      'daily.yml': fileOf('echo of ${{schedule.date}}'),
    }),
  ];
  const settings = { AzureWebJobsStorage: azurite.connection, AMLHERD_NOTIFY_TEAM: `slack+${webhook.url}` };
  Object.assign(operator.variables, settings, { AMLHERD_KEY: 'sesame' });
  async function serve() {
    const server = operator.start('serve', '--local', '--port', 0);
    await eventually(() => server.output.stdout).toContain('AMLHERD_URL=');
    Object.assign(user.variables, {
      AMLHERD_URL: /AMLHERD_URL=(.*)/.exec(server.output.stdout)[1],
      AMLHERD_KEY: 'sesame',
    });
    return server;
  }
  const queue = new QueueClient(azurite.connection, 'amlherd-blob-events');
  async function land(waiting, ...paths) {
    for (const path of paths) await queue.sendMessage(JSON.stringify(blobCreated(path)));
    await eventually(async () => (await user.json('trigger', 'show', 'score')).waiting).toBe(waiting);
  }

  const first = await serve();
  await user.json('publish', 'score.yml');
  await user.json('trigger', 'set', 'score', '--prefix', INBOX, '--gather', '1s', '--template', 'score');
  await user.json('trigger', 'pause', 'score');
  await land(1, 'a.csv');
  await first.kill();
  await serve();
  await land(3, 'a.csv', 'bad one.csv');
  await user.json('trigger', 'resume', 'score');

  await user.json('schedule', 'set', 'daily', '--cron', '0 0 1 1 *', '--file', 'daily.yml');
  const { id } = await user.json('schedule', 'run', 'daily', '--at', '2026-01-01');
  expect((await user.amlherd('logs', id, 0)).stdout).toContain('of 2026-01-01');

  await eventually(() => webhook.received).toHaveLength(1);
  expect(webhook.received[0].body.blocks.map(({ text }) => text.text).join('\n')).toMatch(
    /^score failed\n1 item, program: ValueError: no header\n2 items: 1 succeeded, 1 failed\n.*api\/dashboard#batch=score-/s,
  );
  expect((await user.amlherd('trigger', 'show', 'score')).stdout).toMatch(/failed +score-\w+ \(2 blobs\)/);

  user.write('src/score.sh', 'true');
  const [{ batch }] = (await user.json('trigger', 'show', 'score')).firings;
  expect(await user.json('retry', batch, '--file', 'score.yml')).toMatchObject({ state: 'succeeded', attempts: 3 });
}, 240_000);
