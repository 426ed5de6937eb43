import type { HttpHeaders } from '@azure/core-rest-pipeline';
import { isQuota } from '../core/causes.ts';
import { redact } from '../core/redact.ts';
import { SECOND } from '../core/time.ts';

export interface Accepted {
  kind: 'accepted';
  status: number;
  headers: HttpHeaders;
  /** The parsed JSON, or a Buffer where bytes were asked for. */
  body: unknown;
}

/** Azure understood and said no. The same request would get the same answer. */
export interface Refused {
  kind: 'refused';
  status: number;
  /** Every error code in the reply, outermost first. */
  codes: string[];
  message: string;
}

/** Nothing is settled: the request may or may not have taken effect, and may work later. */
export interface Failed {
  kind: 'failed';
  why: 'unreachable' | 'credential' | 'no_workspace' | 'quota' | 'throttled' | 'server';
  message: string;
  retryAfterMs?: number | undefined;
}

export type Reply = Accepted | Refused | Failed;

const NO_WORKSPACE = /^(Subscription|ResourceGroup|ParentResource|Workspace)NotFound$|^InvalidSubscriptionId$/;
const NO_WORKSPACE_TEXT = /Resource 'Microsoft\.MachineLearningServices\/workspaces\/[^/']+' .*not found/i;

/** Sorts an error reply into one that settles the request and one that does not. */
export function readError(status: number, text: string, retryAfterMs: number | undefined): Refused | Failed {
  const codes = [...text.matchAll(/"code"\s*:\s*"(\w+)"/g)].flatMap(([, code]) => code ?? []);
  const detail = errorMessage(text) ?? `HTTP ${status}`;
  const failed = (why: Failed['why'], what: string): Failed => ({
    kind: 'failed',
    why,
    message: `${what}: ${detail}`,
    retryAfterMs,
  });
  const hasCode = (pattern: RegExp): boolean => codes.some((code) => pattern.test(code));

  // Throttling comes with several codes, so only the status is reliable.
  if (status === 429) return failed('throttled', 'Azure is throttling us');
  if (status < 400 || status === 408 || status >= 500) return failed('server', `Azure answered ${status}`);
  if (status !== 404 && isQuota(`${codes.join(' ')} ${detail}`)) return failed('quota', 'The quota is used up');
  if (status === 401 || (status === 403 && !hasCode(/Policy/))) {
    return failed('credential', `Azure refused the credential (${status})`);
  }
  // A 404 for the workspace must not pass for a 404 for the job.
  if (hasCode(NO_WORKSPACE) || NO_WORKSPACE_TEXT.test(detail))
    return failed('no_workspace', 'The workspace is missing');
  if (hasCode(/^(ReadOnlyDisabledSubscription|AnotherOperationInProgress|ScopeLocked)$/)) {
    return failed('server', 'Azure takes no changes just now');
  }
  return { kind: 'refused', status, codes, message: detail };
}

function errorMessage(text: string): string | undefined {
  try {
    const { error, message = error?.message } = JSON.parse(text) as {
      error?: { message?: unknown };
      message?: unknown;
    };
    return typeof message === 'string' ? redact(message).slice(0, 1000) : undefined;
  } catch {
    return undefined;
  }
}

/** `Retry-After` holds seconds or a date; some services send milliseconds under a name of their own. */
export function readRetryAfterMs(headers: HttpHeaders, now: number): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const candidates = [
    Number.parseFloat(headers.get('x-ms-retry-after-ms') ?? headers.get('retry-after-ms') ?? ''),
    Number.parseFloat(after) * SECOND,
    Date.parse(after) - now,
  ];
  return candidates.find((ms) => ms >= 0);
}
