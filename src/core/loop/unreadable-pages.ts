// A page whose record is damaged, or of a later format, holds up nothing but its own items. They wait for the record to
// be restored. If the batch is ended first, their jobs are found by name and canceled, and the items count as canceled.

import { durationToMs, MINUTE } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import { pageLength, pageOf } from '../state/page.ts';
import type { Tally } from '../state/tally.ts';

/** Longer than a PUT may wait for its turn and then be under way. */
const LANDING_MS = 3 * MINUTE;

export function markUnreadable(head: Head, page: number, problem: string, now: number): void {
  const known = head.tallies[page];
  const granted = head.grants[page]?.slots ?? 0;
  delete head.grants[page];
  const {
    counts = { waiting: pageLength(page, head.total) },
    jobs = 0,
    endedJobs = 0,
    nodeMs = 0,
    live = 0,
  } = known ?? {};
  head.tallies[page] = {
    // Any reading of the page replaces this, even one of an older backup.
    version: 0,
    orders: head.lastOrder,
    grant: 0,
    counts: afterRetries(counts, head, page),
    ...{ jobs, endedJobs, nodeMs },
    // The grant may have been spent, so its slots stay taken.
    live: live + granted || undefined,
    meter: known?.meter,
    use: known?.use,
    rate: known?.rate,
    then: known?.then,
    strays: known?.strays,
    unreadable: known?.unreadable ?? { problem, quietAt: granted || known?.unanswered ? now + LANDING_MS : now },
  };
}

/**
 * A retry that the page cannot carry out must keep the batch open, or it would be lost. Which items had failed is not
 * known, so named items are taken to be those first.
 */
function afterRetries(known: Tally['counts'], { orders, tallies }: Head, page: number): Tally['counts'] {
  const counts = { ...known };
  for (const { kind, number, items } of orders) {
    if (kind !== 'retry' || number <= (tallies[page]?.orders ?? 0)) continue;
    const named = new Set(items?.filter((item) => pageOf(item) === page)).size;
    let left = items ? named - (counts.waiting ?? 0) - (counts.active ?? 0) : Infinity;
    for (const state of ['failed', 'canceled', ...(items ? (['stopped', 'succeeded'] as const) : [])] as const) {
      const reopened = Math.min(left, counts[state] ?? 0);
      if (reopened <= 0) continue;
      counts[state] = (counts[state] ?? 0) - reopened;
      counts.waiting = (counts.waiting ?? 0) + reopened;
      left -= reopened;
    }
  }
  return counts;
}

/** What a page's jobs had spent at some time, and how many nodes were at work then. */
export interface Spending {
  at: number;
  nodeMs: number;
  nodes: number;
}

/** Azure may not have told of every job, so its figure never lowers the count. */
export function noteUnrecordedSpending(head: Head, page: number, { at, nodeMs, nodes }: Spending): void {
  // The page's first jobs may have started in a round that was never stored.
  const counts = { waiting: pageLength(page, head.total) };
  head.tallies[page] ??= { version: 0, orders: 0, grant: 0, counts, jobs: 0, endedJobs: 0, nodeMs: 0 };
  const tally = head.tallies[page];
  if (nodeMs < tally.nodeMs + (tally.meter ? tally.meter.nodes * (at - tally.meter.at) : 0)) return;
  Object.assign(tally, { nodeMs, meter: nodes > 0 ? { at, nodes } : undefined });
}

/** `leftLive` are the page's jobs that had not ended when they were last canceled by name. */
export function noteUnrecordedCancels(head: Head, page: number, leftLive: string[], now: number): void {
  const tally = head.tallies[page];
  if (!tally?.unreadable || !head.halt) return;
  tally.unreadable.canceledAt ??= now;
  const isOverdue = now - tally.unreadable.canceledAt >= durationToMs(head.policy.stuck.cancel_requested);
  if (!isOverdue && (leftLive.length > 0 || now < tally.unreadable.quietAt)) return;
  const { waiting = 0, active = 0, ...ended } = tally.counts;
  const { meter } = tally;
  Object.assign(tally, {
    counts: { ...ended, canceled: (ended.canceled ?? 0) + waiting + active },
    nodeMs: tally.nodeMs + (meter ? meter.nodes * (now - meter.at) : 0),
    meter: undefined,
    live: leftLive.length || undefined,
    strays: leftLive.length > 0 ? leftLive : undefined,
  });
  delete tally.unreadable.canceledAt;
}
