// All that the dashboard draws of one batch. Its size has a bound, whatever the batch's.

import { sum } from '../../base/objects.ts';
import { SECOND } from '../../base/time.ts';
import type { ItemName } from '../../batch/ids.ts';
import type { Head } from '../../state/head.ts';
import type { Item, ItemState } from '../../state/item.ts';
import { runsOf } from '../../state/stages.ts';
import { countItemStates, sumTallies } from '../../state/totals.ts';
import { groupFailure } from '../item.ts';
import { summarize } from '../summary.ts';
import type { FailureGroup, Summary } from '../types.ts';
import type { Field } from './entries.ts';
import { historyOf, type Moment } from './history.ts';
import { idleIn, type Period } from './idle.ts';
import { type Plots, plotsOf } from './plots.ts';
import { type Sample, sample } from './sample.ts';
import { type Span, spanOf } from './spans.ts';
import { type Spending, spendingOf } from './spending.ts';

const MOST = { lanes: 60, spansInLane: 12, failureGroups: 20, packs: 10 };

export interface Lane {
  item: number;
  state: ItemState;
  spans: Span[];
}

export interface PackView extends Span {
  job: string;
  /** How many items it was sent. It may have handed some back. */
  size: number;
  /** Why the job itself failed. */
  reason?: string | undefined;
}

/** In a batch with stages, the charts, targets and failures are those of one. */
export interface Overview extends Plots, Spending {
  summary: Summary;
  stage?: string | undefined;
  /** When this was made, by the app's clock. */
  at: number;
  /** The batch is unfinished, and no process is moving it on. */
  isAbandoned: boolean;
  /** How many orders the batch has had. A retry that carries it is refused if there has been another. */
  lastOrder: number;
  /** While more items may yet fail: those that a retry would run now, unless there are very many. */
  toRetry?: ItemName[] | undefined;
  /** How many jobs a cancel of the batch would end. */
  liveJobs: number;
  /** The live packs, and then the latest. */
  packs: Sample<PackView>;
  /** The address of Azure ML Studio. */
  studio?: string | undefined;
  history: Moment[];
  /** The long stretches with no attempt, which the steps of `history` skip. */
  idle: Period[];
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

/** The stage that most wants a look: one that failed, one that runs, the last with a best item, or the last that began. */
export function stageToShow({ stages = [] }: Summary): string | undefined {
  const stage =
    stages.find(({ state }) => state === 'failed') ??
    stages.find(({ state }) => state === 'running' || state === 'paused') ??
    stages.findLast(({ best }) => best) ??
    stages.findLast(({ startedAt }) => startedAt) ??
    stages[0];
  return stage?.name;
}

/** `head` is the batch's own, or that of a stage's run. Its `field` may leave out the pages that have not been made. */
export function overviewOf(batch: Head, head: Head, field: Field, now: number): Omit<Overview, 'isAbandoned'> {
  const period: Period = { from: head.createdAt, to: Math.max(head.createdAt + SECOND, head.end?.at ?? now) };
  const tried = field.items.filter(({ attempts }) => attempts.length > 0);
  const idle = idleIn(tried, period);
  const laneOf = ({ number, state, attempts }: Item): Lane => ({
    item: number,
    state,
    spans: attempts.slice(-MOST.spansInLane).map((attempt) => spanOf(attempt, period.to)),
  });
  return {
    summary: summarize(batch),
    at: now,
    lastOrder: batch.lastOrder,
    liveJobs: sum([batch, ...runsOf(batch)], (each) => sumTallies(each, ({ live }) => live)),
    packs: packsOf(field, period.to),
    history: historyOf(tried, countItemStates(head), period, idle),
    idle,
    timeline: { of: tried.length, shown: sample(tried, MOST.lanes).map(laneOf) },
    ...plotsOf(head.steering ? field.entries : [], head),
    ...spendingOf({ items: tried, packs: field.packs }, batch, head, period.to),
    failures: failuresOf(tried),
  };
}

function packsOf({ packs }: Field, now: number): Overview['packs'] {
  const latest = packs.toSorted(
    (a, b) => Number(Boolean(a.end)) - Number(Boolean(b.end)) || b.recordedAt - a.recordedAt,
  );
  const shown = latest.slice(0, MOST.packs).map((pack) => {
    const span = spanOf(pack, now);
    return {
      ...span,
      job: pack.job,
      size: pack.size,
      reason: span.outcome === 'failed' ? pack.end?.failure?.reason : undefined,
    };
  });
  return { of: packs.length, shown };
}

function failuresOf(items: Item[]): Overview['failures'] {
  const groups = new Map<string, FailureGroup>();
  for (const item of items) groupFailure(groups, item);
  const largest = [...groups].sort(([, a], [, b]) => b.count - a.count).slice(0, MOST.failureGroups);
  return { of: groups.size, shown: largest.map(([kind, group]) => ({ ...group, kind })) };
}
