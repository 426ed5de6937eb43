// Decides what becomes of an item when its attempt ends: whether it is tried again, when, and with what changes.

import { toTwelveDigits } from '../base/numbers.ts';
import type { Params } from '../base/params.ts';
import { backoffMs, seededRandom } from '../base/random.ts';
import { siteOf } from '../base/site.ts';
import { durationToMs, MINUTE, msToWords, SECOND } from '../base/time.ts';
import type { Cause, Rule } from '../batch/batch.ts';
import type { Overrides } from '../job/render.ts';
import type { Head } from '../state/head.ts';
import { type Attempt, type End, type Failure, type Item, recentFailures } from '../state/item.ts';
import type { Policy } from '../state/policy.ts';
import type { Target } from '../state/target.ts';
import { type Choice, choiceFor, choiceOf } from '../state/targets.ts';
import { sumTallies } from '../state/totals.ts';
import { headline, mask } from './causes/headline.ts';
import { quotaIn } from './causes/quota.ts';

const MAX_BACKOFF_MS = 15 * MINUTE;

/** Which budget a cause spends, and whether an unchanged attempt could end otherwise. */
const TREATMENT: Record<Cause, 'retry' | 'interruption' | 'needs_checkpoint' | 'final'> = {
  program: 'retry',
  unknown: 'retry',
  stuck: 'retry',
  preempted: 'interruption',
  infrastructure: 'interruption',
  out_of_memory: 'needs_checkpoint',
  timeout: 'needs_checkpoint',
  invalid: 'final',
  canceled: 'final',
};

type Decision = { retry: true; why: string; pauseMs: number; overrides?: Overrides } | { retry: false; why: string };

/** What a decision about one item needs to know of its batch. */
export interface Circumstances {
  policy: Policy;
  busyAt: Head['busyAt'];
  /** Whether any item has succeeded, which shows that Azure can set up the batch's jobs. */
  hasSucceeded: boolean;
  choice?: Choice | undefined;
}

export function circumstancesOf(head: Head): Circumstances {
  return {
    policy: head.policy,
    busyAt: head.busyAt,
    hasSucceeded: sumTallies(head, ({ counts }) => counts.succeeded) > 0,
    choice: choiceOf(head),
  };
}

/** Ends an item's live attempt, and decides what becomes of the item. */
export function endAttempt(item: Item, attempt: Attempt, end: End, circumstances: Circumstances): void {
  attempt.end = end;
  delete attempt.resend;
  delete attempt.missing;
  if (!end.failure) {
    item.state = 'succeeded';
    return;
  }
  const choice = circumstances.choice && choiceFor(item, circumstances.choice);
  const hasElsewhere =
    choice && [...faultsOn(item, choice)].some(([name, count]) => name !== attempt.target && count === 0);
  // A quota that is too small says nothing of the next target's.
  if (hasElsewhere && end.failure.cause === 'invalid' && quotaIn(end.failure.message)) {
    Object.assign(end.failure, { cause: 'infrastructure', quota: true });
  }
  // Nor does a role or a registry that another workspace lacks.
  const site = siteOf(attempt.target);
  if (hasElsewhere && end.failure.cause === 'invalid' && site && (attempt.sites?.includes(site) ?? true)) {
    Object.assign(end.failure, { cause: 'infrastructure', setUp: true });
  }
  if (attempt.cancel?.why === 'move' && end.failure.cause === 'canceled') {
    end.failure = {
      cause: 'canceled',
      message: 'Canceled while it was queued, to run on an idle target.',
      isSpared: true,
    };
  }
  const decision = decide(item, attempt, end.failure, { ...circumstances, choice });
  if (item.stopAs && (decision.retry || end.failure.cause === 'canceled')) {
    item.state = item.stopAs;
    if (item.state === 'stopped' && end.failure.cause === 'canceled') {
      end.failure.message = 'Stopped early, because its metric fell behind.';
    }
    return;
  }
  end.decision = decision.why;
  if (decision.retry) {
    item.state = 'waiting';
    item.readyAt = end.at + decision.pauseMs;
    item.overrides = decision.overrides ?? item.overrides;
  } else {
    item.state = end.failure.cause === 'canceled' ? 'canceled' : 'failed';
  }
}

