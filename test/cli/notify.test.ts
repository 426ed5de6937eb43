import { expect, it, onTestFinished } from 'vitest';
import { batchFile, project } from '../support/command-line.ts';
import { startWebhook } from '../support/webhook.ts';

async function withWebhook(answer) {
  const webhook = await startWebhook(answer);
  onTestFinished(webhook.stop);
  const here = project({
    'bad.yml': batchFile('env > "$HERE/env"; exit 1', 1, { retry: 1 }),
    'good.yml': batchFile('true'),
  });
  Object.assign(here.variables, { AMLHERD_NOTIFY_TEAM: webhook.url, AMLHERD_NOTIFY: 'team' });
  return { ...here, webhook };
}

it('tells of a failed run before it exits, through a refusal, and keeps the address from the job', async () => {
  const { amlherd, webhook, lines } = await withWebhook((count) => [count === 1 ? 503 : 200]);
  const { status, stderr } = await amlherd('run', 'bad.yml', '--local');
  expect([status, webhook.received.map(({ body }) => body.data.state)]).toEqual([1, ['failed', 'failed']]);
  expect(stderr).not.toContain('has not been told');
  expect(lines('env').filter((line) => /^AMLHERD_(NOTIFY|ITEM)/.test(line))).toEqual(['AMLHERD_ITEM=0']);
});

it('says who has not been told, and tells them with the next run', async () => {
  let status = 500;
  const { amlherd, webhook } = await withWebhook(() => [status]);
  const { stderr } = await amlherd('run', 'bad.yml', '--local');
  expect(stderr).toMatch(/The channel team has not been told of bad-\w+\. It answered 500\./);
  expect(stderr).not.toContain('s3cr3t');
  status = 200;
  const refused = webhook.received.length;
  expect(await amlherd('run', 'good.yml', '--local')).toMatchObject({ status: 0 });
  expect(webhook.received.slice(refused)).toMatchObject([{ body: { data: { name: 'bad' } } }]);
});
