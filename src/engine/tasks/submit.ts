// Record an attempt, then PUT it until Azure answers. That order is what makes one job of each attempt.

import { batchOf, type Found, factsOf, isNameTaken } from '../../azureml/jobs/jobs.ts';
import { type Failed, failed, mayLand, type Refused } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { spendGrant } from '../../core/admission/grants.ts';
import { circumstancesOf } from '../../core/attempts/retry-policy.ts';
import { type Answer, applyAnswer } from '../../core/attempts/sighting.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import { batchIdOf } from '../../core/batch/ids.ts';
import { settlePacks } from '../../core/packs/settle.ts';
import type { Head } from '../../core/state/head.ts';
import type { Live } from '../../core/state/item.ts';
import { liveJobs } from '../../core/state/page-jobs.ts';
import { choiceOf } from '../../core/state/targets.ts';
import { planPacks } from '../pages/packing.ts';
import { changeAttempts, changePage } from '../pages/pages.ts';
import type { Services } from '../services.ts';
import { Bodies, invalid, type Refusal } from '../specs/bodies.ts';
import { place, regainSeat } from '../targets/seating.ts';
import { type Report, troubleIn } from './task.ts';

/** An attempt, once recorded, must become a job even if its batch is canceled. So few are recorded ahead of time. */
const SUBMIT_FOR_MS = 3 * SECOND;
const MIN_PUTS = 8;

/** An activity that stalls for longer sends nothing: by then its attempts may have been settled, or even deleted. */
const SEND_WINDOW_MS = MINUTE;

/** A name that stays taken with no job behind it is that of a deleted one. These tries take a quarter of an hour. */
const MAX_TAKEN_TRIES = 25;

type Result = Found | Failed | Refusal;

export async function submit(services: Services, head: Head, number: number): Promise<Report> {
  const { ledger, clock, random } = services;
  const notAfter = clock.now() + SEND_WINDOW_MS;
  const workspace = await services.connect(head.workspace);
  const limit = Math.max(MIN_PUTS, workspace.connection.pacers.writes.spare(SUBMIT_FOR_MS));
  const granted = head.grants[number];
  const grant = granted && { ...granted, slots: Math.min(granted.slots, limit) };
  const bodies = new Bodies(services, workspace, head);
  const packs = grant && (await planPacks(services, head, number, grant, bodies));
  const placement = grant && (await place(services, head, number, grant, packs));
  const page = await changePage(ledger, head, number, (page) => {
    if (grant) spendGrant(page, head, grant, clock.now(), { placement, packs });
  });

  const due = liveJobs(page).filter(({ attempt }) => attempt.resend && attempt.resend.at <= clock.now());
  for (const { attempt } of due) await bodies.load(attempt.revision);

  const answers = new Map<string, Answer>();
  const results = await Promise.all(
    due.slice(0, limit).map(async (live) => {
      const body = (await regainSeat(services, head, live.attempt))
        ? await bodies.of(live, page)
        : failed('throttled', `A free slot on ${live.attempt.target}`);
      const result = 'properties' in body ? await put(workspace, head, live, body.properties, notAfter) : body;
      answers.set(live.attempt.job, toAnswer(result, clock.now()));
      return result;
    }),
  );

  if (answers.size === 0) return {};
  await changeAttempts(services, head, number, (page) => {
    const circumstances = circumstancesOf(head);
    for (const live of liveJobs(page)) {
      const answer = answers.get(live.attempt.job);
      if (answer) applyAnswer(live, answer, circumstances, random);
    }
    settlePacks(page, new Map(), circumstances, clock.now());
  });
  return { trouble: troubleIn(results) };
}

async function put(workspace: Workspace, head: Head, live: Live, body: object, notAfter: number): Promise<Result> {
  const { job, resend, cancel } = live.attempt;
  const failures = resend?.failures ?? 0;
  const reply = await workspace.jobs.put(job, body, failures, notAfter);
  // A job that is no longer wanted, or can go elsewhere, need not wait for quota, unless an earlier PUT may yet land.
  const isUnwanted = (cancel ?? choiceOf(head)) && notAfter - (resend?.doubtAt ?? 0) > 3 * SEND_WINDOW_MS;
  if (reply.kind === 'failed' && !(isUnwanted && reply.why === 'quota')) return reply;

  // An earlier PUT may have landed unseen, and Azure may refuse the very same body the second time.
  const found = reply.kind === 'found' ? reply : await workspace.jobs.get(job);
  if (found.kind === 'failed') return found;
  if (found.kind === 'missing' && reply.kind === 'refused' && isNameTaken(reply) && failures < MAX_TAKEN_TRIES) {
    return failed('server', `Azure has the job ${job}, and does not show it yet`);
  }
  if (found.kind === 'missing' && reply.kind === 'failed' && !cancel) {
    return { kind: 'refused', failure: { cause: 'infrastructure', quota: true, message: reply.message } };
  }
  if (found.kind === 'missing') return refusal(reply as Refused | Failed);
  if (batchOf(found) === batchIdOf(head.id)) return found;
  return { kind: 'refused', failure: { cause: 'infrastructure', message: `Someone else's job has the name ${job}.` } };
}

const refusal = ({ kind, message }: Refused | Failed): Refusal =>
  kind === 'failed' ? { kind: 'refused', failure: { cause: 'canceled', message } } : invalid(message);

function toAnswer(result: Result, at: number): Answer {
  switch (result.kind) {
    case 'found':
      return { kind: 'seen', by: 'name', at, job: factsOf(result) };
    case 'refused':
      return { kind: 'refused', at, failure: result.failure };
    case 'failed':
      return { kind: 'unanswered', at, mayLand: mayLand(result), retryAfterMs: result.retryAfterMs };
  }
}
