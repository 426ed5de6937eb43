// What Azure says about a live attempt, and what follows from it.

import { own } from '../base/objects.ts';
import { backoffMs, type Random } from '../base/random.ts';
import { durationToMs, MINUTE, msToWords, SECOND } from '../base/time.ts';
import type { StuckPolicy } from '../batch/batch.ts';
import { type Attempt, type Failure, isTerminal, type Live } from '../state/item.ts';
import type { Policy } from '../state/policy.ts';
import { diagnose, type Evidence } from './diagnose.ts';
import { type Circumstances, endAttempt } from './retry-policy.ts';

/**
 * How far Azure's listing of jobs may lag behind the truth. Microsoft's own tests wait 30 s before they list a new job.
 */
export const LISTING_LAG_MS = MINUTE;

/** How long a failed job's reason is waited for at most. After that the batch goes on without the reason. */
const EVIDENCE_WAIT_MS = 20 * SECOND;

/** After this long with no news of a job, the time at which it is found running or ended says little of when it ran. */
const UNWATCHED_MS = 10 * MINUTE;

/**
 * How many 404s, over how long, show that a job is gone. One 404 proves nothing, and replacing a job that exists would
 * run it twice.
 */
const VANISHED_AFTER = { count: 3, ms: 2 * MINUTE };

export interface JobFacts {
  status: string;
  nodes?: number;
  machine?: string;
  isPartial?: true | undefined;
  limitMs?: number;
  outputs?: Record<string, string>;
}

export type Seen = { kind: 'seen'; by: 'name' | 'listing'; at: number; job: JobFacts; evidence?: Evidence };
export type Sighting = Seen | { kind: 'missing'; at: number };

/** What a PUT came to. */
export type Answer =
  | Seen
  | { kind: 'refused'; at: number; failure: Failure }
  | { kind: 'unanswered'; at: number; mayLand: boolean; retryAfterMs?: number | undefined };

export function applyAnswer(live: Live, answer: Answer, circumstances: Circumstances, random: Random): void {
  const { item, attempt } = live;
  if (!attempt.resend) return;
  if (answer.kind === 'seen' && hasRunUnwatched(attempt, answer)) {
    // An earlier PUT landed long ago. The next poll takes its status, since that also asks what the job has spent.
    delete attempt.resend;
    attempt.status = 'NotStarted';
    if (!attempt.target) attempt.machine = answer.job.machine;
  } else if (answer.kind === 'seen') {
    applySighting(live, answer, circumstances);
  } else if (answer.kind === 'refused') {
    endAttempt(item, attempt, { at: answer.at, failure: answer.failure }, circumstances);
  } else {
    const failures = attempt.resend.failures + 1;
    // A job can be canceled only once its PUT is settled, so a cancel does not wait for `Retry-After`.
    const askedMs = attempt.cancel ? 0 : (answer.retryAfterMs ?? 0);
    const pauseMs = Math.max(askedMs, backoffMs(failures, 500, MINUTE, random));
    attempt.resend = {
      failures,
      at: answer.at + pauseMs,
      doubtAt: answer.mayLand ? answer.at : attempt.resend.doubtAt,
    };
    if (attempt.cancel) attempt.cancel.firstSentAt ??= answer.at;
    giveUpIfOverdue(live, circumstances.policy.stuck, answer.at);
  }
}

export function applySighting(live: Live, sighting: Sighting, circumstances: Circumstances): void {
  const { attempt } = live;
  if (sighting.kind === 'missing') {
    noteMissing(live, sighting.at, circumstances);
    return;
  }
  const { at, by, job } = sighting;
  const trueAsOf = by === 'name' ? at : at - LISTING_LAG_MS;
  const isOutdated = trueAsOf < (attempt.fetchedAt ?? 0) || isTerminal(attempt.status);
  if (isOutdated && !isTerminal(job.status)) return;

  const isUnwatched = hasRunUnwatched(attempt, sighting);
  // Once the status is taken, the hours before it are lost to the budget, so Run History is given another poll to answer.
  if (isUnwatched && !sighting.evidence && !attempt.cancel && !attempt.isUntimed) {
    attempt.isUntimed = true;
    return;
  }
  delete attempt.isUntimed;
  const times = isUnwatched ? sighting.evidence : undefined;
  const endedAt = Math.min(at, Math.max(newsAt(attempt), times?.endedAt ?? at));
  if (times?.startedAt) attempt.startedAt ??= Math.min(endedAt, Math.max(newsAt(attempt), times.startedAt));
  if (job.status !== attempt.status) changeStatus(attempt, job.status, endedAt, circumstances.policy);

  delete attempt.resend;
  if (by === 'name') {
    attempt.fetchedAt = at;
    delete attempt.missing;
  }
  attempt.nodes ??= job.nodes;
  attempt.isPartial ??= job.isPartial;
  if (!attempt.target) attempt.machine ??= job.machine;
  attempt.limitMs ??= job.limitMs;

  if (isTerminal(job.status)) conclude(live, { ...sighting, at: endedAt }, circumstances);
  else if (by === 'name') judgeProgress(live, circumstances, at);
}

/** When the job's status was last known for sure. */
export const newsAt = ({ fetchedAt = 0, statusAt = 0, recordedAt }: Attempt): number =>
  Math.max(fetchedAt, statusAt, recordedAt);

/**
 * Whether a job began or ended while nobody was polling it, as over a weekend with no driver or in an outage. Its times
 * then come from Run History.
 */
export function hasRunUnwatched(attempt: Attempt, { by, at, job }: Seen): boolean {
  const hasBegun = job.status === 'Running' && attempt.startedAt === undefined;
  return by === 'name' && (hasBegun || isTerminal(job.status)) && at - newsAt(attempt) > UNWATCHED_MS;
}

