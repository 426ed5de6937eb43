// What a page's jobs have used of each machine, and what they tell of each target.

import { isMovable } from '../admission/moves.ts';
import { headline } from '../attempts/causes/headline.ts';
import { isTargetsFault } from '../attempts/retry-policy.ts';
import { sum } from '../base/objects.ts';
import { MINUTE } from '../base/time.ts';
import { type Attempt, liveAttempts } from '../state/item.ts';
import type { Page } from '../state/page.ts';
import { jobsOn } from '../state/page-jobs.ts';
import type { Tally, Use } from '../state/tally.ts';
import type { Signs, Target } from '../state/target.ts';
import { addUses, costOf, machineOf, nodeMsOf } from '../state/use.ts';

/** `jobs` are those that the batch made itself. */
export function tallyUse(page: Page, jobs: Attempt[], now: number): Pick<Tally, 'use' | 'rate'> {
  const ofJobs = jobs.map((job): [string, Use] => {
    const cost = costOf(job, now);
    const figures = { cost: cost ?? 0, ofLive: (!job.end && cost) || 0, unpriced: Number(cost === null) };
    return [machineOf(job), { jobs: 1, nodeMs: nodeMsOf(job, now), ...figures, partial: job.isPartial && 1 }];
  });
  const failed = page.items.flatMap(({ attempts }) =>
    attempts.filter(({ end, cancel, price }) => price && end?.failure && cancel?.why !== 'order'),
  );
  const wasted = failed.map((attempt): [string, Use] => [machineOf(attempt), { wasted: costOf(attempt, now) ?? 0 }]);
  const atWork = jobs.filter(({ startedAt, end }) => startedAt && !end);
  const rate = sum(atWork, ({ price = 0, nodes = 1 }) => price * nodes) / sum(atWork, ({ nodes = 1 }) => nodes);
  return { use: jobs.length > 0 ? addUses([...ofJobs, ...wasted]) : undefined, rate: rate || undefined };
}

/** A job that has run for this long shows that its target keeps its nodes. */
const PROOF_MS = 10 * MINUTE;
const FAULTS_KEPT = 3;

export function tallySigns(page: Page, targets: Target[], now: number): Record<Target, Signs> {
  const latest = (times: number[]): number | undefined => (times.length > 0 ? Math.max(...times) : undefined);
  const signsOf = (target: Target): Signs => {
    const jobs = jobsOn(page).filter((job) => job.target === target && !job.reusedFrom);
    const live = jobs.filter(({ end }) => !end);
    const faults = jobs.flatMap(({ end, recordedAt }): Signs['faults'] => {
      if (!end?.failure || !isTargetsFault(end.failure)) return [];
      const { quota, setUp } = end.failure;
      return [{ at: end.at, recordedAt, reason: headline(end.failure), kind: quota ? 'quota' : setUp && 'setUp' }];
    });
    const proofs = jobs.flatMap(({ end, startedAt, recordedAt }) => {
      const isOwnEnd = end && !(end.failure && (isTargetsFault(end.failure) || end.failure.cause === 'canceled'));
      const hasLasted = !end && startedAt !== undefined && startedAt + PROOF_MS <= now;
      return isOwnEnd || hasLasted ? { at: end?.at ?? (startedAt ?? 0) + PROOF_MS, recordedAt } : [];
    });
    const movable = liveAttempts(page.items).filter((each) => each.attempt.target === target && isMovable(each));
    return {
      faults: faults.sort((a, b) => a.at - b.at).slice(-FAULTS_KEPT),
      well: proofs[0] && {
        at: Math.max(...proofs.map(({ at }) => at)),
        recordedAt: Math.max(...proofs.map(({ recordedAt }) => recordedAt)),
      },
      begun: latest(live.flatMap(({ status, recordedAt }) => (status === 'Running' ? recordedAt : []))),
      newest: latest(live.map(({ recordedAt }) => recordedAt)),
      live: live.length,
      unbegun: live.filter(({ startedAt }) => !startedAt).length,
      queuedSince: movable[0] && Math.min(...movable.map(({ attempt }) => attempt.statusAt ?? now)),
      unanswered: live.filter(({ resend }) => resend?.failures).length || undefined,
      moving: live.filter(({ cancel, startedAt }) => cancel?.why === 'move' && !startedAt).length,
    };
  };
  return Object.fromEntries(targets.map((target) => [target, signsOf(target)]));
}
