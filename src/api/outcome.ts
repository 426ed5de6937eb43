// The address that a start answers with, for callers that poll until it is not 202, as Data Factory and Logic Apps do.
// They send no key when they follow it, so it holds a token that opens this one view of this one batch.
import { createHash, timingSafeEqual } from 'node:crypto';
import { Problem } from '../core/base/problem.ts';
import type { Head } from '../core/state/head.ts';
import { summarize } from '../core/views/summary.ts';
import type { Summary } from '../core/views/types.ts';
import * as f from '../spec/document/fields.ts';
import { addressOf, problemReply, route } from './route.ts';
import * as schemas from './schemas.ts';

const POLL_SECONDS = 10;
const MAX_WARNINGS = 20;

/**
 * The reply to a start. `slips` are warnings about what this request sent. Data Factory's Azure Function activity polls
 * an address from the body, so that holds it too, under the name that Durable Functions gives it.
 */
export function accepted(request: Request, head: Head, slips: string[] = []): Response {
  const location = addressOf(request, `/api/outcomes/${head.id}`, new URLSearchParams({ token: head.token }));
  const summary = summarize(head);
  if (slips.length > 0) summary.warnings = [...(summary.warnings ?? []), ...slips].slice(0, MAX_WARNINGS);
  const headers = { location, 'retry-after': String(POLL_SECONDS) };
  return Response.json({ ...summary, statusQueryGetUri: location }, { status: 202, headers });
}

export const outcomeRoute = route({
  at: 'GET /outcomes/{id}',
  name: 'getOutcome',
  summary: "A start's Location: how the batch ends.",
  params: { id: f.text },
  query: { token: f.text },
  replies: {
    200: ['It succeeded.', schemas.summary],
    202: ['It is unfinished.', schemas.accepted],
    422: ["It failed or was canceled. The problem holds the summary's fields too."],
  },
  async handle({ services, request, params, query }) {
    const head = await services.ledger.heads.read(params.id);
    if (!head || !isSame(head.token, query.token ?? '')) {
      throw new Problem('not_found', {
        code: 'no_such_outcome',
        message: 'The token is wrong, or there is no such batch.',
        remedy: 'Use the whole Location that the start was answered with.',
      });
    }
    if (!head.end) return accepted(request, head);
    return head.end.verdict === 'succeeded' ? Response.json(summarize(head)) : unsuccessful(summarize(head));
  },
});

function unsuccessful(summary: Summary): Response {
  const { id, state, counts, reason } = summary;
  const report = {
    title: 'Unprocessable Content',
    status: 422,
    code: `batch_${state}`,
    detail: reason ?? `Of ${counts.total} items, ${counts.failed} failed and ${counts.canceled} were canceled.`,
    remedy: `See why with \`amlherd status ${id}\`, and run them again with \`amlherd retry ${id}\`.`,
  };
  return problemReply({ ...summary, ...report });
}

/** Compares two tokens by their digests. Digests all have one length, so the time taken tells nothing of the token. */
function isSame(token: string, offered: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(token), digest(offered));
}
