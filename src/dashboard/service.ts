// Calls to the app that served the page. The key is kept for this tab alone, and travels only in a header.
import type { ProblemReport } from '../core/base/problem-report.ts';
import { shared } from './shared.ts';

const STORED_AS = 'amlherd-key';
const TIMEOUT_MS = 120_000;

const REFUSALS = {
  typed: 'That key was refused.',
  address: 'The key in that address is not the present one. Use the address that amlherd printed when it last started.',
  kept: 'The key that this tab had no longer works. If amlherd was started again, use the address or key that it printed.',
};
let source: keyof typeof REFUSALS = 'kept';

export const access = shared<{ key: string | null; refusal?: string }>({ key: sessionStorage.getItem(STORED_AS) });

export function keepKey(text: string, from: typeof source): void {
  const key = text.trim();
  source = from;
  // A key must be printable ASCII, since no header can carry anything else.
  if (!/^[ -~]+$/.test(key)) {
    forgetKey(REFUSALS[from]);
    return;
  }
  sessionStorage.setItem(STORED_AS, key);
  access.set({ key });
}

export function forgetKey(refusal = ''): void {
  sessionStorage.removeItem(STORED_AS);
  access.set({ key: null, refusal });
}

/** No answer came from the app itself, so what was asked may or may not have been done. */
export class Silence extends Error {
  override message = 'amlherd does not answer. Check that it is still running.';
}

type Query = Record<string, string | number | boolean | undefined>;

export function pathOf(segments: (string | number)[], query: Query = {}): string {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) fields.set(name, String(value));
  return `${segments.map(encodeURIComponent).join('/')}${fields.size > 0 ? `?${fields}` : ''}`;
}

interface Sending extends Pick<RequestInit, 'method' | 'body'> {
  headers?: Record<string, string>;
  signal?: AbortSignal | undefined;
}

/** Sends a request to the app, and waits for the whole reply. A failure rejects with words for the user. */
export async function call(
  path: string,
  sending: Sending = {},
): Promise<{ bytes: Uint8Array<ArrayBuffer>; headers: Headers }> {
  const { key } = access.get();
  const silence = (): never => {
    throw new Silence();
  };
  const response = await fetch(`${location.pathname.replace(/dashboard\/?$/i, '')}${path}`, {
    ...sending,
    headers: { ...sending.headers, 'x-functions-key': key ?? '' },
    // A redirect would carry the key to wherever it points.
    redirect: 'error',
    signal: sending.signal ?? AbortSignal.timeout(TIMEOUT_MS),
  }).catch(silence);
  if (key && key === access.get().key) {
    if (response.status === 401) forgetKey(REFUSALS[source]);
    else source = 'kept';
  }
  if (response.ok)
    return { bytes: new Uint8Array(await response.arrayBuffer().catch(silence)), headers: response.headers };
  const report: Partial<ProblemReport> = await response.json().catch(() => ({}));
  if (report.detail) throw new Error(`${report.detail} ${report.remedy}`);
  // A gateway answers in the app's place while the app is down.
  throw response.status >= 502 ? new Silence() : new Error(`amlherd answered with status ${response.status}.`);
}

export const readJson = async <T>(path: string, signal?: AbortSignal): Promise<T> =>
  JSON.parse(new TextDecoder().decode((await call(path, { signal })).bytes));

export interface List<T> {
  value: T[];
  nextLink?: string;
  warnings?: string[];
}
