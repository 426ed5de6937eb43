// Record an attempt, then PUT it until Azure answers. That order is what makes one job of each attempt.

import { rerunBody } from '../../azureml/jobs/adoption.ts';
import { identityVariables, jobBody } from '../../azureml/jobs/job-body.ts';
import {
  actsAsUser,
  batchOf,
  type Found,
  factsOf,
  identityTags,
  isNameTaken,
  labelTags,
} from '../../azureml/jobs/jobs.ts';
import { type Failed, failed, mayLand, type Refused } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { spendGrant } from '../../core/admission/grants.ts';
import { overridesOf } from '../../core/admission/targets.ts';
import { circumstancesOf } from '../../core/attempts/retry-policy.ts';
import { type Answer, applyAnswer } from '../../core/attempts/sighting.ts';
import { Problem } from '../../core/base/problem.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { batchIdOf, shownNumber } from '../../core/batch/ids.ts';
import { renderJob } from '../../core/job/render.ts';
import type { Head } from '../../core/state/head.ts';
import { type Failure, type Live, liveAttempts } from '../../core/state/item.ts';
import { changeAttempts, changePage } from '../pages.ts';
import { readSpec } from '../revisions.ts';
import { place, regainSeat } from '../seating.ts';
import type { Services } from '../services.ts';
import { sourceOf } from '../sources.ts';
import { type Report, troubleIn } from './task.ts';

/** An attempt, once recorded, must become a job even if its batch is canceled. So few are recorded ahead of time. */
const SUBMIT_FOR_MS = 3 * SECOND;
const MIN_PUTS = 8;

/** An activity that stalls for longer sends nothing: by then its attempts may have been settled, or even deleted. */
const SEND_WINDOW_MS = MINUTE;

/** A name that stays taken with no job behind it is that of a deleted one. These tries take a quarter of an hour. */
const MAX_TAKEN_TRIES = 25;

type Result = Found | Failed | { kind: 'refused'; failure: Failure };

interface Revision {
  spec: Batch;
  references: Record<string, string>;
}

export async function submit(services: Services, head: Head, number: number): Promise<Report> {
  const { ledger, clock, random } = services;
  const notAfter = clock.now() + SEND_WINDOW_MS;
  const workspace = await services.connect(head.workspace);
  const limit = Math.max(MIN_PUTS, workspace.connection.pacers.writes.spare(SUBMIT_FOR_MS));
  const granted = head.grants[number];
  const grant = granted && { ...granted, slots: Math.min(granted.slots, limit) };
  const placement = grant && (await place(services, head, number, grant));
  const page = await changePage(ledger, head, number, (page) => {
    if (grant) spendGrant(page, head, grant, clock.now(), placement);
  });

  const due = liveAttempts(page.items).filter(({ attempt }) => attempt.resend && attempt.resend.at <= clock.now());
  const revisions = new Map<string, Revision>();
  for (const name of new Set(due.map(({ attempt }) => attempt.revision))) {
    const references = (await ledger.references(head.id).read(name)) ?? {};
    revisions.set(name, { spec: await readSpec(ledger, head.id, name), references });
  }

  const answers = new Map<string, Answer>();
  const results = await Promise.all(
    due.slice(0, limit).map(async (live) => {
      const body = (await regainSeat(services, head, live.attempt))
        ? await bodyOf(services, workspace, head, live, revisions.get(live.attempt.revision) as Revision)
        : failed('throttled', `A free slot on ${live.attempt.target}`);
      const result = 'properties' in body ? await put(workspace, head, live, body.properties, notAfter) : body;
      answers.set(live.attempt.job, toAnswer(result, clock.now()));
      return result;
    }),
  );

  if (answers.size === 0) return {};
  await changeAttempts(services, head, number, (page) => {
    for (const live of liveAttempts(page.items)) {
      const answer = answers.get(live.attempt.job);
      if (answer) applyAnswer(live, answer, circumstancesOf(head), random);
    }
  });
  return { trouble: troubleIn(results) };
}

async function put(workspace: Workspace, head: Head, live: Live, body: object, notAfter: number): Promise<Result> {
  const { job, resend, cancel } = live.attempt;
  const failures = resend?.failures ?? 0;
  const reply = await workspace.jobs.put(job, body, failures, notAfter);
  // A job that is no longer wanted need not wait for quota, unless an earlier PUT may yet land.
  const isUnwanted = cancel && notAfter - (resend?.doubtAt ?? 0) > 3 * SEND_WINDOW_MS;
  if (reply.kind === 'failed' && !(isUnwanted && reply.why === 'quota')) return reply;

  // An earlier PUT may have landed unseen, and Azure may refuse the very same body the second time.
  const found = reply.kind === 'found' ? reply : await workspace.jobs.get(job);
  if (found.kind === 'failed') return found;
  if (found.kind === 'missing' && reply.kind === 'refused' && isNameTaken(reply) && failures < MAX_TAKEN_TRIES) {
    return failed('server', `Azure has the job ${job}, and does not show it yet`);
  }
  if (found.kind === 'missing') return refusal(reply as Refused | Failed);
  if (batchOf(found) === batchIdOf(head.id)) return found;
  return { kind: 'refused', failure: { cause: 'infrastructure', message: `Someone else's job has the name ${job}.` } };
}

function refusal(reply: { kind: string; message: string }): Result {
  return {
    kind: 'refused',
    failure: { cause: reply.kind === 'failed' ? 'canceled' : 'invalid', message: reply.message },
  };
}

async function bodyOf(
  { ledger, isService }: Services,
  { connection, jobs }: Workspace,
  head: Head,
  { item, attempt }: Live,
  { spec, references }: Revision,
): Promise<{ properties: object } | Result> {
  const number = item.attempts.length;
  const overrides = overridesOf(attempt, spec);
  const tags = {
    ...identityTags(batchIdOf(head.id), shownNumber(head.id, item.number), number),
    ...labelTags(head),
    ...(attempt.tag && { [attempt.tag]: '1' }),
  };
  const work = sourceOf(ledger, head, spec).workOf(item);
  if ('rerun' in work) {
    const name = work.rerun;
    const original = await jobs.get(name);
    if (original.kind === 'failed') return original;
    if (original.kind === 'missing') return refusal({ kind: 'refused', message: `The adopted job ${name} is gone.` });
    if (isService && actsAsUser(JSON.stringify(original.definition))) {
      const message = `${name} has "user_identity", so it would run as the service. Adopt it without the service.`;
      return refusal({ kind: 'refused', message });
    }
    const variables = identityVariables(head, item.number, number);
    return {
      properties: rerunBody(original, {
        name: attempt.job,
        workspacePath: connection.path,
        tags,
        variables,
        overrides,
      }),
    };
  }
  try {
    const properties = jobBody(renderJob(work.job, item.params, overrides), {
      workspacePath: connection.path,
      references,
      name: attempt.job,
      batch: head,
      item: item.number,
      attempt: number,
      params: { ...item.params, ...overrides?.params },
      tags,
      checkpoint: work.checkpoint,
      outdated: item.attempts.filter(({ params }) => params).length,
      secrets: spec.secrets,
      provenance: spec.provenance,
    });
    return { properties };
  } catch (error) {
    if (error instanceof Problem) return refusal({ kind: 'refused', message: `${error.message} ${error.remedy}` });
    throw error;
  }
}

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
