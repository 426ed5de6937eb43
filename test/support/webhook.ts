import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** A webhook on loopback. `answer` is given the request's number, and gives a status, with headers if need be. */
export async function startWebhook(answer = () => [200]) {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push({ path: request.url, body: await json(request) });
    const reply = answer(received.length);
    if (reply) response.writeHead(...reply).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => void server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}/hook/s3cr3t`, received, stop };
}
