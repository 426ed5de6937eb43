// The points and lines of the charts that show results.
import { own } from '../../base/objects.ts';
import { evaluations, toScore } from '../../results/stopping.ts';
import type { Head } from '../../state/head.ts';
import type { Item, ItemState } from '../../state/item.ts';
import type { Contest, Steering } from '../../state/steering.ts';
import { abridger } from './abridge.ts';
import { type Entry, paramsOf } from './entries.ts';
import { Ladder } from './halving.ts';
import { type Sample, sample } from './sample.ts';

const MOST = { leaders: 5, points: 600, plots: 12, valueLength: 80 };
export const MOST_CURVES = 40;

/** An item, or with `mean_over` a configuration: its first item, and its folds' mean and spread. */
export interface Point {
  item: number;
  metric: number;
  spread?: number | undefined;
  /** The point's value for each parameter in `plotted`. A long one is abridged. */
  values: string[];
}

export interface Curve {
  item: number;
  state: ItemState | 'dropped';
  points: [across: number, metric: number][];
}

export interface Plots {
  /** The parameters that differ between the points, and `job` if their jobs do. */
  plotted: string[];
  /** A sample of those that have a rank. The leaders are always among them. */
  points: Sample<Point>;
  /** How the metric went, in a sample of the trials of a search that stops some early. */
  curves?: (Sample<Curve> & { across: string; isBestSoFar: boolean }) | undefined;
}

export function plotsOf(entries: Entry[], { steering, jobLabels }: Pick<Head, 'steering' | 'jobLabels'>): Plots {
  const ranked = entries.filter(({ rank }) => rank);
  const chosen = [...new Set([...ranked.slice(0, MOST.leaders), ...sample(ranked, MOST.points)])];
  chosen.sort((a, b) => a.number - b.number);
  const params = chosen.map((entry) => ({
    job: jobLabels?.[entry.items[0].template] ?? '',
    ...paramsOf(entry, steering),
  }));
  const axes = [...new Set(params.flatMap(Object.keys))]
    .map((name) => ({ name, texts: params.map((each) => own<string>(each, name) ?? '') }))
    .filter(({ texts }) => new Set(texts).size > 1)
    .slice(0, MOST.plots)
    .map(({ name, texts }) => ({ name, texts: texts.map(abridger(texts, MOST.valueLength)) }));
  const shown = chosen.map(({ number, value = 0, group }, at) => ({
    item: number,
    metric: value,
    spread: group?.spread ?? undefined,
    values: axes.map(({ texts }) => texts[at] ?? ''),
  }));
  const curves = steering && (climbsOf(entries, steering) ?? evaluationsOf(entries, steering));
  return { plotted: axes.map(({ name }) => name), points: { of: ranked.length, shown }, curves };
}

/** In halving, a configuration's results on its rungs are its curve. Those that climbed highest are shown. */
function climbsOf(entries: Entry[], contest: Contest): Plots['curves'] {
  if (contest.resource === undefined) return undefined;
  const ladder = new Ladder(entries, contest.resource, contest);
  const climbs = ladder.climbs.filter((climb) => climb.some(({ value }) => value !== undefined));
  const shown = climbs.slice(0, MOST_CURVES).map((climb): Curve => {
    const last = climb.at(-1) as Entry;
    const points = climb.flatMap((entry): Curve['points'] =>
      entry.value === undefined ? [] : [[ladder.amountOf(entry), entry.value]],
    );
    const state = ladder.whyDropped(last) ? 'dropped' : last.items[0].state;
    return { item: last.number, state, points };
  });
  return { across: contest.resource, isBestSoFar: false, of: climbs.length, shown };
}

/** What early stopping read of each job. Its marks are scores, which `toScore` also turns back into values. */
function evaluationsOf(entries: Entry[], { stopping, metric, leaders }: Steering): Plots['curves'] {
  if (!stopping) return undefined;
  const read = entries.flatMap(({ items }) => items).filter(({ curve }) => curve);
  const chosen = [...sample(read, MOST_CURVES), ...leaders.map(({ item }) => item)];
  const curveOf = ({ number, state, curve }: Item): Curve => {
    const intervals = evaluations(stopping);
    const points = (curve?.marks ?? []).flatMap(([score]): Curve['points'] => {
      const interval = intervals.next().value;
      return score === null ? [] : [[interval, toScore(score, metric)]];
    });
    return { item: number, state, points };
  };
  const shown = [...new Map(chosen.map((item) => [item.number, item])).values()].map(curveOf);
  return {
    across: 'values logged',
    isBestSoFar: stopping.type !== 'truncation_selection',
    of: read.length,
    shown: shown.filter(({ points }) => points.length > 0),
  };
}
