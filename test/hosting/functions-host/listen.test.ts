import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../../../src/hosting/functions-host/listen.ts';
import { KEY, service } from '../../api/support.ts';
import { items } from '../../support/world.ts';

test('unlike the Functions host, `serve` reads a chunked body, and an empty one', async () => {
  const { host, start, finish } = service();
  const { url, close } = await listen(host.fetch, { port: 0, maxBodyBytes: 1000 });
  onTestFinished(close);
  const id = await start(items(3));
  const headers = { 'x-functions-key': KEY, 'transfer-encoding': 'chunked' };
  for (const [verb, body] of Object.entries({ resume: '', cancel: '{items: [1]}' })) {
    const [reply] = await once(
      request(`${url}/api/batches/${id}/${verb}`, { method: 'POST', headers }).end(body),
      'response',
    );
    expect(reply.resume().statusCode).toBe(200);
  }
  expect((await finish(id)).counts).toMatchObject({ succeeded: 2, canceled: 1 });
});
