// Reads the heads and pages that release 0.1.0 stored. Each type here says how such a record differs from today's.

import { mapValues } from '../core/base/objects.ts';
import { THEN } from '../core/batch/ids.ts';
import { halt } from '../core/loop/control.ts';
import { updatePhases } from '../core/loop/stages.ts';
import type { ScheduleState } from '../core/schedules/schedule.ts';
import type { Head, Order, StageState } from '../core/state/head.ts';
import type { Attempt, Failure, Item } from '../core/state/item.ts';
import type { Value } from '../core/state/measures.ts';
import { giveOrder } from '../core/state/orders.ts';
import type { Page } from '../core/state/page.ts';
import { newThenRun } from '../core/state/stages.ts';
import type { Folds, Leader, Steering } from '../core/state/steering.ts';
import type { Tally, ThenTally } from '../core/state/tally.ts';
import { DEFAULT_TARGET } from '../core/state/target.ts';
import type { Claim } from './records.ts';

type Page1 = Omit<Page, 'items' | 'crowded'> & {
  items: (Omit<Item, 'attempts'> & { attempts: (Omit<Attempt, 'target'> & { compute?: string })[] })[];
  crowded?: { computes: string[]; until: number };
};

/** An attempt named a compute only if it had a seat there. Any other ran on the default target. */
export function pageFromFormat1({ items, crowded, ...page }: Page1): Page {
  return {
    ...page,
    items: items.map((item) => ({
      ...item,
      attempts: item.attempts.map(({ compute = DEFAULT_TARGET, ...attempt }) => ({ ...attempt, target: compute })),
    })),
    crowded: crowded && { targets: crowded.computes, until: crowded.until },
  };
}

/** A leader was stored as the API showed it. */
interface Leader1 extends Pick<Item, 'params' | 'state'> {
  item: number;
  metric: number | null;
  also?: Record<string, number | null>;
  noMetric?: string;
  group?: Folds;
  outputs: Record<string, string>;
  attempts: (Pick<Attempt, 'revision' | 'stuck' | 'reusedFrom' | 'overrides'> &
    Partial<Pick<Failure, 'cause' | 'message' | 'exitCode' | 'log'>> & {
      job: string | null;
      status: string | null;
      decision?: string;
      compute?: string;
      submittedAt: string;
      startedAt?: string;
      endedAt?: string;
    })[];
}

/** It kept every order for good, each with its request, and an order's number was its place in the list. */
type Head1 = Omit<Head, 'steering' | 'orders' | 'lastOrder' | 'requests' | 'roundAt' | 'meteredAt'> & {
  steering?: Omit<Steering, 'leaders'> & { leaders: Leader1[] };
  orders: (Omit<Order, 'number'> & { request?: string })[];
  /** Present when the batch has a `then` job. */
  merge?: object;
};

export function headFromFormat1({ steering, orders, merge, ...rest }: Head1): Head {
  for (const { quota } of Object.values(rest.tallies)) if (quota) quota.target = DEFAULT_TARGET;
  const head: Head = {
    ...rest,
    steering: steering && { ...steering, leaders: steering.leaders.map(leaderFromFormat1) },
    orders: orders.map(({ request: _, ...order }, at) => ({ ...order, number: at + 1 })),
    lastOrder: orders.length,
    requests: orders.flatMap(({ request }) => request ?? []),
    roundAt: rest.opening.at,
    meteredAt: rest.opening.at,
  };
  // A retry of some items lifted a hold from every page, which now takes an order of its own.
  const lastHold = orders.findLastIndex(({ kind }) => kind === 'hold');
  const isLifted = orders.slice(lastHold + 1).some(({ kind, items }) => kind === 'retry' && items);
  if (lastHold >= 0 && isLifted) giveOrder(head, { kind: 'release' });
  if (merge) head.stages = [thenFromFormat1(head)];
  return head;
}

/** The `then` job was one more item, on this page of the batch's own. */
export const THEN_PAGE_1 = 4000;

/** Moves what the head knew of that page into a run of its own. */
function thenFromFormat1(head: Head): StageState {
  const stage: StageState = { name: THEN, needs: [], phase: 'waiting' };
  const known: (Tally & { merge?: { opening: number; basis: string; view: ThenTally } }) | undefined =
    head.tallies[THEN_PAGE_1];
  const grant = head.grants[THEN_PAGE_1];
  delete head.tallies[THEN_PAGE_1];
  delete head.grants[THEN_PAGE_1];
  head.look.left = head.look.left.filter((page) => page !== THEN_PAGE_1);
  if (!known?.merge) return stage;

  const { merge, ...tally } = known;
  const run = { ...newThenRun(head, head.opening.at), lastGrant: head.lastGrant };
  run.tallies[0] = { ...tally, version: 0, orders: 0, then: merge.view };
  const isThisEnding = merge.opening === head.opening.number;
  if (isThisEnding && !head.end) {
    if (grant) run.grants[0] = grant;
    if (head.halt) halt(run, head.halt);
  } else {
    run.end = { at: head.opening.at, verdict: merge.view.state === 'succeeded' ? 'succeeded' : 'failed' };
  }
  const whole = { ...stage, run, judged: { basis: merge.basis, opening: merge.opening } };
  updatePhases({ ...head, stages: [whole] });
  return whole;
}

/** That page, as the first of the `then` job's run. */
export function thenPageFromFormat1({ items, grant }: Page): Page {
  const renumbered = items.map(({ undecided: _, ...item }) => ({ ...item, number: 0, template: 0 }));
  return { number: 0, items: renumbered, orders: 0, grant };
}

export const claimFromFormat1 = ({ head }: { head: Head1 }): Claim => ({ head: headFromFormat1(head) });

function leaderFromFormat1({ item: number, params, state, metric, also, group, outputs, ...shown }: Leader1): Leader {
  const attempts = shown.attempts.map((each): Attempt => {
    const { revision, stuck, reusedFrom, overrides, cause, message = '', exitCode, log, decision } = each;
    const outcome = cause ? { failure: { cause, message, exitCode, log } } : { outputs };
    return {
      job: each.job ?? '',
      status: each.status ?? undefined,
      target: each.compute ?? DEFAULT_TARGET,
      recordedAt: Date.parse(each.submittedAt),
      startedAt: each.startedAt === undefined ? undefined : Date.parse(each.startedAt),
      end: each.endedAt === undefined ? undefined : { at: Date.parse(each.endedAt), decision, ...outcome },
      ...{ revision, stuck, reusedFrom, overrides },
    };
  });
  // The reasons for all missing values were joined into one, which the first of them now stands for.
  const reasons = [shown.noMetric];
  const toValue = (value: number | null): Value => value ?? reasons.pop() ?? '';
  const reading = { job: attempts.at(-1)?.job ?? '', value: toValue(metric), also: also && mapValues(also, toValue) };
  return { item: { number, params, template: 0, state, attempts, reading }, group };
}

/** It could not be paused, and knew only of its last firing, whose batch was `lastBatch` unless it had a problem. */
export function scheduleFromFormat1(earlier: Omit<ScheduleState, 'paused' | 'firings'>): ScheduleState {
  const last = earlier.last && (earlier.last.problem ? earlier.last : { ...earlier.last, batch: earlier.lastBatch });
  return { ...earlier, paused: false, last, firings: last ? [last] : [] };
}
