import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { Problem } from '../../core/base/problem.ts';
import type { Clock } from '../../support/clock.ts';
import { armError, type Reply, type Request } from '../model/http.ts';
import type { Handler } from '../workspace.ts';

export interface Listening {
  /** The address that is listened on, such as `http://127.0.0.1:41234`. */
  endpoint: string;
  close(): Promise<void>;
}

/** Serves a workspace on loopback. Port 0 takes any free one. */
export async function listen(handle: Handler, clock: Clock, port: number): Promise<Listening> {
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 });
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    const message = `The local workspace cannot listen on port ${port} (${(error as NodeJS.ErrnoException).code}).`;
    throw new Problem('invalid', { code: 'port_unavailable', message, remedy: 'Choose another port, or 0 for any.' });
  }
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  server.on('request', (incoming, response) => {
    // Only a caller that has gone away makes this fail.
    exchange(handle, clock, endpoint, incoming, response).catch(() => response.destroy());
  });
  const close = async (): Promise<void> => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  };
  return { endpoint, close };
}

async function exchange(
  handle: Handler,
  clock: Clock,
  endpoint: string,
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const headers = incoming.headers as Request['headers'];
  const request = {
    method: incoming.method ?? 'GET',
    url: endpoint + incoming.url,
    headers,
    body: Buffer.concat(await incoming.toArray()),
  };
  const { result, delayMs } = orServerError(handle, request);
  if (delayMs === Infinity) return;
  if (delayMs > 0) {
    const gone = new AbortController();
    response.once('close', () => gone.abort());
    await clock.sleep(delayMs, gone.signal);
  }
  if (typeof result === 'string') incoming.socket.resetAndDestroy();
  else await send(result, response);
}

/** A full disk, say, fails one request and not the process that holds the workspace. */
function orServerError(handle: Handler, request: Request): ReturnType<Handler> {
  try {
    return handle(request);
  } catch (error) {
    return { result: armError(500, 'InternalServerError', `The local workspace failed: ${error}`), delayMs: 0 };
  }
}

async function send({ status, headers, body }: Reply, response: ServerResponse): Promise<void> {
  if (typeof body !== 'string') return pipeline(body, response.writeHead(status, headers));
  response.writeHead(status, { 'content-length': Buffer.byteLength(body), ...headers }).end(body);
}
