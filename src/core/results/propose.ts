// Gives parameters to the items that wait for other items' results. It keeps no state: the trials are the state.
import type { Params } from '../base/params.ts';
import { type Layout, type LayoutSpec, layoutOf } from '../batch/layout.ts';
import { drawFrom, keyOf } from '../space/axis.ts';
import { isExcluded } from '../space/exclusions.ts';
import { stream } from '../space/sample.ts';
import type { ItemState } from '../state/item.ts';
import { candidates, locator, thinned } from './tpe.ts';

export interface Trial {
  item: number;
  params: Params;
  state: ItemState;
  undecided?: true | undefined;
  /** The trial's metric, signed so that lower is better. */
  score?: number | undefined;
  /** The trial's job is reused, and its metric is still being read. */
  isBeingRecalled?: boolean | undefined;
}

export interface Proposal {
  item: number;
  /** The parameters to run with. An item has none if it will never run, because too few trials succeeded. */
  params?: Params;
}

/** The trials of one configuration: one, or one for each fold. */
interface Point {
  index: number;
  trials: Trial[];
  /** The point's parameters, which are absent until the search decides them. */
  params: Params | undefined;
  /** Whether some of the point's trials wait for parameters. */
  isOpen: boolean;
  isPending: boolean;
  hasSucceeded: boolean;
  score: number | undefined;
}

type Choice = [point: Point, params: Params | undefined];

export const isAdaptive = ({ search }: LayoutSpec): boolean =>
  search?.method === 'bayesian' || search?.method === 'halving';

/**
 * Proposes parameters for `wanted` undecided items. Halving decides a whole rung at once, whatever is `wanted`. Each of
 * the batch's jobs has a search of its own.
 */
export function propose(batch: LayoutSpec, trials: Trial[], wanted: number): Proposal[] {
  const { search } = batch;
  if (search?.method !== 'bayesian' && search?.method !== 'halving') return [];
  const layout = layoutOf(batch);
  const { repeats } = layout;
  const proposals: Proposal[] = [];
  for (const points of pointsByJob(layout, trials)) {
    const choices =
      search.method === 'halving'
        ? promote(layout, points, search.resource)
        : suggest(layout, points, search.seed, Math.ceil((wanted - proposals.length) / repeats.length));
    for (const [point, params] of choices) {
      for (const { item } of point.trials.filter(isOpen)) {
        proposals.push(params ? { item, params: { ...params, ...repeats.at(item % repeats.length) } } : { item });
      }
    }
  }
  return proposals;
}

const isOpen = ({ undecided, state }: Trial): boolean => undecided === true && state === 'waiting';

function pointsByJob({ length, repeats }: Layout, trials: Trial[]): Point[][] {
  const groups: Trial[][][] = [];
  for (const trial of trials) {
    const point = Math.floor(trial.item / repeats.length);
    const [job, index] = [Math.floor(point / length), point % length];
    groups[job] ??= Array.from({ length }, () => []);
    groups[job][index]?.push(trial);
  }
  return Object.values(groups).map((ofJob) => ofJob.map(toPoint));
}

function toPoint(trials: Trial[], index: number): Point {
  const counts = ({ state, score }: Trial): number | undefined =>
    state === 'succeeded' || state === 'stopped' ? score : undefined;
  const mean = trials.reduce((sum, trial) => sum + (counts(trial) ?? Number.NaN), 0) / trials.length;
  return {
    index,
    trials,
    params: trials.find(({ undecided }) => !undecided)?.params,
    isOpen: trials.some(isOpen),
    isPending: trials.some(({ state }) => state === 'waiting' || state === 'active'),
    hasSucceeded: trials.every(({ state }) => state === 'succeeded'),
    score: Number.isNaN(mean) ? undefined : mean,
  };
}

const bestFirst = (points: Point[]): Point[] =>
  points.filter(({ score }) => score !== undefined).sort((a, b) => (a.score ?? 0) - (b.score ?? 0) || 0);

/** Once a rung has ended, its best points that have not gone on yet fill the next. */
function* promote({ space, rungs }: Layout, points: Point[], resource: string): Generator<Choice> {
  const names = space.axes.flatMap((axis) => axis.names);
  let below: Point[] = [];
  let start = 0;
  for (const rung of rungs) {
    const here = points.slice(start, start + rung.count);
    if (below.some(({ isPending }) => isPending)) return;
    const taken = new Set(here.map(({ params }) => params && keyOf(names, params)));
    const next = bestFirst(below)
      .filter(({ hasSucceeded, params = {} }) => hasSucceeded && !taken.has(keyOf(names, params)))
      .values();
    const open = here.filter(({ isOpen }) => isOpen);
    const choices = open.map((point): Choice => [point, point.params ?? next.next().value?.params]);
    for (const [point, params] of choices) yield [point, params && { ...params, [resource]: rung.resource }];
    // A rung that nothing reaches has ended too.
    below = choices.some(([, params]) => params) ? here : here.filter((point) => !point.isOpen);
    start += rung.count;
  }
}

function* suggest({ space, sample, known }: Layout, points: Point[], seed: number, wanted: number): Generator<Choice> {
  const decided = points.filter(({ params }) => params);
  const room = known - decided.filter(({ isPending }) => isPending).length;
  const open = points.filter(({ isOpen }) => isOpen).slice(0, Math.max(0, Math.min(wanted, room)));
  if (open.length === 0) return;

  const names = space.axes.flatMap((axis) => axis.names);
  const locators = space.axes.map(locator);
  const locate = ({ params = {} }: Pick<Point, 'params'>): number[] => locators.map((each) => each(params));
  const ranked = thinned(bestFirst(decided)).map(locate);
  const unscored = thinned(decided.filter(({ score }) => score === undefined)).map(locate);
  const tried = new Set(decided.map(({ params = {} }) => keyOf(names, params)));
  const isNew = (params: Params): boolean => !tried.has(keyOf(names, params)) && !isExcluded(space.exclusions, params);
  const anyNew = (): Params | undefined => {
    for (let index = 0; index < points.length; index++) if (isNew(sample.at(index))) return sample.at(index);
    return undefined;
  };

  for (const point of open) {
    const promising = candidates(space.axes, ranked, unscored, stream(seed + 1, point.index));
    const params = point.params ?? promising.map((each) => drawFrom(space.axes, each)).find(isNew) ?? anyNew();
    yield [point, params];
    if (!params) continue;
    tried.add(keyOf(names, params));
    unscored.push(locate({ params }));
  }
}
