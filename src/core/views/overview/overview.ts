// All that the dashboard draws of one batch. Its size has a bound, whatever the batch's.

import { own } from '../../base/objects.ts';
import { seededRandom } from '../../base/random.ts';
import { SECOND } from '../../base/time.ts';
import { metricOf } from '../../results/reading.ts';
import { type Item, ranWith } from '../../state/item.ts';
import { groupFailure } from '../item.ts';
import type { FailureGroup, Summary } from '../types.ts';
import { historyOf, type Moment, type Period } from './history.ts';
import { type Span, spanOf } from './spans.ts';

const MOST = { lanes: 60, spansInLane: 12, points: 600, plots: 12, valueLength: 80, failureGroups: 20 };

/** A sample to show, and the number `of` things that it was drawn from. */
interface Sample<T> {
  of: number;
  shown: T[];
}

export interface Lane {
  item: number;
  spans: Span[];
}

export interface Point {
  item: number;
  metric: number;
  /** The point's value for each parameter in `plotted`. */
  values: string[];
}

export interface Overview {
  summary: Summary;
  /** The batch is unfinished, and no process is moving it on. */
  isAbandoned: boolean;
  /** How many orders the batch has had. A retry that carries it is refused if there has been another. */
  lastOrder: number;
  /** The address of Azure ML Studio. */
  studio?: string | undefined;
  history: Moment[];
  /** A sample of the items that have an attempt. */
  timeline: Sample<Lane>;
  /** The parameters that differ between the points. */
  plotted: string[];
  /** A sample of the succeeded items that have a value. The leaders are always among them. */
  points: Sample<Point>;
  failures: Sample<FailureGroup>;
}

export function overviewOf(summary: Summary, items: Item[], now: number): Omit<Overview, 'isAbandoned' | 'lastOrder'> {
  const from = Date.parse(summary.createdAt);
  const period: Period = { from, to: Math.max(from + SECOND, summary.endedAt ? Date.parse(summary.endedAt) : now) };
  const tried = items.filter(({ attempts }) => attempts.length > 0);
  const laneOf = ({ number, attempts }: Item): Lane => ({
    item: number,
    spans: attempts.slice(-MOST.spansInLane).map((attempt) => spanOf(attempt, period.to)),
  });
  return {
    summary,
    history: historyOf(tried, summary.counts, period),
    timeline: { of: tried.length, shown: sample(tried, MOST.lanes).map(laneOf) },
    ...scatterOf(summary, tried),
    failures: failuresOf(tried),
  };
}

function scatterOf({ leaders = [] }: Summary, items: Item[]): Pick<Overview, 'plotted' | 'points'> {
  const measured = items.filter((item) => item.state === 'succeeded' && metricOf(item) !== undefined);
  const leading = new Set(leaders.map(({ item }) => item));
  const chosen = [
    ...new Set([...sample(measured, MOST.points), ...measured.filter(({ number }) => leading.has(number))]),
  ];
  const textOf = (item: Item, name: string): string => (own(ranWith(item), name) ?? '').slice(0, MOST.valueLength);
  const names = [...new Set(chosen.flatMap(({ params }) => Object.keys(params)))];
  const plotted = names
    .filter((name) => new Set(chosen.map((item) => textOf(item, name))).size > 1)
    .slice(0, MOST.plots);
  const shown = chosen.map((item) => ({
    item: item.number,
    metric: metricOf(item) ?? 0,
    values: plotted.map((name) => textOf(item, name)),
  }));
  return { plotted, points: { of: measured.length, shown } };
}

function failuresOf(items: Item[]): Sample<FailureGroup> {
  const groups = new Map<string, FailureGroup>();
  for (const item of items) groupFailure(groups, item);
  return {
    of: groups.size,
    shown: [...groups.values()].sort((a, b) => b.count - a.count).slice(0, MOST.failureGroups),
  };
}

/**
 * Each item draws a lot that is always the same, and the lowest win. So a sample holds still while the batch grows, and
 * it cannot fall in with a matrix as every tenth item would, to show a single value of the last parameter.
 */
function sample(items: Item[], count: number): Item[] {
  const lotOf = ({ number }: Item): number => seededRandom(number)();
  const highest = Float64Array.from(items, lotOf).sort()[count - 1] ?? 1;
  return items.filter((item) => lotOf(item) <= highest).slice(0, count);
}
