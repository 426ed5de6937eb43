import { request } from 'node:http';
import { app as functions } from '@azure/functions';
import { QueueServiceClient } from '@azure/storage-queue';
import { describe, expect, it, onTestFinished } from 'vitest';
import { MINUTE } from '../../../src/core/base/time.ts';
import { loadApp } from '../../../src/hosting/functions-host/app.ts';
import { Host } from '../../../src/hosting/functions-host/host.ts';
import { listen } from '../../../src/hosting/functions-host/listen.ts';
import { pumpQueues } from '../../../src/hosting/functions-host/queue-triggers.ts';
import { runTimers } from '../../../src/hosting/functions-host/timer-triggers.ts';
import { systemClock } from '../../../src/support/clock.ts';
import { startAzurite } from '../../support/azurite.ts';
import { VirtualClock } from '../../support/doubles/virtual-clock.ts';

const app = await loadApp(() => {
  const echo = async (request, { functionName }) => ({
    jsonBody: { functionName, params: request.params, text: await request.text() },
  });
  functions.http('item', { route: 'items/{id}/{verb?}', methods: ['POST'], authLevel: 'function', handler: echo });
  functions.http('health', { handler: () => ({ status: 204 }) });
  functions.http('broken', { handler: () => Promise.reject(new Error('a secret')) });
  functions.http('rest', { route: '{*rest}', methods: ['GET'], handler: echo });
  functions.http('shadowed', { route: 'exact', handler: echo });
  functions.timer('tick', { schedule: '0 */5 * * * *', handler: (_, context) => context.extraInputs.get('act')() });
  functions.storageQueue('read', {
    queueName: 'requests',
    connection: 'AzureWebJobsStorage',
    handler: (message, context) => context.extraInputs.get('act')(message, context.triggerMetadata.dequeueCount),
  });
});

function start(options) {
  const host = new Host(app, { clock: systemClock, key: 'sesame', ...options });
  onTestFinished(() => host.stop());
  return host;
}

describe('an HTTP trigger', () => {
  const call = (path, init, options) => start(options).fetch(new Request(`http://127.0.0.1${path}`, init));
  const keyed = (key) => ({ method: 'POST', body: 'é', headers: { 'x-functions-key': key } });

  it('gets its parameters and body', async () => {
    const response = await call('/api/Items/a%20b', keyed('sesame'));
    expect(await response.json()).toEqual({ functionName: 'item', params: { id: 'a b' }, text: 'é' });
  });

  it('is chosen by its name where routes overlap, as in Azure', async () => {
    expect(await (await call('/api/exact')).json()).toMatchObject({ functionName: 'rest', params: { rest: 'exact' } });
  });

  it.each([
    [200, '/api/items/1/cancel?code=sesame', { method: 'POST' }],
    [401, '/api/items/1', { method: 'POST' }],
    [401, '/api/items/1', keyed('sesam')],
    [401, '/api/items/1', keyed(''), { key: '' }],
    [404, '/api/items/1', { method: 'DELETE' }],
    [404, '/health'],
    [204, '/health', {}, { routePrefix: '' }],
  ])('answers %i at %s', async (status, path, init, options) => {
    expect((await call(path, init, options)).status).toBe(status);
  });

  it('keeps what it threw out of the reply', async () => {
    const response = await call('/api/broken');
    expect([response.status, await response.text()]).toEqual([500, expect.not.stringContaining('secret')]);
  });
});

describe('on a port', () => {
  async function send(headers, body = '') {
    const { url, close } = await listen(start().fetch, { port: 0, maxBodyBytes: 1000 });
    onTestFinished(close);
    return new Promise((resolve, reject) => {
      const options = { method: 'POST', headers: headers(url) };
      request(`${url}/api/items/1?code=sesame`, options, resolve).on('error', reject).end(body);
    });
  }

  it.each([
    [200, 'its own origin', (origin) => ({ origin })],
    [403, 'a foreign host', () => ({ host: 'localhost.example' })],
    [403, 'a foreign origin', () => ({ origin: 'http://127.0.0.1:1' })],
    [403, 'an opaque origin', () => ({ origin: 'null' })],
  ])('the host answers %i to %s', async (status, _, headers) => {
    expect((await send(headers)).statusCode).toBe(status);
  });

  it.each([{}, { 'transfer-encoding': 'chunked' }])('the host refuses a body over the limit: %j', async (headers) => {
    expect((await send(() => headers, 'x'.repeat(1000))).statusCode).toBe(200);
    const refused = await send(() => headers, 'x'.repeat(1001));
    expect([refused.statusCode, refused.headers['content-type']]).toEqual([413, 'application/problem+json']);
  });
});

it('fires a timer on its schedule, through failures, never overlapping, until the host stops', async () => {
  const clock = new VirtualClock();
  const minutes = [];
  async function act() {
    if (minutes.push(new Date(clock.now()).getUTCMinutes()) === 2) await clock.sleep(7 * MINUTE);
    throw new Error('failed');
  }
  const host = start({ clock, extraInputs: { act } });
  const running = runTimers(host);
  await clock.advance(26 * MINUTE);
  host.stop();
  await running;
  expect(minutes).toEqual([5, 10, 20, 25]);
});

it('feeds a queue to its trigger, and moves a message that keeps failing to the poison queue', async () => {
  const azurite = await startAzurite();
  onTestFinished(azurite.stop);
  const service = QueueServiceClient.fromConnectionString(azurite.connection);
  const [requests, poison] = ['requests', 'requests-poison'].map((name) => service.getQueueClient(name));
  const seen = [];
  function act(message, dequeueCount) {
    seen.push(`${message.name ?? message} ${dequeueCount}`);
    if (message.name === 'bad') throw new Error('refused');
  }
  const host = start({ extraInputs: { act } });
  const queues = { messageEncoding: 'none', maxDequeueCount: 2, maxPollingInterval: '00:00:00.1' };
  const pumping = pumpQueues(host, service, { extensions: { queues } });

  const soon = (look) => expect.poll(look, { timeout: 60_000 });
  await soon(() => requests.exists()).toBe(true);
  for (const text of ['{"name":"good"}', 'e30=', '{"name":"bad"}']) await requests.sendMessage(text);
  await soon(async () => (await requests.getProperties()).approximateMessagesCount).toBe(0);
  host.stop();
  await pumping;
  expect(seen.sort()).toEqual(['bad 1', 'bad 2', 'e30= 1', 'good 1']);
  expect((await poison.peekMessages()).peekedMessageItems).toMatchObject([{ messageText: '{"name":"bad"}' }]);
});
