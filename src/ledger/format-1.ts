// Reads the heads and pages that release 0.1.0 stored. Each type here says how such a record differs from today's.

import { mapValues } from '../core/base/objects.ts';
import type { ScheduleState } from '../core/schedules/schedule.ts';
import type { Head, Order } from '../core/state/head.ts';
import type { Attempt, Failure, Item } from '../core/state/item.ts';
import type { Value } from '../core/state/measures.ts';
import { giveOrder } from '../core/state/orders.ts';
import type { Page } from '../core/state/page.ts';
import type { Folds, Leader, Steering } from '../core/state/steering.ts';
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
};

export function headFromFormat1({ steering, orders, ...rest }: Head1): Head {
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
  return head;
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
