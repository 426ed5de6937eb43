// `results --compare`: two batches' rows, joined by their parameters.

import { toTwelveDigits } from '../../core/base/numbers.ts';
import { addTo, own } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import type { ItemState } from '../../core/state/item.ts';
import type { Summary } from '../../core/views/types.ts';

/** In the order in which they are shown: bad news first. */
export const CHANGES = [
  'newly_failed',
  'worse',
  'better',
  'fixed',
  'still_failed',
  'new',
  'gone',
  'unknown',
  'same',
] as const;

export type Change = (typeof CHANGES)[number];

/** An item or a configuration of either batch. `metric` is its value of the metric that is compared. */
export interface Entry {
  item: number;
  jobLabel?: string | undefined;
  params: Params;
  state: ItemState;
  metric: number | null;
  /** Why it failed, or has no value. */
  remark?: string | undefined;
}

/** A row of a comparison. Its `item` and `state` are null if it is gone. The shape is a public contract. */
export interface Comparison extends Omit<Entry, 'item' | 'state'> {
  change: Change;
  item: number | null;
  state: ItemState | null;
  before: Pick<Entry, 'item' | 'state' | 'metric'> | null;
  /** `metric` less the value before, where both succeeded with one. */
  delta: number | null;
}

export interface Compared {
  rows: Comparison[];
  /** The parameters that have one value throughout each batch, and not the same in both. */
  settings: { name: string; before: string; after: string }[];
}

type Goal = NonNullable<Summary['metric']>['goal'];

/**
 * Pairs the entries that have the same parameters, and repeats in their order. A parameter with one value throughout
 * each batch, such as a model's version or a date, is what is being compared, so it takes no part in the join.
 */
export function compare(after: Entry[], before: Entry[], goal: Goal | undefined): Compared {
  const paramOf = (entry: Entry | undefined, name: string): string => own(entry?.params, name) ?? '';
  const varies = (read: (entry: Entry | undefined) => unknown): boolean =>
    [after, before].some((entries) => entries.some((entry) => read(entry) !== read(entries[0])));
  const names = new Set<string>();
  for (const { params } of after.concat(before)) for (const name of Object.keys(params)) names.add(name);
  const joinedBy = [...names].filter((name) => varies((entry) => paramOf(entry, name)));
  const isAmbiguous = Math.min(after.length, before.length) > 0 && Math.max(after.length, before.length) > 1;
  if (names.size === 0 && isAmbiguous && !varies((entry) => entry?.jobLabel)) {
    const message = 'These items have no parameters, so nothing says which to compare with which.';
    throw new Problem('invalid', { code: 'no_params', place: '--compare', message, remedy: 'Leave --compare out.' });
  }
  const keyOf = (entry: Entry): string =>
    JSON.stringify([entry.jobLabel, ...joinedBy.map((name) => paramOf(entry, name))]);

  const unpaired = new Map<string, Entry[]>();
  for (const entry of before.toReversed()) addTo(unpaired, keyOf(entry), entry);
  const paired = after.map((entry) => pair(entry, unpaired.get(keyOf(entry))?.pop(), goal));
  const gone = [...unpaired.values()].flat().sort((a, b) => a.item - b.item);
  const size = ({ delta }: Comparison): number => Math.abs(delta ?? 0);
  return {
    rows: paired
      .concat(gone.map(goneRow))
      .sort((a, b) => CHANGES.indexOf(a.change) - CHANGES.indexOf(b.change) || size(b) - size(a)),
    settings: [...names]
      .map((name) => ({ name, before: paramOf(before[0], name), after: paramOf(after[0], name) }))
      .filter(
        (setting) =>
          before.length > 0 && after.length > 0 && !joinedBy.includes(setting.name) && setting.before !== setting.after,
      ),
  };
}

/**
 * A row that a stage took from an earlier one names that item's number, metric and outputs, which differ from run to run.
 * The number stays where nothing else tells the rows apart.
 */
export function withoutLineage(params: Params): Params {
  const rest = Object.entries(params).filter(([name]) => !/^from\.(item$|metric$|outputs\.)/.test(name));
  return Object.fromEntries(rest.length > 0 ? rest : Object.entries(params).filter(([name]) => name === 'from.item'));
}

const outcomeOf = ({ item, state, metric }: Entry): Comparison['before'] => ({ item, state, metric });

function goneRow(old: Entry): Comparison {
  const nothing = { item: null, state: null, metric: null, remark: undefined };
  return { change: 'gone', ...old, ...nothing, before: outcomeOf(old), delta: null };
}

function pair(entry: Entry, old: Entry | undefined, goal: Goal | undefined): Comparison {
  if (!old) return { change: 'new', ...entry, before: null, delta: null };
  const [now = null, then = null] = [entry, old].map(({ state, metric }) => (state === 'succeeded' ? metric : null));
  const delta = now === null || then === null ? null : toTwelveDigits(now - then);
  return { change: changeOf(entry.state, old.state, delta, goal), ...entry, before: outcomeOf(old), delta };
}

function changeOf(state: ItemState, was: ItemState, delta: number | null, goal: Goal | undefined): Change {
  if (state === 'failed') return was === 'failed' ? 'still_failed' : 'newly_failed';
  if (state === 'succeeded' && was === 'failed') return 'fixed';
  if (state !== 'succeeded' || was !== 'succeeded') return 'unknown';
  if (!goal || delta === 0) return 'same';
  if (delta === null) return 'unknown';
  return delta > 0 === (goal === 'maximize') ? 'better' : 'worse';
}
