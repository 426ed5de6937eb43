// How a caller who has only the address and key of `serve --local` uploads code to its workspace. The service names the
// workspace's address, and the token follows from the key, so no reply carries a secret.
import { createHmac } from 'node:crypto';
import { localWorkspace } from './embedded/folders.ts';
import type { Fetch } from './functions-host/http-triggers.ts';

export const SERVICE_WORKSPACE = localWorkspace('service');

export const workspaceToken = (key: string): string =>
  `local-${createHmac('sha256', key).update('workspace').digest('hex')}`;

/** Adds the address to the app's own answer, which has passed the check of the key. */
export function withEndpoint(fetch: Fetch, endpoint: string): Fetch {
  return async (request) => {
    const response = await fetch(request);
    if (!response.ok || new URL(request.url).pathname !== '/api/workspace') return response;
    return Response.json({ ...((await response.json()) as object), endpoint }, { headers: response.headers });
  };
}