function changeStatus(attempt: Attempt, status: string, at: number, { poll }: Policy): void {
  // A job that ran between two polls is taken to have started just after the first.
  const polledAt = Math.max(newsAt(attempt), at - durationToMs(poll));
  if (status === 'Running') attempt.startedAt ??= at;
  else if (/^(Finalizing|Completed|Failed)$/.test(status)) attempt.startedAt ??= polledAt;
  attempt.status = status;
  attempt.statusAt = at;
  if (!attempt.cancel) delete attempt.stuck;
}

function conclude({ item, attempt }: Live, sighting: Seen, circumstances: Circumstances): void {
  const { policy } = circumstances;
  const { at, job, evidence } = sighting;
  if (job.status === 'Completed') {
    endAttempt(item, attempt, { at, outputs: job.outputs }, circumstances);
    return;
  }
  const isExplained = !needsEvidence(attempt, job.status) || evidence?.complete;
  const waitMs = evidence?.isBehind ? EVIDENCE_WAIT_MS : Math.min(EVIDENCE_WAIT_MS, 5 * durationToMs(policy.poll));
  if (!isExplained && at - (attempt.statusAt ?? at) < waitMs) return;
  endAttempt(
    item,
    attempt,
    { at, failure: diagnose(attempt, evidence, at), refusal: evidence?.refusal },
    circumstances,
  );
}

/** Whether Run History must say why a job ended. It need not for a job that we canceled ourselves. */
export function needsEvidence(attempt: Attempt, status: string): boolean {
  return status === 'Failed' || (status === 'Canceled' && !attempt.cancel);
}

function noteMissing({ item, attempt }: Live, at: number, circumstances: Circumstances): void {
  if (attempt.resend || at < (attempt.fetchedAt ?? 0)) return;
  const { count = 0, since = at } = attempt.missing ?? {};
  attempt.missing = { count: count + 1, since };
  if (count + 1 < VANISHED_AFTER.count || at - since < VANISHED_AFTER.ms) return;
  const message = `The job vanished: Azure has not known its name for ${msToWords(at - since)}.`;
  endAttempt(item, attempt, { at, failure: { cause: 'unknown', message } }, circumstances);
}

/**
 * Deals with a job that is stuck. Only a fresh sighting comes here, so neither a stale listing nor an outage can get a
 * job canceled.
 */
function judgeProgress(live: Live, circumstances: Circumstances, now: number): void {
  const { attempt } = live;
  const { stuck } = circumstances.policy;
  if ((attempt.cancel?.why ?? 'move') === 'move' && isOverdue(attempt, circumstances, now)) {
    attempt.stuck ??= `The job was ${attempt.status} for ${msToWords(now - (attempt.statusAt ?? now))}.`;
    if (attempt.status === 'CancelRequested' && attempt.cancel) {
      attempt.cancel.why = 'stuck';
    } else if (attempt.status === 'CancelRequested') {
      // Someone else asked for this cancel, and it has already had its time to work.
      live.item.stopAs = 'canceled';
      attempt.cancel = { why: 'order', sends: 0, nextAt: now, firstSentAt: attempt.statusAt };
    } else if (stuck.action === 'cancel') {
      attempt.cancel = { why: 'stuck', sends: 0, nextAt: now };
    }
  }
  giveUpIfOverdue(live, stuck, now);
}

function giveUpIfOverdue({ item, attempt }: Live, stuck: StuckPolicy, now: number): void {
  if (isCancelOverdue(attempt, stuck, now)) item.state = item.stopAs ?? 'failed';
}

export function isCancelOverdue({ cancel }: Attempt, stuck: StuckPolicy, now: number): boolean {
  return cancel?.why !== 'move' && now - (cancel?.firstSentAt ?? now) >= durationToMs(stuck.cancel_requested);
}

const STUCK_LIMITS: Record<string, Exclude<keyof StuckPolicy, 'action'>> = {
  NotStarted: 'preparing',
  Starting: 'preparing',
  Provisioning: 'preparing',
  Preparing: 'preparing',
  Queued: 'queued',
  Finalizing: 'finalizing',
  NotResponding: 'not_responding',
  CancelRequested: 'cancel_requested',
};

/** Whether a job has kept its status for longer than the batch allows. */
export function isOverdue(attempt: Attempt, { policy, busyAt }: Circumstances, now: number): boolean {
  const limit = STUCK_LIMITS[attempt.status ?? ''];
  if (!limit) return false;
  // Azure restarts a preempted job in place, and it queues again (microsoft/hi-ml, docs/source/lowpriority.md).
  if (attempt.startedAt !== undefined && (limit === 'queued' || limit === 'preparing')) return false;
  const since = Math.max(attempt.statusAt ?? now, (limit === 'queued' && own(busyAt, attempt.target)) || 0);
  return now - since >= durationToMs(policy.stuck[limit]);
}

/** Picks the jobs to send a cancel for now, and notes when to send it again: a cancel can fail, or be ignored. */
export function claimCancels(live: Live[], limit: number, now: number, random: Random): string[] {
  const due = live.flatMap(({ attempt: { job, status, cancel } }) =>
    cancel && cancel.nextAt <= now && status && !isTerminal(status) && (cancel.why !== 'move' || status === 'Queued')
      ? [{ job, status, cancel }]
      : [],
  );
  due.sort((a, b) => a.cancel.sends - b.cancel.sends);
  return due.slice(0, limit).map(({ job, status, cancel }) => {
    cancel.firstSentAt ??= now;
    const firstMs = status === 'CancelRequested' ? MINUTE : 2 * SECOND;
    cancel.nextAt = now + backoffMs(++cancel.sends, firstMs, 10 * MINUTE, random);
    return job;
  });
}
