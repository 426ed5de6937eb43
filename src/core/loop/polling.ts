// Which questions to ask Azure about a page's live attempts. Reads are scarce: one listing answers for fifty jobs, but
// it lags and can silently omit some (https://github.com/Azure/azure-cli/issues/27502).

import type { Circumstances } from '../attempts/retry-policy.ts';
import { isCancelOverdue, isOverdue, LISTING_LAG_MS, newsAt } from '../attempts/sighting.ts';
import { durationToMs, HOUR, MINUTE, SECOND } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import { type Attempt, isTerminal, type Live } from '../state/item.ts';

/** Up to this many live jobs, fetching them all by name fits in Resource Manager's burst. */
const FEW_JOBS = 200;

/** Up to this many live jobs, fetching them all at every poll costs little, and is never behind. */
export const HANDFUL = 20;

interface PollContext extends Circumstances {
  /** Counted across the whole batch. */
  liveJobs: number;
  /** Jobs that an event has named. */
  hinted: ReadonlySet<string>;
  now: number;
}

export interface Questions {
  /** Fetch these by name. */
  fetch: Attempt[];
  /** List these tags, for the attempts under each. */
  list: Map<string, Attempt[]>;
}

export function planPoll(live: Live[], context: PollContext): Questions {
  const questions: Questions = { fetch: [], list: new Map() };
  for (const entry of live) {
    const { attempt } = entry;
    if (!attempt.status) continue;
    if (!attempt.tag || needsFreshNews(entry, context)) questions.fetch.push(attempt);
    else questions.list.set(attempt.tag, [...(questions.list.get(attempt.tag) ?? []), attempt]);
  }
  for (const [tag, attempts] of questions.list) {
    // A lone job costs no more by name.
    if (attempts.length > 1) continue;
    questions.fetch.push(...attempts);
    questions.list.delete(tag);
  }
  return questions;
}

/** A listing that omits a job this young is merely behind. */
export function isYoung(attempt: Attempt, now: number): boolean {
  return now - attempt.recordedAt < LISTING_LAG_MS * 0.75;
}

function needsFreshNews({ item, attempt }: Live, context: PollContext): boolean {
  const { liveJobs, hinted, now, policy } = context;
  if (liveJobs <= HANDFUL || hinted.has(attempt.job) || attempt.missing || isTerminal(attempt.status)) return true;
  if (liveJobs <= FEW_JOBS && (attempt.cancel || now - attempt.recordedAt < LISTING_LAG_MS)) return true;
  if (!attempt.stuck && (attempt.cancel?.why ?? 'move') === 'move' && isOverdue(attempt, context, now)) return true;
  if (item.state === 'active' && isCancelOverdue(attempt, policy.stuck, now)) return true;
  // A listing may also stay wrong. This check costs the batch about one read a second, whatever its size.
  const trustMs = Math.min(Math.max(liveJobs * SECOND, 2 * MINUTE), 2 * HOUR);
  return now - newsAt(attempt) >= trustMs;
}

const MIN_PAUSE_MS = 200;

/** The shortest pause between polls: 200 ms for a new batch, growing with its age to half of `poll`. */
export function shortestPauseMs({ policy, opening }: Head, now: number): number {
  return Math.round(Math.min(durationToMs(policy.poll) / 2, Math.max(MIN_PAUSE_MS, (now - opening.at) / 200)));
}
