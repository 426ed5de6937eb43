// The dashboard: one page, which holds no data and so needs no key, and the routes that it draws from, which do.
import { z } from 'zod';
import { readLeaderboard, readOutlook, readOverview } from '../../batches/queries/overview.ts';
import { ITEM_STATES } from '../../core/state/item.ts';
import { PHASES } from '../../core/views/overview/history.ts';
import { COLUMNS, type Column, type Leaderboard } from '../../core/views/overview/leaderboard.ts';
import type { Outlook, Overview } from '../../core/views/overview/overview.ts';
import { OUTCOMES } from '../../core/views/overview/spans.ts';
import * as f from '../../spec/document/fields.ts';
import { paging, type Route, route } from '../route.ts';
import * as schemas from '../schemas.ts';
import { batchParams, stageQuery } from './batches.ts';

export const pageRoute = route({
  at: 'GET /dashboard',
  name: 'getDashboard',
  summary: 'The dashboard: a web page, which asks for the key.',
  replies: { 200: ['HTML, with its script and style in it.'] },
  async handle() {
    const { html, policy } = await import('#dashboard');
    const headers = { 'content-type': 'text/html; charset=utf-8', 'content-security-policy': policy };
    return new Response(html, { headers: { ...headers, 'referrer-policy': 'no-referrer' } });
  },
});

const [whole, number, text] = [z.int(), z.number(), z.string()];
const sampleOf = <T>(entry: z.ZodType<T>) => z.object({ of: whole, shown: z.array(entry) });
const span = z.object({ submittedAt: whole, startedAt: whole, endedAt: whole, outcome: z.enum(OUTCOMES) });

const state = z.enum(ITEM_STATES);
const curve = z.object({
  item: whole,
  state: z.enum([...ITEM_STATES, 'dropped']),
  points: z.array(z.tuple([number, number])),
});
const target = z.object({
  compute: text,
  slots: whole.optional(),
  running: whole,
  succeeded: whole,
  failed: whole,
  canceled: whole,
  nodeHours: number,
  cost: number.nullable(),
});

const outlook = z.object({
  unfinished: z.array(schemas.summary),
  abandoned: z.array(text),
  firesSchedules: z.boolean(),
}) satisfies z.ZodType<Outlook>;

const overview = z.object({
  summary: schemas.summary,
  isAbandoned: z.boolean(),
  lastOrder: whole,
  stage: text.optional(),
  at: whole,
  toRetry: z.array(z.union([whole, text])).optional(),
  liveJobs: whole,
  packs: sampleOf(span.extend({ job: text, size: whole, reason: text.optional() })),
  studio: text.optional(),
  history: z.array(z.record(z.enum(['at', ...PHASES]), whole)),
  idle: z.array(z.object({ from: whole, to: whole })),
  timeline: sampleOf(z.object({ item: whole, state, spans: z.array(span) })),
  plotted: z.array(text),
  points: sampleOf(z.object({ item: whole, metric: number, spread: number.optional(), values: z.array(text) })),
  curves: sampleOf(curve).extend({ across: text, isBestSoFar: z.boolean() }).optional(),
  targets: z.array(target),
  forecast: number.optional(),
  budget: number.optional(),
  costBudget: number.optional(),
  failures: sampleOf(schemas.failureGroup.extend({ kind: text })),
}) satisfies z.ZodType<Overview>;

const row = schemas.item.pick({ item: true, jobLabel: true, state: true, params: true, group: true }).extend({
  written: schemas.item.shape.params.optional(),
  attempts: whole,
  rank: whole.optional(),
  metric: number.optional(),
  also: z.record(text, number).optional(),
  missing: z.record(text, text),
  folds: z.array(z.object({ item: whole, state, metric: number.optional() })).optional(),
  time: whole.optional(),
  note: text.optional(),
});

const leaderboard = z.object({
  count: whole,
  rows: z.array(row),
  params: z.array(text),
  also: z.array(text),
}) satisfies z.ZodType<Leaderboard>;

const isColumn = (name: string): name is Column =>
  /^(params|also)\./.test(name) || COLUMNS.some((each) => each === name);
const column = text.refine(isColumn, `${COLUMNS.join(', ')}, params.NAME or also.NAME`);

export const dashboardRoutes: Route[] = [
  route({
    at: 'GET /outlook',
    name: 'getOutlook',
    summary: 'The newest 100 unfinished batches, and which of them no process is running.',
    replies: { 200: ['The outlook.', outlook] },
    handle: async ({ services }) => Response.json(await readOutlook(services)),
  }),
  route({
    at: 'GET /batches/{id}/overview',
    name: 'getOverview',
    summary: "A batch's counts over time, with samples of its attempts and results. Times are milliseconds since 1970.",
    params: batchParams,
    query: stageQuery,
    replies: { 200: ['The overview.', overview] },
    handle: async ({ services, params, query }) => Response.json(await readOverview(services, params.id, query.stage)),
  }),
  route({
    at: 'GET /batches/{id}/leaderboard',
    name: 'getLeaderboard',
    summary: "A batch's items in brief, narrowed, and sorted by any column.",
    params: batchParams,
    query: {
      ...stageQuery,
      by: f.oneOf('item', 'configuration'),
      where: text.meta({ description: 'A term on each line: `lr=0.1`, `loss<0.3`, an item number, or a word.' }),
      failure: text.meta({ description: "The `kind` of one of the overview's failures." }),
      sort: column,
      descending: f.flag,
      state: f.oneOf(...ITEM_STATES),
      offset: f.whole(0),
      limit: paging.limit,
    },
    replies: { 200: ['The rows from `offset` on.', leaderboard] },
    handle: async ({ services, params, query }) => Response.json(await readLeaderboard(services, params.id, query)),
  }),
];
