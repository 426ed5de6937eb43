// A batch's figures, added up afresh from its pages' tallies.

import { sum } from '../base/objects.ts';
import { HOUR } from '../base/time.ts';
import type { Head, Order, StageState } from './head.ts';
import { ITEM_STATES, type ItemState } from './item.ts';
import { pageLength } from './page.ts';
import { unshelvedPages } from './shelves.ts';
import type { Tally } from './tally.ts';

export type Counts = Record<ItemState | 'total', number>;

/** The state of every item on a page that has not been made. An order that names one of them has its page made. */
export function untouchedState(orders: Order[]): 'waiting' | 'canceled' {
  const last = orders.findLast(({ kind, items }) => !items && (kind === 'cancel' || kind === 'retry'));
  return last?.kind === 'cancel' ? 'canceled' : 'waiting';
}

export function countItemStates(head: Head): Counts {
  const counts = { total: head.total, waiting: 0, active: 0, succeeded: 0, failed: 0, canceled: 0, stopped: 0 };
  const untouched = untouchedState(head.orders);
  for (const tally of Object.values(head.tallies)) {
    for (const state of ITEM_STATES) counts[state] += tally.counts[state] ?? 0;
  }
  for (const page of unshelvedPages(head)) if (!head.tallies[page]) counts[untouched] += pageLength(page, head.total);
  return counts;
}

export function sumTallies(head: Head, figure: (tally: Tally) => number | undefined): number {
  return sum(Object.values(head.tallies), figure);
}

/** Adds up a figure of a head and of all that its stages have run. `ofPast` is that of the runs which have given way. */
function sumWithStages(head: Head, own: (head: Head) => number, ofPast: (past: Past) => number): number {
  return own(head) + sum(head.stages ?? [], ({ run, past }) => (run ? own(run) : 0) + (past ? ofPast(past) : 0));
}

type Past = NonNullable<StageState['past']>;

/** A running job counts even while its page cannot be read or written, so that a budget holds through that too. */
const ownNodeMs = (head: Head): number =>
  sumTallies(head, ({ nodeMs, meter }) =>
    Math.max(0, nodeMs + (meter ? meter.nodes * (head.meteredAt - meter.at) : 0)),
  );

export const nodeMs = (head: Head): number => sumWithStages(head, ownNodeMs, (past) => past.nodeMs);

export const countJobs = (head: Head): number =>
  sumWithStages(
    head,
    (each) => sumTallies(each, ({ jobs }) => jobs),
    ({ jobs }) => jobs,
  );

/** A slot is taken from the moment that it is granted. A stray keeps its own, since it may still be running. */
export const slotsTaken = (head: Head): number =>
  sumWithStages(
    head,
    (each) => sumTallies(each, ({ live }) => live) + sum(Object.values(each.grants), ({ slots }) => slots),
    ({ strays }) => strays.length,
  );

export const straysOf = ({ tallies, stages = [] }: Head): string[] => [
  ...Object.values(tallies).flatMap(({ strays = [] }) => strays),
  ...stages.flatMap(({ run, past }) => [...(past?.strays ?? []), ...(run ? straysOf(run) : [])]),
];

export const nodeHours = (head: Head): number => nodeMs(head) / HOUR;

export function toleratedItems({ policy: { tolerate }, total }: Head): number {
  // The small term keeps a product such as 0.29 * 100 from falling just short of a whole number.
  return typeof tolerate === 'number' ? tolerate : Math.floor((Number.parseFloat(tolerate) * total) / 100 + 1e-9);
}
