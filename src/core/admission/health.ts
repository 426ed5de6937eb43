// Rests a target whose jobs fail through no fault of their own, and then probes it with one. `state/target.ts` has the states.

import { own, sum } from '../base/objects.ts';
import { HOUR, MINUTE } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import type { Health, Target } from '../state/target.ts';
import { choiceOf, signsOf, silenceOf } from '../state/targets.ts';
import { sumTallies } from '../state/totals.ts';
import { MAX_UNANSWERED } from './gates/unanswered.ts';

/** One want of quota is enough, since the next job would fare the same. */
const FAULTS_IN_A_ROW = 3;
const REST_MS = { first: MINUTE, most: 30 * MINUTE };

/** A want of quota may show only when a job fails. So at first a target gets few jobs, unless one of them is seen to run. */
const TRIAL = { jobs: 50, ms: 2 * MINUTE };

export function judgeTargets(head: Head, now: number): void {
  for (const target of choiceOf(head)?.all ?? []) {
    const health = judge(head, target, own(head.health, target) ?? { since: head.opening.at, rests: 0 }, now);
    if (health) head.health = { ...head.health, [target]: health };
  }
}

/** Gives the target's health if that has changed. */
function judge(head: Head, target: Target, { since, rests, fault }: Health, now: number): Health | undefined {
  const signs = signsOf(head, target);
  // Until some job has been set up, a failure to do so is more likely the image's than the target's.
  const hasSucceeded = sumTallies(head, ({ counts }) => counts.succeeded) > 0;
  const faults = signs
    .flatMap(({ faults }) => faults)
    .filter(({ recordedAt, kind }) => recordedAt >= since && (kind !== 'setUp' || hasSucceeded))
    .sort((a, b) => a.at - b.at);
  const last = faults.at(-1);
  const rest = (count: number): Health | undefined => {
    const until = now + Math.min(REST_MS.most, REST_MS.first * 2 ** count);
    return last && { since: now + 1, rests: count + 1, fault: { reason: last.reason, until } };
  };

  if (!fault) {
    const wellAt = Math.max(0, ...signs.map(({ well }) => well?.at ?? 0));
    const isUnwell =
      faults.some(({ kind }) => kind === 'quota') || faults.filter(({ at }) => at > wellAt).length >= FAULTS_IN_A_ROW;
    return isUnwell ? rest(now - since > HOUR ? 0 : rests) : undefined;
  }
  if (last) return rest(rests);
  const wasQuota = signs.some(({ faults }) => faults.at(-1)?.kind === 'quota');
  const hasPassed = signs.some(
    ({ well, begun = 0 }) => (well?.recordedAt ?? 0) >= since || (wasQuota && begun >= since),
  );
  return hasPassed ? { since: now, rests } : undefined;
}

/** The most jobs that the batch may have on a target. When it is to be probed, that is one more than it has. */
export function slotsByHealth(head: Head, target: Target, now: number): number {
  const { since = 0, fault, isLeftOut } = own(head.health, target) ?? {};
  const signs = signsOf(head, target);
  if (silenceOf(head, target) || sum(signs, ({ unanswered }) => unanswered) >= MAX_UNANSWERED) return 0;
  if (!fault) {
    const isOnTrial = now < head.opening.at + TRIAL.ms && choiceOf(head)?.well.some((other) => other !== target);
    return isOnTrial && !signs.some(({ well, live, unbegun }) => well ?? live > unbegun) ? TRIAL.jobs : Infinity;
  }
  const mayProbe = !isLeftOut && now >= fault.until && !signs.some(({ newest = 0 }) => newest >= since);
  return mayProbe ? sum(signs, ({ live }) => live) + 1 : 0;
}

export const leftOut = (reason: string, now: number): Health => ({
  since: now,
  rests: 0,
  fault: { reason, until: now },
  isLeftOut: true,
});
