// Calls to the app that served the page. The key is kept for this tab alone, and travels only in a header.
import type { ProblemReport } from '../core/base/problem-report.ts';

export const KEY_CHANGED = 'amlherd:key';
const STORED_AS = 'amlherd-key';
const TIMEOUT_MS = 120_000;

let refused = false;

export const hasKey = (): boolean => sessionStorage.getItem(STORED_AS) !== null;
export const wasKeyRefused = (): boolean => refused;

export function keepKey(key: string): void {
  // A key must be printable ASCII, since no header can carry anything else.
  refused = !/^[ -~]+$/.test(key.trim());
  if (!refused) sessionStorage.setItem(STORED_AS, key.trim());
  dispatchEvent(new Event(KEY_CHANGED));
}

export function forgetKey(): void {
  sessionStorage.removeItem(STORED_AS);
  dispatchEvent(new Event(KEY_CHANGED));
}

type Query = Record<string, string | number | boolean | undefined>;

export function pathOf(segments: (string | number)[], query: Query = {}): string {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) fields.set(name, String(value));
  return `${segments.map(encodeURIComponent).join('/')}${fields.size > 0 ? `?${fields}` : ''}`;
}

/** Sends a request to the app. A failure rejects with words for the user. */
export async function call(
  path: string,
  init: RequestInit & { headers?: Record<string, string> } = {},
): Promise<Response> {
  const key = sessionStorage.getItem(STORED_AS) ?? '';
  const response = await fetch(`${location.pathname.replace(/dashboard\/?$/i, '')}${path}`, {
    ...init,
    headers: { ...init.headers, 'x-functions-key': key },
    // A redirect would carry the key to wherever it points.
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => Promise.reject(new Error('amlherd does not answer. Check that it is still running.')));
  if (response.ok) return response;
  if (response.status === 401 && key === sessionStorage.getItem(STORED_AS)) {
    refused = true;
    forgetKey();
  }
  const report: Partial<ProblemReport> = await response.json().catch(() => ({}));
  throw new Error(
    report.detail ? `${report.detail} ${report.remedy}` : `amlherd answered with status ${response.status}.`,
  );
}

export const readJson = async <T>(path: string): Promise<T> => (await call(path)).json();

export interface List<T> {
  value: T[];
  nextLink?: string;
}
