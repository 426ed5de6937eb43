// The ways in which a batch stops itself from wasting money.

import { isPastTolerance } from '../admission/gates/strict.ts';
import { sum } from '../base/objects.ts';
import { durationToMs, HOUR } from '../base/time.ts';
import { moneyInWords } from '../batch/prices.ts';
import type { Head } from '../state/head.ts';
import { giveOrder } from '../state/orders.ts';
import { isSealed, openRuns } from '../state/stages.ts';
import { type Counts, countItemStates, nodeHours, straysOf, sumTallies, toleratedItems } from '../state/totals.ts';
import { UNKNOWN_MACHINE, useOf } from '../state/use.ts';
import { halt } from './control.ts';
import { hasCaughtUp } from './settling.ts';

/** A smaller batch costs little even if every attempt fails, and its owner would rather see each item's result. */
const HOLD_ABOVE_ITEMS = 50;
const HOLD_AFTER_FAILURES = 10;
const ALIKE_SHARE = 0.8;
const PROBES = 10;

export function deadlineAt({ policy, opening }: Head): number {
  return policy.deadline ? opening.at + durationToMs(policy.deadline) : Number.POSITIVE_INFINITY;
}

export function enforceLimits(head: Head, now: number): void {
  if (head.halt) return;
  const { deadline, budget } = head.policy;
  const spent = nodeHours(head) - head.opening.nodeMsBefore / HOUR;
  if (now >= deadlineAt(head)) {
    halt(head, { reason: `The deadline of ${deadline} passed.` });
  } else if (budget?.node_hours && spent >= budget.node_hours) {
    halt(head, { reason: `The budget of ${budget.node_hours} node-hours is spent.` });
  } else if (budget?.cost) {
    const uses = Object.entries(useOf(head));
    const [unpriced] = uses.find(([machine, use]) => use.unpriced && machine !== UNKNOWN_MACHINE) ?? [];
    const money = moneyInWords(budget.cost, head.pricing?.currency);
    if (sum(uses, ([, { cost }]) => cost) - (head.opening.costBefore ?? 0) >= budget.cost) {
      halt(head, { reason: `The budget of ${money} is spent, by estimate.` });
    } else if (unpriced && head.opening.number === 1) {
      halt(head, {
        reason: `A job runs on ${unpriced}, which has no price, so the budget of ${money} cannot be kept.`,
      });
    }
  }
}

/** Strays keep their slots, since they may still be running. If they hold them all, nothing can ever start. */
export function giveUpOnStrays(head: Head): void {
  if (head.halt || straysOf(head).length < head.policy.concurrency) return;
  const heads = [...(isSealed(head) ? [] : [head]), ...openRuns(head)];
  const counts = heads.map(countItemStates);
  if (!heads.every(hasCaughtUp) || counts.some(({ active }) => active) || !counts.some(({ waiting }) => waiting))
    return;
  halt(head, { reason: 'Every slot is held by a job that Azure does not cancel.' });
}

/**
 * free ──the first items fail alike──▶ on hold: live jobs go on, and only a few probes start
 *                                        ├── any item succeeds ──▶ free
 *                                        └── nothing is left to try ──▶ failed early
 * Call it only when every page has caught up with the orders.
 */
export function failFast(head: Head, counts: Counts): void {
  if (head.policy.fail_fast === 'strict') failStrictly(head, counts);
  if (head.halt) return;
  if (!head.hold) {
    head.hold = counts.succeeded === 0 && counts.waiting > 0 ? sharedFailure(head) : undefined;
    if (head.hold) giveOrder(head, { kind: 'hold', items: probes(head) });
  } else if (counts.succeeded > 0) {
    delete head.hold;
    giveOrder(head, { kind: 'release' });
  } else if (counts.active === 0 && sumTallies(head, (tally) => tally.startable?.count) === 0) {
    const reason = `Stopped early, because items from across the batch all failed alike. ${head.hold}`;
    halt(head, { reason, verdict: 'failed' });
  }
}

/** The `strict` gate starts nothing more. Here the batch ends, once its live jobs have. */
function failStrictly(head: Head, { failed, canceled, active, waiting }: Counts): void {
  head.opening.lostBefore = Math.min(head.opening.lostBefore ?? Infinity, failed + canceled);
  if (head.halt || active > 0 || waiting === 0 || !isPastTolerance(head)) return;
  halt(head, { reason: 'Stopped early, because more items failed than are tolerated.', verdict: 'failed' });
}

function sharedFailure(head: Head): string | undefined {
  if (!head.policy.fail_fast || head.total <= HOLD_ABOVE_ITEMS || toleratedItems(head) >= head.total) return undefined;
  const ways = Object.values(head.tallies).flatMap((tally) => tally.failing ?? []);
  const enough = Math.max(HOLD_AFTER_FAILURES, ALIKE_SHARE * sum(ways, (way) => way.count));
  const counts = new Map<string, number>();
  for (const { kind, count } of ways) counts.set(kind, (counts.get(kind) ?? 0) + count);
  return ways.find(({ kind }) => (counts.get(kind) ?? 0) >= enough)?.example;
}

/**
 * The last item, and others spread by the golden ratio: an even stride could fall in step with a grid and try only one
 * value of its last parameter. Each hold picks different ones.
 */
function probes({ total, lastOrder }: Head): number[] {
  const spread = Array.from({ length: PROBES - 1 }, (_, at) => (lastOrder * PROBES + at + 1) * 0.618033988749895);
  return [...new Set([...spread.map((position) => Math.floor((position % 1) * total)), total - 1])];
}