/** Whether the item's own failures have used up `attempts`, which an update may have lowered while it waited. */
export function isOutOfAttempts(item: Item, head: Head): boolean {
  const choice = choiceOf(head);
  return spent(item, choice && choiceFor(item, choice)).attempts >= head.policy.retry.attempts;
}

/** Whether the job might have succeeded elsewhere. */
export const isTargetsFault = ({ cause, isSpared }: Failure): boolean =>
  !isSpared && (cause === 'preempted' || cause === 'infrastructure' || cause === 'stuck');

/** How many such faults the item has met on each target that is well, or on each of all if none is. */
export function faultsOn({ attempts, budgetFrom }: Item, { all, well }: Choice): Map<Target, number> {
  const met = attempts.slice(budgetFrom).filter(({ end }) => end?.failure && isTargetsFault(end.failure));
  return new Map(
    (well.length > 0 ? well : all).map((name) => [name, met.filter(({ target }) => target === name).length]),
  );
}

/**
 * With several targets, a target's fault counts against the item only as often as it has met one on every target that is
 * well. So an unwell target spends no retries, and an item that brings down any node is still given up.
 */
function chargedFailures(item: Item, choice: Choice | undefined): Failure[] {
  const failures = recentFailures(item);
  if (!choice || item.overrides?.compute) return failures;
  const isShared = (failure: Failure): boolean => isTargetsFault(failure) && !failure.quota;
  const shared = failures.filter(isShared);
  const spared = shared.slice(0, Math.max(0, shared.length - Math.min(...faultsOn(item, choice).values())));
  return failures.filter((failure) => !spared.includes(failure));
}

function spent(item: Item, choice: Choice | undefined): { attempts: number; interruptions: number; quota: number } {
  const failures = chargedFailures(item, choice);
  const quota = failures.filter((failure) => failure.quota).length;
  const interruptions = failures.filter(({ cause }) => TREATMENT[cause] === 'interruption').length - quota;
  return { attempts: failures.length - interruptions - quota, interruptions, quota };
}

function decide(
  item: Item,
  attempt: Attempt,
  failure: Failure,
  { policy, hasSucceeded, choice }: Circumstances,
): Decision {
  const { retry } = policy;
  const used = spent(item, choice);
  const canMove = !item.overrides?.compute && choice?.well.some((name) => name !== attempt.target);
  const pauseMs = (failures: number): number =>
    backoffMs(failures, durationToMs(retry.backoff), MAX_BACKOFF_MS, seededRandom(item.number * 64 + failures));

  if (failure.isSpared) return { retry: true, why: 'retrying on an idle target', pauseMs: 0 };
  if (recentFailures(item).length === 0) return { retry: true, why: 'retrying, as ordered', pauseMs: 0 };
  if (failure.quota && canMove) return { retry: true, why: 'retrying on another target', pauseMs: 0 };
  if (failure.quota) return { retry: true, why: 'waiting for quota', pauseMs: pauseMs(used.quota) };

  const ruleAt = retry.rules.findIndex((rule) => matches(rule, failure));
  const rule = retry.rules[ruleAt];
  if (rule?.action === 'give_up') return { retry: false, why: `rule ${ruleAt + 1} gives up` };
  const { overrides, changes } = applyRule(rule, item, attempt);
  const changed = changes.length > 0 ? `, with ${changes.join(', ')}` : '';

  const treatment = TREATMENT[failure.cause];
  if (treatment === 'interruption') {
    const tally = `interruption ${used.interruptions} of ${retry.interruptions}`;
    if (used.interruptions > retry.interruptions) return { retry: false, why: 'interrupted too often' };
    if (!hasSucceeded && !changed && setUpFailuresLike(failure, item) >= Math.max(2, retry.attempts)) {
      return { retry: false, why: 'its set-up fails the same way each time' };
    }
    if (used.interruptions === 0)
      return { retry: true, why: `retrying on another target${changed}`, pauseMs: 0, overrides };
    const pause = pauseMs(used.interruptions);
    return { retry: true, why: `retrying in ${msToWords(pause)}${changed} (${tally})`, pauseMs: pause, overrides };
  }

  const insists = rule !== undefined && !rule.set && !rule.scale;
  const resumes = treatment === 'needs_checkpoint' && Boolean(policy.checkpoint?.length);
  if (treatment !== 'retry' && !insists && !resumes && !changed) {
    return { retry: false, why: failure.cause === 'canceled' ? 'it stays canceled' : 'a retry would end the same way' };
  }
  if (used.attempts >= retry.attempts) return { retry: false, why: 'no attempts left' };
  const why = `retrying${resumes ? ' from its checkpoint' : ''}${changed} (try ${used.attempts + 1} of ${retry.attempts})`;
  return { retry: true, why, pauseMs: 0, overrides };
}

