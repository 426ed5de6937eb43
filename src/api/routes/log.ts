import { z } from 'zod';
import type { LogChoices } from '../../azureml/results/run-history.ts';
import { herdOf, type LogQuery, readLogChoices } from '../../batches/herd.ts';
import { nameOfItem } from '../../core/batch/ids.ts';
import * as f from '../../spec/document/fields.ts';
import { problemReply, route, type ShapeOf } from '../route.ts';
import { itemParams, stageQuery } from './batches.ts';

export const logRoute = route({
  at: 'GET /batches/{id}/items/{n}/log',
  name: 'getLog',
  summary: "The latest attempt's log, as text, up to 1 MiB at a time. X-Log-Size is its whole size so far.",
  params: itemParams,
  query: {
    ...stageQuery,
    attempt: f.whole(1),
    rank: f.whole(0),
    step: z.string().min(1).meta({ description: "A pipeline's step. One inside another is `outer/inner`." }),
    reason: f.flag.meta({ description: 'Of a job that has failed, the log that says why.' }),
    from: f.whole(0),
    length: f.whole(1),
  } satisfies ShapeOf<LogQuery & { stage?: string }>,
  headers: { Range: z.string().meta({ description: '`bytes=0-999`, `bytes=1000-` or `bytes=-500`.' }) },
  replies: { 200: ['All of it, or nothing where `from` is its end.'], 206: ['The part that Content-Range names.'] },
  async handle({ services, request, params, query: { stage, ...query } }) {
    const item = nameOfItem({ stage, item: params.n });
    const read = (range: LogQuery) => herdOf(services).log(params.id, item, { ...query, ...range });
    const range = await rangeOf(request.headers.get('range'), async () => (await read({ from: 0, length: 1 })).size);
    const { bytes, size } = await read(range ?? {});
    const from = range?.from ?? query.from ?? 0;
    if (range && from > 0 && bytes.length === 0) return pastTheEnd();

    const isPart = bytes.length > 0 && (range !== undefined || bytes.length < size);
    const headers = new Headers({ 'content-type': 'text/plain; charset=utf-8', 'accept-ranges': 'bytes' });
    headers.set('x-log-size', String(size));
    if (isPart) headers.set('content-range', `bytes ${from}-${from + bytes.length - 1}/${size}`);
    return new Response(bytes, { status: isPart ? 206 : 200, headers });
  },
});

const choices = z.object({
  steps: z.array(z.string()),
  ranks: z.array(z.int()),
  failed: z.object({ step: z.string().optional(), rank: z.int().optional() }),
}) satisfies z.ZodType<LogChoices>;

export const logChoicesRoute = route({
  at: 'GET /batches/{id}/items/{n}/logs',
  name: 'listLogs',
  summary:
    'The steps and ranks that have a log, and which failed. The ranks are those of `step`, or of the failed one.',
  params: itemParams,
  query: { ...stageQuery, attempt: f.whole(1), step: z.string().min(1) },
  replies: { 200: ['The choices.', choices] },
  handle: async ({ services, params, query }) =>
    Response.json(await readLogChoices(services, params.id, nameOfItem({ stage: query.stage, item: params.n }), query)),
});

/**
 * The range of the log that a Range header asks for. A header that is not understood is passed over:
 * https://www.rfc-editor.org/rfc/rfc9110#name-range
 */
async function rangeOf(header: string | null, sizeOf: () => Promise<number>): Promise<LogQuery | undefined> {
  const [, first, last] = /^bytes=(\d{0,15})-(\d{0,15})$/.exec(header ?? '') ?? [];
  if (!first) return last ? { from: Math.max(0, (await sizeOf()) - Number(last)) } : undefined;
  const length = last ? Number(last) - Number(first) + 1 : undefined;
  return length !== undefined && length < 1 ? undefined : { from: Number(first), length };
}

function pastTheEnd(): Response {
  const report = {
    title: 'Range Not Satisfiable',
    status: 416,
    code: 'past_the_end',
    detail: 'The log does not reach that far.',
    remedy: 'Ask again once the job has written more.',
  };
  return problemReply(report);
}
