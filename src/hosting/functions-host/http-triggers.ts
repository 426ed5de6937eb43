import { createHash, timingSafeEqual } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import type { App, Invoke, Log } from './app.ts';

export interface HttpOptions {
  /** The key that opens the functions that are not anonymous. Without a key, nothing opens them. */
  key?: string | undefined;
  /** `extensions.http.routePrefix` in host.json. Default `api`. */
  routePrefix?: string | undefined;
  log?: Log | undefined;
}

export type Fetch = (request: Request) => Promise<Response>;

/** Does the Functions host's part of a request: finds the function, checks the key, and converts both ways. */
export function httpTriggers(app: App, invoke: Invoke, { key, routePrefix = 'api', log }: HttpOptions): Fetch {
  // Where routes overlap, the first function by name wins, however specific the others are:
  // https://github.com/Azure/azure-functions-host/issues/9876
  const routes = app.functions('httpTrigger').map(({ name, trigger }) => ({
    name,
    trigger,
    pattern: compile(`${routePrefix}/${trigger.route ?? name}`),
  }));

  return async (request) => {
    const { method, url } = request;
    const { pathname, searchParams } = new URL(url);
    const route = routes.find(
      ({ trigger, pattern }) => (trigger.methods?.includes(method) ?? true) && pattern.test(pathname),
    );
    if (!route) return refusal(404, 'no_route', `Nothing answers ${method} at this path.`, 'See /api/openapi.json.');

    const offered = request.headers.get('x-functions-key') ?? searchParams.get('code');
    if (route.trigger.authLevel !== 'anonymous' && !(key && offered && isSame(key, offered))) {
      return refusal(401, 'wrong_key', 'The key is missing or wrong.', 'Send it in the x-functions-key header.');
    }

    const found = Object.entries(route.pattern.exec(pathname)?.groups ?? {});
    const params = Object.fromEntries(found.flatMap(([name, value]) => (value ? [[name, decode(value)]] : [])));
    const body = { bytes: await request.arrayBuffer() };
    const http = { method, url, params, headers: Object.fromEntries(request.headers), body };
    try {
      const reply = (await invoke({ name: route.name, trigger: { http } }))?.http;
      const bytes = reply?.body?.bytes;
      const init = { status: Number(reply?.statusCode ?? 204), headers: reply?.headers ?? {} };
      return new Response(bytes?.byteLength ? bytes : null, init);
    } catch (error) {
      log?.('error', `Function '${route.name}' failed: ${error}`);
      return refusal(500, 'internal', 'The server failed.', 'Try again, and see its log.');
    }
  };
}

/** A reply of the host's own, in the form that the app's errors have (RFC 9457). */
export function refusal(status: number, code: string, detail: string, remedy: string): Response {
  const problem = { title: STATUS_CODES[status], status, code, detail, remedy };
  return new Response(JSON.stringify(problem), { status, headers: { 'content-type': 'application/problem+json' } });
}

/** An ASP.NET route template, of literals, `{name}`, `{name?}` and `{*rest}`. */
function compile(route: string): RegExp {
  const segments = route.split('/').filter(Boolean);
  const parts = segments.map((segment) => {
    if (/^[\w.-]+$/.test(segment)) return `/${segment.replaceAll('.', '\\.')}`;
    const [, rest, name, optional] = /^\{(\**)(\w+)(\??)\}$/.exec(segment) ?? [];
    if (!name) throw new Error(`The embedded host does not support '${segment}' in the route ${route}`);
    return rest ? `(?:/(?<${name}>.*))?` : `(?:/(?<${name}>[^/]+))${optional}`;
  });
  return new RegExp(`^${parts.join('')}/?$`, 'i');
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** Compares two keys by their digests. Digests all have one length, so the time taken tells nothing of the key. */
function isSame(key: string, offered: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(key), digest(offered));
}