/**
 * Counts an item's failures of set-up that are like this one. Azure's words often do not tell a broken image from a
 * passing fault, but a fault that keeps coming back is not passing.
 */
function setUpFailuresLike(failure: Failure, item: Item): number {
  const reason = mask(headline(failure));
  return failure.setUp
    ? recentFailures(item).filter((each) => each.setUp && mask(headline(each)) === reason).length
    : 0;
}

function matches({ when }: Rule, { cause, exitCode, message, log = '' }: Failure): boolean {
  // A job that a person canceled comes back only by a rule that names that cause.
  if (when.cause ? !when.cause.includes(cause) : cause === 'canceled') return false;
  if (when.exit_code && !when.exit_code.some((code) => code === exitCode)) return false;
  return `${message}\n${log}`.toLowerCase().includes(when.message?.toLowerCase() ?? '');
}

/** The overrides for the next attempt, and in words how they differ from what the failed one ran with. */
function applyRule(rule: Rule | undefined, item: Item, ran: Attempt): { overrides?: Overrides; changes: string[] } {
  if (!rule?.set && !rule?.scale) return { changes: [] };
  const ranWith = { ...item.params, ...ran.overrides?.params };
  const { params: setParams, ...settings } = rule.set ?? {};
  if (rule.scale?.timeout && ran.limitMs) {
    settings.timeout = `${Math.ceil((ran.limitMs * rule.scale.timeout) / SECOND)}s`;
  }
  const scaled = Object.entries(rule.scale?.params ?? {}).map(([name, by]) => [name, scale(ranWith[name] ?? '', by)]);
  const params: Params = { ...setParams, ...Object.fromEntries(scaled) };

  const differences = (next: object, before: object = {}): string[] => {
    const previous = new Map(Object.entries(before));
    return Object.entries(next).flatMap(([name, value]) => (previous.get(name) === value ? [] : `${name}=${value}`));
  };
  const allParams = { ...ran.overrides?.params, ...params };
  return {
    overrides: { ...ran.overrides, ...settings, ...(Object.keys(allParams).length > 0 && { params: allParams }) },
    changes: [...differences(settings, ran.overrides), ...differences(params, ranWith)],
  };
}

/**
 * Multiplies a parameter's value. A whole number stays whole and above 0, so halving a batch size ends at 1. Text that
 * is no number stays as it is.
 */
function scale(value: string, factor: number): string {
  if (/^[1-9]\d*$/.test(value)) return String(Math.max(1, Math.floor(Number(value) * factor)));
  const scaled = value.trim() === '' ? Number.NaN : Number(value) * factor;
  return Number.isFinite(scaled) ? String(toTwelveDigits(scaled)) : value;
}
