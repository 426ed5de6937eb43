// All that the dashboard draws of one batch. Its size has a bound, whatever the batch's.

import { SECOND } from '../../base/time.ts';
import type { Head } from '../../state/head.ts';
import type { Item } from '../../state/item.ts';
import { groupFailure } from '../item.ts';
import { summarize } from '../summary.ts';
import type { FailureGroup, Summary } from '../types.ts';
import { entriesOf } from './entries.ts';
import { historyOf, type Moment, type Period } from './history.ts';
import { type Plots, plotsOf } from './plots.ts';
import { type Sample, sample } from './sample.ts';
import { type Span, spanOf } from './spans.ts';
import { type Spending, spendingOf } from './spending.ts';

const MOST = { lanes: 60, spansInLane: 12, failureGroups: 20, itemsToRetry: 1000 };

export interface Lane {
  item: number;
  spans: Span[];
}

export interface Overview extends Plots, Spending {
  summary: Summary;
  /** The batch is unfinished, and no process is moving it on. */
  isAbandoned: boolean;
  /** How many orders the batch has had. A retry that carries it is refused if there has been another. */
  lastOrder: number;
  /** While more items may yet fail: those that a retry would run now, unless there are very many. */
  toRetry?: number[] | undefined;
  /** The address of Azure ML Studio. */
  studio?: string | undefined;
  history: Moment[];
  /** A sample of the items that have an attempt. */
  timeline: Sample<Lane>;
  /** A group's `kind` asks the leaderboard for all its items. */
  failures: Sample<FailureGroup & { kind: string }>;
}

/** All the batches at a glance. */
export interface Outlook {
  /** Newest first. */
  unfinished: Summary[];
  /** The ids of those that no process is moving on. */
  abandoned: string[];
  /** Whether the app that answers also fires schedules. */
  firesSchedules: boolean;
}

/** `items` may leave out those of pages that have not been made. */
export function overviewOf(head: Head, items: Item[], now: number): Omit<Overview, 'isAbandoned'> {
  const summary = summarize(head);
  const period: Period = { from: head.createdAt, to: Math.max(head.createdAt + SECOND, head.end?.at ?? now) };
  const tried = items.filter(({ attempts }) => attempts.length > 0);
  const laneOf = ({ number, attempts }: Item): Lane => ({
    item: number,
    spans: attempts.slice(-MOST.spansInLane).map((attempt) => spanOf(attempt, period.to)),
  });
  const short = items.filter(({ state }) => state === 'failed' || state === 'canceled');
  const isSettled = head.end !== undefined || head.halt !== undefined;
  return {
    summary,
    lastOrder: head.lastOrder,
    toRetry: isSettled || short.length > MOST.itemsToRetry ? undefined : short.map(({ number }) => number),
    history: historyOf(tried, summary.counts, period),
    timeline: { of: tried.length, shown: sample(tried, MOST.lanes).map(laneOf) },
    ...plotsOf(head.steering ? entriesOf(items, head.steering) : [], head),
    ...spendingOf(tried, head, period.to),
    failures: failuresOf(tried),
  };
}

function failuresOf(items: Item[]): Overview['failures'] {
  const groups = new Map<string, FailureGroup>();
  for (const item of items) groupFailure(groups, item);
  const largest = [...groups].sort(([, a], [, b]) => b.count - a.count).slice(0, MOST.failureGroups);
  return { of: groups.size, shown: largest.map(([kind, group]) => ({ ...group, kind })) };
}
