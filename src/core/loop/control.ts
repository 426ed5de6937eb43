// What commands, and the batch's own safeguards, do to a head.

import { Problem } from '../base/problem.ts';
import { MINUTE } from '../base/time.ts';
import type { Batch } from '../batch/batch.ts';
import type { ItemName } from '../batch/ids.ts';
import { clockStepAt, rewindHead } from '../state/clock-step.ts';
import type { Corrections } from '../state/corrections.ts';
import { firstPoll, type Halt, type Head, type StageState } from '../state/head.ts';
import { giveOrder } from '../state/orders.ts';
import { isSealed, locateItem, namedStages, openRuns } from '../state/stages.ts';
import { countItemStates, nodeMs } from '../state/totals.ts';
import { knownCost } from '../state/use.ts';
import { stagesShort, updatePhases } from './stages.ts';

/** How long past its appointed time a driver may be silent. A lost activity is delivered again after five minutes. */
export const DRIVER_GRACE_MS = 7 * MINUTE;

export interface Update {
  concurrency?: number | undefined;
  tolerate?: Batch['tolerate'] | undefined;
  attempts?: number | undefined;
}

/** Call it before storing a time in the head, or that time would be set back with the older ones. */
export function followClock(head: Head, now: number): void {
  const step = clockStepAt(head, now);
  head.roundAt = now;
  if (!step) return;
  rewindHead(head, step);
  giveOrder(head, { kind: 'rewind', step });
}

/** Cancels what is live and starts nothing more. */
export function halt(head: Head, why: Halt): void {
  for (const each of [head, ...openRuns(head)]) {
    each.halt ??= why;
    each.paused = false;
    giveOrder(each, { kind: 'cancel' });
  }
}

/** Without `items`, it applies to the whole batch. */
export function cancel(head: Head, items: ItemName[] | undefined): void {
  const named = items && itemsByHead(head, items);
  if (head.end) return;
  if (!named) halt(head, { reason: 'Canceled on request.', verdict: 'canceled' });
  for (const [each, items] of named ?? []) if (each === head || !each.end) giveOrder(each, { kind: 'cancel', items });
}

/** The batch's own head is always among them, since its `lastOrder` is what shows that a command was taken. */
export function itemsByHead(batch: Head, items: ItemName[]): Map<Head, number[]> {
  const named = new Map<Head, number[]>([[batch, []]]);
  for (const { head, number } of items.map((item) => locateItem(batch, item))) {
    if (!named.get(head)?.push(number)) named.set(head, [number]);
  }
  return named;
}

export function setPaused(head: Head, paused: boolean): void {
  if (paused) checkUnfinished(head, 'paused');
  head.paused = paused && !head.halt;
}

export function update(head: Head, { concurrency, tolerate, attempts }: Update): void {
  checkUnfinished(head, 'updated');
  head.policy.concurrency = concurrency ?? head.policy.concurrency;
  head.policy.tolerate = tolerate ?? head.policy.tolerate;
  head.policy.retry.attempts = attempts ?? head.policy.retry.attempts;
  if (head.stages) {
    head.updates = { tolerate: tolerate ?? head.updates?.tolerate, attempts: attempts ?? head.updates?.attempts };
  }
}

/** Corrected code, settings or values, already prepared. */
export interface Fix extends Pick<Head, 'revision' | 'policy' | 'content' | 'stage' | 'pricing'> {
  corrections?: Corrections | undefined;
  /** The same for each run of a stage, by its id. A run that has none here is to start afresh. */
  runs?: Record<string, Fix>;
}

