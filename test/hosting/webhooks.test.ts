import { expect, it, onTestFinished } from 'vitest';
import { channelsFrom } from '../../src/hosting/webhooks/channels.ts';
import { formatOf } from '../../src/hosting/webhooks/formats.ts';
import { startWebhook } from '../support/webhook.ts';

const NASTY = '<!channel> <at>all</at> [win](https://a.invalid) *now* & @here';
const event = {
  id: 'nightly-1/1',
  type: 'amlherd.batch.finished',
  data: {
    ...{ id: 'nightly-1', name: 'nightly', owner: 'trigger', state: 'failed', nodeHours: 3.251 },
    ...{ createdAt: '2030-01-01T00:00:00Z', endedAt: '2030-01-01T00:41:07Z', link: 'https://service.invalid/#a' },
    counts: { total: 1040, succeeded: 1038, failed: 2 },
    failures: [{ cause: 'program', count: 2, message: NASTY }],
  },
};

async function send(prefix, answer) {
  const { url, received, stop } = await startWebhook(answer);
  onTestFinished(stop);
  const channels = channelsFrom({ AMLHERD_NOTIFY_ML_TEAM: prefix + url, AMLHERD_NOTIFY: 'ml-team' });
  const post = (timeoutMs = 60_000) => channels.post(channels.fallback, event, timeoutMs);
  return { received, stop, post };
}

it('sends a plain webhook the event', async () => {
  const { post, received } = await send('');
  expect([await post(), received]).toEqual([undefined, [{ path: '/hook/s3cr3t', body: event }]]);
});

it("gives Teams a card in which users' text is no markup", async () => {
  const { post, received } = await send('teams+');
  await post();
  const [{ content }] = received[0].body.attachments;
  expect(content.body.flatMap(({ inlines }) => inlines).map(({ type, text }) => `${type} ${text}`)).toEqual([
    'TextRun nightly failed',
    `TextRun 2 items, program: ${NASTY}`,
    'TextRun 1,040 items: 1,038 succeeded, 2 failed',
    'TextRun Cost: 3.25 node-hours, in 41m 7s',
    'TextRun Started by trigger. To see more: amlherd status nightly-1',
  ]);
  expect(content.actions).toMatchObject([{ url: event.data.link }]);
});

it('gives Slack blocks in which only the link is markup', async () => {
  const { post, received } = await send('slack+');
  await post();
  const texts = received[0].body.blocks.map(({ text }) => text);
  expect(texts[1]).toMatchObject({ type: 'plain_text', text: expect.stringContaining('&lt;!channel&gt;') });
  expect(texts.filter(({ type, text }) => type !== 'plain_text' || text.includes('<'))).toMatchObject([
    { text: `<${event.data.link}|Open>` },
  ]);
});

it.each([
  ['hooks.slack.com', 'slack'],
  ['acme.webhook.office.com', 'teams'],
  ['prod-1.westeurope.logic.azure.com', 'teams'],
  ['default1.2.environment.api.powerplatform.com', 'teams'],
  ['hooks.slack.com.invalid', 'json'],
])('takes the host %s for %s', (hostname, format) => expect(formatOf({ hostname })).toBe(format));

it('says why a delivery failed, without the address, and follows no redirect', async () => {
  const { post, received, stop } = await send('', (count) => [[307, { location: '/elsewhere' }], [500]][count - 1]);
  expect(await post()).toBe('It answered 307, and redirects are not followed.');
  expect(await post()).toBe('It answered 500.');
  expect(received.map(({ path }) => path)).toEqual(['/hook/s3cr3t', '/hook/s3cr3t']);
  expect(await post(50)).toBe('It gave no answer in 0.05 seconds.');
  stop();
  expect(await post()).toMatch(/^It could not be reached \(\w+\)\.$/);
});

it.each([
  ['AMLHERD_NOTIFY_TEAM', 'http://hooks.invalid/s3cr3t'],
  ['AMLHERD_NOTIFY_TEAM', 'https://me:s3cr3t@hooks.invalid/'],
  ['AMLHERD_NOTIFY_TEAM', 's3cr3t'],
  ['AMLHERD_NOTIFY', 'https://hooks.invalid/s3cr3t'],
  ['AMLHERD_PUBLIC_URL', 's3cr3t'],
])('refuses %s=%s by its name alone', (place, value) => {
  const said = expect.not.stringMatching(/s3cr3t/i);
  expect(() => channelsFrom({ [place]: value })).toThrow(
    expect.objectContaining({ place, message: said, remedy: said }),
  );
});

it('takes a Key Vault reference that Azure did not resolve for a dead webhook', async () => {
  const channels = channelsFrom({ AMLHERD_NOTIFY_TEAM: '@Microsoft.KeyVault(VaultName=v;SecretName=s)' });
  expect(await channels.post('team', event, 1)).toContain('Key Vault');
});
