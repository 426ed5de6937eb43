// The typed client's requests: where the key may go, what is sent again, and what a reply that is no success means.
import { isLoopback } from '../azureml/transport/cloud.ts';
import { Problem } from '../core/base/problem.ts';
import { type ProblemReport, problemOf } from '../core/base/problem-report.ts';
import { backoffMs } from '../core/base/random.ts';
import { MINUTE, SECOND } from '../core/base/time.ts';
import { OWNER_HEADER, readOwner } from '../core/batch/owner.ts';
import { type Clock, systemClock } from '../support/clock.ts';

export interface ClientOptions {
  /** The service's address, such as `https://NAME.azurewebsites.net`. Plain http is allowed only on loopback. */
  url: string;
  /** A key of the Function app, or that of `amlherd serve`. */
  key?: string | undefined;
  /** The caller's name: the owner of the batches that it starts, and of `@latest`. */
  owner?: string | undefined;
  fetch?: (request: Request) => Promise<Response>;
  clock?: Clock;
}

export interface ServiceCall {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** The segments below `/api`. */
  path: (string | number)[];
  query?: object;
  body?: unknown;
  idempotencyKey?: string;
  /** Whether sending the request twice does no more than sending it once. */
  isRepeatable: boolean;
}

interface ServiceReply {
  headers: Headers;
  bytes: Buffer;
}

const TRIES = 5;
const LOOK_TIMEOUT_MS = MINUTE;
/** Azure's front end gives up after 230 seconds. */
const ACT_TIMEOUT_MS = 4 * MINUTE;
const MAX_PAUSE_MS = 30 * SECOND;

interface Failure {
  problem: Problem;
  /** A failure that is `unsent` or `unknown` may pass. After `unknown`, the service may have acted. */
  outcome: 'refused' | 'unsent' | 'unknown';
  retryAfterMs?: number;
}

export function transport(options: ClientOptions): (call: ServiceCall) => Promise<ServiceReply> {
  const { fetch = globalThis.fetch, clock = systemClock } = options;
  const base = baseOf(options.url);
  const key = checkKey(options.key?.trim());
  const owner = readOwner(options.owner, 'owner');

  async function attempt(call: ServiceCall): Promise<ServiceReply | Failure> {
    const request = requestOf(call, base, key);
    if (owner) request.headers.set(OWNER_HEADER, encodeURIComponent(owner));
    try {
      const response = await fetch(request);
      const reply = { headers: response.headers, bytes: Buffer.from(await response.arrayBuffer()) };
      return response.ok ? reply : failureOf(response.status, reply, base);
    } catch (error) {
      return unreachable(error as Error, base);
    }
  }

  return async (call) => {
    for (let tries = 1; ; tries++) {
      const result = await attempt(call);
      if (!('problem' in result)) return result;
      const { problem, outcome, retryAfterMs = 0 } = result;
      if (outcome === 'unknown' && !call.isRepeatable) throw mayHaveActed(problem);
      if (outcome === 'refused' || tries === TRIES) throw problem;
      await clock.sleep(
        Math.min(Math.max(retryAfterMs, backoffMs(tries, 250, MAX_PAUSE_MS, Math.random)), MAX_PAUSE_MS),
      );
    }
  };
}

export function baseOf(text: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  const isSafe = url && (url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url)));
  if (isSafe) return `${url.origin}${url.pathname.replace(/(\/api)?\/*$/, '')}`;
  throw new Problem('invalid', {
    code: 'bad_url',
    place: 'AMLHERD_URL',
    message: "The service's address must be https, or http on loopback.",
    remedy: 'Give https://NAME.azurewebsites.net, or the address that `amlherd serve` printed.',
  });
}

/** Refuses a key that no header can hold. `Headers` would refuse it too, but with the key in its message. */
function checkKey(key: string | undefined): string | undefined {
  if (!key || /^[ -~]+$/.test(key)) return key;
  const message = 'The key holds characters that no key has.';
  throw new Problem('invalid', { code: 'bad_key', place: 'AMLHERD_KEY', message, remedy: 'Copy it again.' });
}

function requestOf(
  { method, path, query = {}, body, idempotencyKey }: ServiceCall,
  base: string,
  key?: string,
): Request {
  const url = new URL(`${base}/api/${path.map(segmentOf).join('/')}`);
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, String(value));
  const headers = new Headers(body === undefined ? {} : { 'content-type': 'application/json' });
  if (key) headers.set('x-functions-key', key);
  if (idempotencyKey) headers.set('idempotency-key', idempotencyKey);
  const signal = AbortSignal.timeout(method === 'GET' ? LOOK_TIMEOUT_MS : ACT_TIMEOUT_MS);
  // A redirect would carry the key to wherever it points.
  return new Request(url, { method, headers, body: JSON.stringify(body) ?? null, redirect: 'manual', signal });
}

function segmentOf(name: string | number): string {
  if (!/^\.{0,2}$/.test(String(name))) return encodeURIComponent(name);
  const message = `Nothing is named ${JSON.stringify(name)}.`;
  throw new Problem('not_found', { code: 'no_such_name', message, remedy: 'Check the name.' });
}

function failureOf(status: number, { headers, bytes }: ServiceReply, base: string): Failure {
  const outcome = status === 429 ? 'unsent' : status === 408 || status >= 500 ? 'unknown' : 'refused';
  const retryAfterMs = Number(headers.get('retry-after')) * SECOND || 0;
  const report = status === 401 ? undefined : reportIn(bytes);
  if (report) return { problem: problemOf({ ...report, status }), outcome, retryAfterMs };
  const details =
    status === 401
      ? { code: 'wrong_key', message: `${base} refused the key.`, remedy: "Set AMLHERD_KEY to the service's key." }
      : { code: 'bad_reply', message: `${base} answered with status ${status}.`, remedy: CHECK_URL };
  return { problem: new Problem('unavailable', details), outcome, retryAfterMs };
}

export const CHECK_URL = 'Check that AMLHERD_URL names an amlherd service, and that it is running.';

function reportIn(bytes: Buffer): ProblemReport | undefined {
  try {
    const report = JSON.parse(bytes.toString());
    return [report.code, report.detail, report.remedy].every((field) => typeof field === 'string') ? report : undefined;
  } catch {
    return undefined;
  }
}

function unreachable(error: Error, base: string): Failure {
  const cause = error.cause as NodeJS.ErrnoException | undefined;
  const reason = cause?.code ?? cause?.message ?? error.name;
  const message = `${base} did not answer (${reason}).`;
  return {
    problem: new Problem('unavailable', { code: 'unreachable', message, remedy: CHECK_URL }),
    outcome: /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|bad port)$/.test(reason)
      ? 'unsent'
      : 'unknown',
  };
}

function mayHaveActed({ code, message, remedy }: Problem): Problem {
  const caution = 'The request may have taken effect, so look with `amlherd list` before you repeat it.';
  return new Problem('unavailable', { code, message, remedy: `${remedy} ${caution}` });
}
