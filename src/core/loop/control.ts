// What commands, and the batch's own safeguards, do to a head.

import { Problem } from '../base/problem.ts';
import { MINUTE } from '../base/time.ts';
import type { Batch } from '../batch/batch.ts';
import { clockStepAt, rewindHead } from '../state/clock-step.ts';
import type { Corrections } from '../state/corrections.ts';
import { firstPoll, type Halt, type Head, type Policy } from '../state/head.ts';
import { giveOrder } from '../state/orders.ts';
import { isSealed, lacksThen } from '../state/then.ts';
import { countItemStates, nodeMs } from '../state/totals.ts';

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
  head.halt ??= why;
  head.paused = false;
  giveOrder(head, { kind: 'cancel' });
}

/** Without `items`, it applies to the whole batch. */
export function cancel(head: Head, items: number[] | undefined): void {
  checkItems(head, items);
  if (head.end) return;
  if (items) giveOrder(head, { kind: 'cancel', items });
  else halt(head, { reason: 'Canceled on request.', verdict: 'canceled' });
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
}

/** Corrected code, settings or values, already prepared. */
export interface Fix {
  revision: string;
  policy: Policy;
  content: string;
  corrections?: Corrections | undefined;
}

export function retry(head: Head, items: number[] | undefined, now: number, fix?: Fix): void {
  checkItems(head, items);
  const { total, succeeded, stopped } = countItemStates(head);
  const lacksMetric = Object.values(head.tallies).some((tally) => tally.refusals?.metric);
  const isAllDone = head.end && head.prepared && succeeded + stopped === total && !lacksThen(head) && !lacksMetric;
  if (items ? items.length === 0 : isAllDone) return;
  checkUnsealed(head);

  if (head.end || head.halt) followClock(head, now);
  const { corrections, ...revised } = fix ?? {};
  giveOrder(head, { kind: 'retry', items, revised: fix && true, corrections });
  // A retry of some items reaches only their pages, and the hold is lifted from all.
  if (items && head.hold) giveOrder(head, { kind: 'release' });
  Object.assign(head, revised);
  if (head.end || head.halt) {
    const number = head.opening.number + (head.end ? 1 : 0);
    head.opening = { number, at: now, nodeMsBefore: nodeMs(head) };
  }
  // The orchestration that saw the end is on its way out, whatever its status says.
  if (head.end) appointDriver(head, now);
  delete head.end;
  delete head.halt;
  delete head.hold;
}

/** Dismisses the present orchestration, which stops at its next round, in favour of one under a new id. */
export function appointDriver(head: Head, now: number): void {
  head.driver = { number: head.driver.number + 1, dueAt: now + DRIVER_GRACE_MS, hasRun: false };
  head.look = firstPoll(now);
  // The last driver may have backed off from cancels that this one can send.
  if (head.halt && !head.end && head.orders.at(-1)?.kind === 'cancel') giveOrder(head, { kind: 'cancel' });
}

export function checkItems({ id, total }: Head, items: number[] = []): void {
  const unknown = items.find((item) => !Number.isInteger(item) || item < 0 || item >= total);
  if (unknown === undefined) return;
  throw new Problem('not_found', {
    code: 'no_such_item',
    message: `${id} has no item ${unknown}.`,
    remedy: total > 0 ? `Its items are numbered from 0 to ${total - 1}.` : 'It has no items yet.',
  });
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
