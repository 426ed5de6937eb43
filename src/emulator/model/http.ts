import type { z } from 'zod';

/** Requests and replies are plain objects, because a simulation sends millions. Header names are in lower case. */
export interface Request {
  method: string;
  /** The absolute address. Replies build their links from its origin, so that no port is ever stored. */
  url: string;
  headers: Record<string, string | undefined>;
  body: string | Buffer;
}

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string | Iterable<Buffer>;
}

export type RequestKind =
  | `job.${'put' | 'get' | 'list' | 'cancel' | 'delete'}`
  | `asset.${'read' | 'write'}`
  | `blob.${'read' | 'write'}`
  | 'operation'
  | 'workspace'
  | 'discovery'
  | 'history'
  | 'mlflow'
  | 'mlflow.write';

export interface Call extends Request {
  origin: string;
  query: URLSearchParams;
}

export interface Route {
  kind: RequestKind;
  method: string;
  /** Matches the path, in which `/WS` stands for the workspace's id. Its groups are passed on, decoded. */
  path: RegExp;
  answer(call: Call, ...groups: string[]): Reply;
}

export const route = (kind: RequestKind, method: string, path: RegExp, answer: Route['answer']): Route => ({
  kind,
  method,
  path,
  answer,
});

/** A route's path that starts with this very text, and goes on as the pattern `rest` says. */
export const exactly = (text: string, rest = ''): RegExp =>
  new RegExp(`^${text.replace(/[^\w/-]/g, '\\$&')}${rest}$`, 'i');

export function jsonText(body: string, status = 200, headers: Record<string, string> = {}): Reply {
  return { status, headers: { 'content-type': 'application/json; charset=utf-8', ...headers }, body };
}

export const json = (value: unknown, status = 200, headers: Record<string, string> = {}): Reply =>
  jsonText(JSON.stringify(value), status, headers);

export const empty = (status: number, headers: Record<string, string> = {}): Reply => ({ status, headers, body: '' });

/** Thrown to end a request early with `reply`. It is no `Error`: a stack trace would cost more than the request. */
export class Refusal {
  readonly reply: Reply;

  constructor(reply: Reply) {
    this.reply = reply;
  }
}

/** An error from Resource Manager itself, before Azure ML sees the request. */
export const armError = (status: number, code: string, message: string, headers = {}): Reply =>
  json({ error: { code, message } }, status, headers);

export function nestedCodes([code, ...inner]: string[]): object | null {
  return code ? { code, innerError: nestedCodes(inner) } : null;
}

/** Azure ML's code is `UserError` even for a 404. The telling codes are nested in `additionalInfo`. */
export function userError(status: number, message: string, ...innerCodes: string[]): Refusal {
  const additionalInfo = [
    { type: 'ComponentName', info: { value: 'managementfrontend' } },
    { type: 'InnerError', info: { value: nestedCodes(innerCodes) } },
  ];
  return new Refusal(json({ error: { code: 'UserError', message, details: [], additionalInfo } }, status));
}

export function parseBody<T>({ body }: Request, schema: z.ZodType<T>, refuse = invalidRequest): T {
  let value: unknown;
  try {
    value = JSON.parse(body.toString());
  } catch {
    throw refuse('The body is not JSON.');
  }
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw refuse(result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
}

export function invalidRequest(detail: string): Refusal {
  return userError(400, `Request is invalid and/or missing fields. ${detail}`, 'BadArgument', 'ArgumentInvalid');
}

/** Azure writes seven fractional digits and an offset. */
export const timestamp = (ms: number): string => new Date(ms).toISOString().replace('Z', '0000+00:00');

/** The address of a listing's next page: the same query, and a token. */
export function linkTo({ url, query }: Call, skipToken: string): string {
  const next = new URLSearchParams(query);
  next.set('$skipToken', skipToken);
  return `${url.split('?')[0]}?${next}`;
}