export function retry(head: Head, items: ItemName[] | undefined, now: number, fix?: Fix): void {
  const named = items && itemsByHead(head, items);
  const stages = namedStages(head);
  const isShort = ({ run, phase }: StageState): boolean => (phase === 'gated' ? Boolean(fix) : !run || !isAllDone(run));
  if (items ? items.length === 0 : isAllDone(head) && stagesShort(head).length === 0 && !stages.some(isShort)) return;
  checkUnsealed(head);

  for (const stage of stages) {
    const { run, judged } = stage;
    if (judged?.refusal?.phase === 'failed') delete stage.judged;
    if (!run) continue;
    const [numbers, itsFix] = [named && (named.get(run) ?? []), fix?.runs?.[run.id]];
    if (fix && !itsFix) delete stage.inputs;
    else if (numbers ? numbers.length > 0 : !isAllDone(run)) orderRetry(reopen(run, now), numbers, itsFix);
    else if (itsFix) orderRetry(run, [], itsFix);
  }
  if (fix) delete head.updates;
  const hadEnded = Boolean(head.end);
  orderRetry(reopen(head, now), named?.get(head), fix);
  // The orchestration that saw the end is on its way out, whatever its status says.
  if (hadEnded) appointDriver(head, now);
  updatePhases(head);
}

function isAllDone(head: Head): boolean {
  const { total, succeeded, stopped } = countItemStates(head);
  const lacksMetric = Object.values(head.tallies).some((tally) => tally.refusals?.metric);
  return head.end?.verdict === 'succeeded' && succeeded + stopped === total && !lacksMetric;
}

function orderRetry(head: Head, items: number[] | undefined, fix: Fix | undefined): void {
  const { corrections, runs: _, ...revised } = fix ?? {};
  giveOrder(head, { kind: 'retry', items, revised: fix && true, corrections });
  // A retry of some items reaches only their pages, and the hold is lifted from all.
  if (items && head.hold) giveOrder(head, { kind: 'release' });
  Object.assign(head, revised);
  delete head.hold;
}

/** A head that has ended, or is being ended, goes on with a fresh deadline and budget. */
export function reopen(head: Head, now: number): Head {
  if (!head.end && !head.halt) return head;
  followClock(head, now);
  if (head.end) head.look = firstPoll(now);
  head.opening = {
    number: head.opening.number + (head.end ? 1 : 0),
    at: now,
    nodeMsBefore: nodeMs(head),
    costBefore: knownCost(head) || undefined,
  };
  // Whoever retries may have seen to the quota.
  delete head.health;
  if (head.end) delete head.silent;
  delete head.end;
  delete head.halt;
  return head;
}

/** Dismisses the present orchestration, which stops at its next round, in favour of one under a new id. */
export function appointDriver(head: Head, now: number): void {
  head.driver = { number: head.driver.number + 1, dueAt: now + DRIVER_GRACE_MS, hasRun: false };
  for (const each of [head, ...openRuns(head)]) {
    each.look = firstPoll(now);
    // The last driver may have backed off from cancels that this one can send.
    if (each.halt && !each.end && each.orders.at(-1)?.kind === 'cancel') giveOrder(each, { kind: 'cancel' });
  }
}

export function checkNoOrderSince({ name, lastOrder }: Head, seen = lastOrder): void {
  if (seen === lastOrder) return;
  throw new Problem('conflict', {
    code: 'batch_changed',
    message: `Items of ${name} have been canceled or retried in the meantime, so nothing was done.`,
    remedy: 'See how it stands now, and retry if you still mean to.',
  });
}

function checkUnsealed(head: Head): void {
  if (head.end || !isSealed(head)) return;
  throw new Problem('conflict', {
    code: 'then_under_way',
    message: `The items of ${head.id} have ended, and its "then" job is under way.`,
    remedy: `Retry once the batch has ended. To end it now: amlherd cancel ${head.id}`,
  });
}

function checkUnfinished({ id, end }: Head, verb: string): void {
  if (!end) return;
  throw new Problem('conflict', {
    code: 'batch_finished',
    message: `${id} has finished (${end.verdict}), so it cannot be ${verb}.`,
    remedy: `To run what did not succeed: amlherd retry ${id}`,
  });
}
