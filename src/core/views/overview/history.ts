// How many items were in each phase, at even steps through a batch's busy time. Nothing records this: it follows from the attempts.
import type { Item } from '../../state/item.ts';
import type { Counts } from '../../state/totals.ts';
import { busyTime, type Period, realTime } from './idle.ts';
import { spanOf } from './spans.ts';

/** The states of an item, with `active` told apart into `running` and `queued`. */
export const PHASES = ['succeeded', 'stopped', 'failed', 'canceled', 'running', 'queued', 'waiting'] as const;
export type Phase = (typeof PHASES)[number];

export type Moment = Record<Phase | 'at', number>;

const STEPS = 160;

/** `items` may leave out those that have no attempt. At every moment the phases add up to the total. */
export function historyOf(items: Item[], counts: Counts, { from, to }: Period, idle: Period[]): Moment[] {
  const stepMs = (busyTime(idle, to) - from) / STEPS;
  const stepOf = (at: number): number => Math.max(0, Math.min(STEPS, Math.ceil((busyTime(idle, at) - from) / stepMs)));
  const changes = Array.from({ length: STEPS + 1 }, () => nothing());
  const move = (at: number, out: Phase, into: Phase, count = 1): void => {
    const change = changes[stepOf(at)] as Moment;
    change[out] -= count;
    change[into] += count;
  };

  const untried = { ...counts };
  for (const { state, attempts, budgetFrom = 0 } of items) {
    let at = from;
    let phase: Phase = 'waiting';
    const enter = (next: Phase, when: number): void => {
      at = Math.max(at, when);
      move(at, phase, next);
      phase = next;
    };
    for (const attempt of attempts) {
      const { submittedAt, startedAt, endedAt, outcome } = spanOf(attempt, to);
      enter('queued', submittedAt);
      if (attempt.startedAt !== undefined) enter('running', startedAt);
      // An item that someone has retried had ended with this attempt, and was waiting for nothing.
      if (attempt.end) enter(attempt === attempts[budgetFrom - 1] ? outcome : 'waiting', endedAt);
    }
    if (state !== 'active') enter(state, attempts.at(-1)?.end?.at ?? to);
    untried[state]--;
  }
  // An order has no time, so the items that it ended before their first attempt show only at the last moment.
  for (const state of ['canceled', 'stopped'] as const) move(to, 'waiting', state, Math.max(0, untried[state]));

  const sums = { ...nothing(), waiting: counts.total };
  return changes.map((change, step) => {
    for (const phase of PHASES) sums[phase] += change[phase];
    return { ...sums, at: realTime(idle, Math.round(from + step * stepMs)) };
  });
}

function nothing(): Moment {
  return { at: 0, succeeded: 0, stopped: 0, failed: 0, canceled: 0, running: 0, queued: 0, waiting: 0 };
}
