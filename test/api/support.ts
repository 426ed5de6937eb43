import { createClient } from '../../src/api/client.ts';
import { world } from '../support/world.ts';

export const ORIGIN = 'http://127.0.0.1:7071';
export const KEY = 'the-service-key';

/** The world as other systems meet it: by HTTP and by queue. */
export function service(options = {}) {
  const app = world({ ...options, host: { key: KEY, ...options.host } });
  const { host, clock } = app;

  /** With the key, unless `headers` say otherwise. A body that is not text goes as JSON. */
  async function call(line, body, headers = { 'x-functions-key': KEY }) {
    const [method, path] = line.split(' ');
    const sent = typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body;
    const response = await host.fetch(new Request(new URL(path, ORIGIN), { method, headers, body: sent }));
    const text = await response.text();
    const isJson = /json/.test(response.headers.get('content-type'));
    return { status: response.status, headers: response.headers, text, body: isJson && text ? JSON.parse(text) : text };
  }
  const post = (body, key) =>
    call('POST /api/batches', body, { 'x-functions-key': KEY, ...(key && { 'idempotency-key': key }) });

  let messages = 0;
  const deliver = (message, { id = `message-${++messages}`, queue = 'amlherd-requests' } = {}) =>
    host.deliver(queue, { id, text: typeof message === 'string' ? message : JSON.stringify(message), dequeueCount: 1 });

  return {
    ...app,
    call,
    post,
    deliver,
    client: createClient({ url: ORIGIN, key: KEY, fetch: host.fetch, clock }),
    batches: async () => (await app.herd.list({ limit: 1000 })).value,
    rejections: () => app.events.filter(({ type }) => type === 'amlherd.request.rejected'),
  };
}
