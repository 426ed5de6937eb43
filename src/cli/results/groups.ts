// `results --groups`: a ranking's folds, gathered into the configurations that they repeat.

import { toTwelveDigits } from '../../core/base/numbers.ts';
import { mapValues, own, sum } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { type ItemState, ranWith } from '../../core/state/item.ts';
import type { ItemView } from '../../core/views/types.ts';

/**
 * A group of folds as one row. Its `item` is that of its first fold, and its `metric` and `also` are means. The shape
 * is a public contract, as an item's view is.
 */
export interface Configuration
  extends Pick<ItemView, 'item' | 'jobLabel' | 'params' | 'state' | 'metric' | 'also' | 'group'> {
  items: number[];
}

/** A configuration has the first of these states that any of its folds has. */
const STATES: ItemState[] = ['active', 'waiting', 'failed', 'canceled', 'stopped', 'succeeded'];

/** A ranking keeps a group's items together, so only one group is held at a time. */
export async function* configurationsIn(
  ranking: AsyncIterable<ItemView[]>,
  over: string[],
): AsyncGenerator<Configuration[]> {
  const shared = (params: Params): Params =>
    Object.fromEntries(Object.entries(params).filter(([name]) => !over.includes(name)));
  const keyOf = ({ jobLabel, params }: ItemView): string =>
    JSON.stringify([jobLabel, Object.entries(shared(params)).sort()]);
  let open: { first: ItemView; folds: ItemView[] } | undefined;
  for await (const items of ranking) {
    const closed: Configuration[] = [];
    for (const item of items.filter(isChosen)) {
      if (open && (open.folds.length === open.first.group?.of || keyOf(open.first) !== keyOf(item))) {
        closed.push(gather(open.first, open.folds, shared));
        open = undefined;
      }
      open ??= { first: item, folds: [] };
      open.folds.push(item);
    }
    yield closed;
  }
  if (open) yield [gather(open.first, open.folds, shared)];
}

/** An item that a search has given no parameters belongs to no configuration. */
const isChosen = ({ params, attempts }: ItemView): boolean => Object.keys(params).length + attempts.length > 0;

function gather(first: ItemView, folds: ItemView[], shared: (params: Params) => Params): Configuration {
  const { item, jobLabel, group } = first;
  const ran = folds.map(ranWith);
  // A value that a retry rule changed stands for the whole only if every fold ran with it.
  const params = mapValues(shared(first.params), (written, name) => {
    const [value = written, ...others] = new Set(ran.map((each) => own(each, name)));
    return others.length === 0 ? value : written;
  });
  const recorded = folds.find(({ also }) => also)?.also;
  return {
    item,
    jobLabel,
    params,
    state: STATES.find((state) => folds.some((fold) => fold.state === state)) ?? first.state,
    metric: group?.mean ?? null,
    also: recorded && mapValues(recorded, (_, name) => meanOf(folds.flatMap(({ also }) => own(also, name) ?? []))),
    group,
    items: folds.map((fold) => fold.item),
  };
}

const meanOf = (values: number[]): number | null =>
  values.length > 0 ? toTwelveDigits(sum(values, Number) / values.length) : null;
