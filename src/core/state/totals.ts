// A batch's figures, added up afresh from its pages' tallies.

import { sum } from '../base/objects.ts';
import { HOUR } from '../base/time.ts';
import type { Head, Order } from './head.ts';
import { ITEM_STATES, type ItemState } from './item.ts';
import { pageLength, THEN_PAGE } from './page.ts';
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
  for (const [page, tally] of Object.entries(head.tallies)) {
    if (Number(page) !== THEN_PAGE) for (const state of ITEM_STATES) counts[state] += tally.counts[state] ?? 0;
  }
  for (const page of unshelvedPages(head)) if (!head.tallies[page]) counts[untouched] += pageLength(page, head.total);
  return counts;
}

export function sumTallies(head: Head, figure: (tally: Tally) => number | undefined): number {
  return sum(Object.values(head.tallies), figure);
}

/** A running job counts even while its page cannot be read or written, so that a budget holds through that too. */
export const nodeMs = (head: Head): number =>
  sumTallies(head, ({ nodeMs, meter }) =>
    Math.max(0, nodeMs + (meter ? meter.nodes * (head.meteredAt - meter.at) : 0)),
  );

export const nodeHours = (head: Head): number => nodeMs(head) / HOUR;
