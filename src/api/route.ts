// A route is declared once. The same schemas check its requests and describe it in the OpenAPI document.
import type { RouteConfig } from '@hono/zod-openapi';
import { z } from 'zod';
import type { Slice } from '../batches/queries/query.ts';
import { mapValues } from '../core/base/objects.ts';
import { Problem } from '../core/base/problem.ts';
import { TOO_LARGE_REMEDY } from '../core/base/problem-report.ts';
import type { Services } from '../engine/services.ts';
import { MAX_DOCUMENT_LENGTH } from '../spec/document/document.ts';
import * as f from '../spec/document/fields.ts';
import { readSent } from '../spec/read-sent.ts';
import { check } from '../spec/requests.ts';
import { decodeText } from '../support/decode-text.ts';
import { problem } from './schemas.ts';

export const MAX_BODY_BYTES = MAX_DOCUMENT_LENGTH;
const MAX_PAGE_LENGTH = 1000;

type Fields<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** The typed client passes on every field of a query, so a route must know them all. */
export type ShapeOf<Query> = Record<keyof Query, z.ZodType>;

interface Declaration<Params extends z.ZodRawShape, Query extends z.ZodRawShape, Body> {
  /** The method and the path, such as `GET /batches/{id}`, below `/api`. */
  at: `${'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'} /${string}`;
  /** The route's `operationId`. */
  name: string;
  summary: string;
  params?: Params;
  query?: Query;
  headers?: z.ZodRawShape;
  body?: BodyReader<Body>;
  /** What each status means, and the JSON that comes with it. Any other status comes with a problem. */
  replies: Record<number, [description: string, json?: z.ZodType]>;
  handle(call: Call & { params: Fields<Params>; query: Partial<Fields<Query>>; body: Body }): Promise<Response>;
}

/** The schema describes the body. One that holds a batch takes more than that to check. */
interface BodyReader<Body> {
  schema: z.ZodType;
  read(text: string, params: Record<string, string>): Promise<Body>;
}

interface Call {
  services: Services;
  request: Request;
}

export interface Route {
  description: RouteConfig;
  answer(call: Call, params: Record<string, string>): Promise<Response>;
}

export function route<Params extends z.ZodRawShape, Query extends z.ZodRawShape, Body>(
  declared: Declaration<Params, Query, Body>,
): Route {
  const paramsSchema = f.exactly(declared.params ?? ({} as Params));
  const querySchema = f.exactly(declared.query ?? ({} as Query)).partial();
  const read = declared.body?.read ?? ((text: string) => readSent('nothing', text));
  return {
    description: describe(declared, paramsSchema, querySchema),
    async answer(call, found) {
      const params = check(paramsSchema, found) as Fields<Params>;
      const query = check(querySchema, Object.fromEntries(ownQuery(call.request))) as Partial<Fields<Query>>;
      const body = (await read(await readBody(call.request), found)) as Body;
      return declared.handle({ ...call, params, query, body });
    },
  };
}

/** The request's query without `code`, in which the Functions host also takes the key. */
function ownQuery(request: Request): URLSearchParams {
  const query = new URL(request.url).searchParams;
  query.delete('code');
  return query;
}

/**
 * Reads the body whatever its Content-Type says: were a mislabelled `{items: [3]}` passed over, a whole batch would be
 * canceled.
 */
async function readBody(request: Request): Promise<string> {
  const bytes = Buffer.from(await request.arrayBuffer());
  if (bytes.length === 0) refuseIfDropped(request);
  if (bytes.length <= MAX_BODY_BYTES) return decodeText(bytes);
  throw new Problem('invalid', {
    code: 'too_large',
    message: `The body is over ${MAX_BODY_BYTES} bytes.`,
    remedy: TOO_LARGE_REMEDY,
  });
}

/**
 * The Functions host passes on a body only if Content-Length is above 0, so a chunked request arrives with its headers
 * alone: https://github.com/Azure/azure-functions-host/issues/7930. To most routes, no body means "everything".
 */
function refuseIfDropped({ method, headers }: Request): void {
  if (method === 'GET' || method === 'HEAD' || !headers.has('transfer-encoding')) return;
  throw new Problem('invalid', {
    code: 'length_required',
    message: 'The request was sent in chunks, and Azure Functions drops such a body. Nothing was done.',
    remedy: 'Send it with a Content-Length. In .NET, use StringContent in place of PostAsJsonAsync or JsonContent.',
  });
}

type Described = Pick<
  Declaration<z.ZodRawShape, z.ZodRawShape, unknown>,
  'at' | 'name' | 'summary' | 'headers' | 'replies'
> & {
  body?: { schema: z.ZodType };
};

function describe(
  { at, name, summary, headers, body, replies }: Described,
  params: z.ZodObject,
  query: z.ZodObject,
): RouteConfig {
  const [method = '', path] = at.split(' ');
  const sent = body && { schema: body.schema };
  return {
    method: method.toLowerCase() as RouteConfig['method'],
    path: `/api${path}`,
    operationId: name,
    summary,
    request: {
      params,
      query,
      headers: headers && z.object(headers).partial(),
      body: sent && { content: { 'application/json': sent, 'application/yaml': sent } },
    },
    responses: {
      ...mapValues(replies, ([description, schema]) => ({
        description,
        content: schema && { 'application/json': { schema } },
      })),
      default: { description: 'A problem.', content: { 'application/problem+json': { schema: problem } } },
    },
  };
}

/** An address on this service, as its caller knows it. Azure's front end ends TLS before the app sees a request. */
export function addressOf(request: Request, path: string, query: URLSearchParams): string {
  const url = new URL(`${path}?${query}`, request.url);
  if (request.headers.get('x-forwarded-proto') === 'https') url.protocol = 'https:';
  return url.href;
}

export const paging = { cursor: f.text, limit: f.whole(1).transform((limit) => Math.min(limit, MAX_PAGE_LENGTH)) };

export function listReply(request: Request, { value, next, warnings }: Slice<unknown>): Response {
  if (next === undefined) return Response.json({ value, warnings });
  const query = ownQuery(request);
  query.set('cursor', next);
  return Response.json({ value, warnings, nextLink: addressOf(request, new URL(request.url).pathname, query) });
}

export const problemReply = (report: { status: number }): Response =>
  Response.json(report, { status: report.status, headers: { 'content-type': 'application/problem+json' } });
