// The routes, as two apps. The Functions host checks the key, by function. Since the functions that need none are given
// an app that holds only the open routes, no disagreement between the two routers about a path can open another.
import { unescape as percentDecode } from 'node:querystring';
import { Hono } from 'hono';
import { z } from 'zod';
import { Problem } from '../core/base/problem.ts';
import { reportOf } from '../core/base/problem-report.ts';
import { redact } from '../core/base/redact.ts';
import { OWNER_HEADER, readOwner } from '../core/batch/owner.ts';
import type { Services } from '../engine/services.ts';
import { outcomeRoute } from './outcome.ts';
import { problemReply, type Route, route } from './route.ts';
import { batchRoutes } from './routes/batches.ts';
import { catalogRoutes } from './routes/catalog.ts';
import { controlRoutes } from './routes/control.ts';
import { dashboardRoutes, pageRoute } from './routes/dashboard.ts';
import { logChoicesRoute, logRoute } from './routes/log.ts';

export interface Surroundings {
  /** Throws a Problem if a setting is wrong. Every route then answers with that, `/health` too. */
  services(): Services;
  logError(text: string): void;
}

export interface Api {
  /** The first segments of its paths, below `/api`. */
  roots: string[];
  answer(request: Request, surroundings: Surroundings): Promise<Response>;
}

const keyedRoutes = [...batchRoutes, logRoute, logChoicesRoute, ...controlRoutes, ...catalogRoutes, ...dashboardRoutes];

let document: object | undefined;

const openRoutes: Route[] = [
  outcomeRoute,
  pageRoute,
  route({
    at: 'GET /health',
    name: 'getHealth',
    summary: 'Whether the app is up, and its settings can be read. It contacts nothing.',
    replies: { 200: ['It is.', z.object({ status: z.literal('ok') })] },
    handle: async () => Response.json({ status: 'ok' }),
  }),
  route({
    at: 'GET /openapi.json',
    name: 'getOpenApi',
    summary: 'This document.',
    replies: { 200: ['OpenAPI 3.1.', z.looseObject({})] },
    async handle() {
      // The generator is slow to load, and every command that runs a batch loads this file.
      document ??= (await import('./openapi.ts')).describeApi(keyedRoutes, openRoutes);
      return Response.json(document);
    },
  }),
];

export const keyedApi = apiOf(keyedRoutes);
export const openApi = apiOf(openRoutes);

function apiOf(routes: Route[]): Api {
  const app = new Hono<{ Bindings: Surroundings }>({ strict: false });
  for (const { description, answer } of routes) {
    app.on(description.method, description.path.replace(/\{(\w+)\}/g, ':$1'), ({ env, req }) =>
      answer({ services: { ...env.services(), caller: callerOf(req.raw) }, request: req.raw }, req.param()),
    );
  }
  app.notFound(({ req }) => {
    const message = `Nothing answers ${req.method} at this path.`;
    throw new Problem('not_found', { code: 'no_route', message, remedy: 'See /api/openapi.json.' });
  });
  app.onError((error, { env }) => {
    const report = error instanceof Problem ? reportOf(error) : FAULT;
    if (report.status >= 500) env.logError(report === FAULT ? redact(error.stack ?? error.message) : report.detail);
    return problemReply(report);
  });
  return {
    roots: [...new Set(routes.flatMap(({ description }) => description.path.split('/')[2] ?? []))],
    async answer(request, surroundings) {
      const response = await app.fetch(request, surroundings);
      response.headers.set('cache-control', 'no-store');
      response.headers.set('x-content-type-options', 'nosniff');
      return response;
    },
  };
}

function callerOf({ headers }: Request): string | undefined {
  return readOwner(percentDecode(headers.get(OWNER_HEADER) ?? ''), OWNER_HEADER);
}

const FAULT = {
  title: 'Internal Server Error',
  status: 500,
  code: 'internal',
  detail: 'The service met a fault.',
  remedy: 'Try again, with the same Idempotency-Key, and see its log.',
};
