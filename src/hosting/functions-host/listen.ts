import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener, RequestError } from '@hono/node-server';
import { TOO_LARGE_REMEDY } from '../../core/base/problem-report.ts';
import { type Fetch, refusal } from './http-triggers.ts';

export interface Listener {
  /** The address that is listened on: `http://127.0.0.1:PORT`. */
  url: string;
  close(): Promise<void>;
}

interface ListenOptions {
  /** 0 takes any free port. */
  port: number;
  maxBodyBytes: number;
}

/** Serves `fetch` on loopback. Rejects with `EADDRINUSE` if the port is taken. */
export async function listen(fetch: Fetch, { port, maxBodyBytes }: ListenOptions): Promise<Listener> {
  const server = createServer(
    getRequestListener((request, { incoming }) => answer(request, incoming as IncomingMessage, fetch, maxBodyBytes), {
      overrideGlobalObjects: false,
      // The adapter would hang up on a slow sender of too large a body, who would then never read the refusal.
      autoCleanupIncoming: false,
      errorHandler: (error) => (error instanceof RequestError ? badRequest() : new Response(null, { status: 500 })),
    }),
  );
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

const badRequest = (): Response =>
  refusal(400, 'bad_request', 'The request line is not understood.', 'Send a path, such as /api/health.');

async function answer(
  request: Request,
  incoming: IncomingMessage,
  fetch: Fetch,
  maxBodyBytes: number,
): Promise<Response> {
  const { method, url } = request;
  const headers = new Headers(request.headers);
  const origin = `http://${headers.get('host')}`;
  // A web page can reach loopback too: under a name of its own that resolves here, or by a cross-origin request.
  if (
    !/^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(origin) ||
    (headers.get('origin') ?? origin) !== origin
  ) {
    return refusal(403, 'foreign_origin', 'The Host or Origin header is foreign.', 'Call 127.0.0.1 or localhost.');
  }
  if (!incoming.url?.startsWith('/') || method === 'TRACE') return badRequest();
  const body = await readBody(incoming, maxBodyBytes);
  if (!body) return refusal(413, 'too_large', `The body is over ${maxBodyBytes} bytes.`, TOO_LARGE_REMEDY);
  // The body is whole now. With this header, the app would take an empty one for one that its host had dropped.
  headers.delete('transfer-encoding');
  return fetch(new Request(url, { method, headers, body: method === 'GET' || method === 'HEAD' ? null : body }));
}

/**
 * Reads a request's body, and gives undefined as soon as the body passes the limit. The rest is read and dropped, so
 * that the sender gets the reply.
 */
function readBody(incoming: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    incoming.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > maxBytes) resolve(undefined);
      else chunks.push(chunk);
    });
    incoming.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}
