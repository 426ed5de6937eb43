// How an item takes the values that a retry has corrected.
//
// An item's `params` are always those of its latest attempt, so neither a repeated PUT nor a result can have values that
// its job did not. A correction therefore waits beside them until the next attempt is recorded.

import type { Params } from '../base/params.ts';
import type { Item } from './item.ts';

/** All the parameters of each corrected item, by its number. */
export type Corrections = Record<number, Params>;

export function correctItem(item: Item, params: Params): void {
  const isSame = Object.keys({ ...item.params, ...params }).every((name) => item.params[name] === params[name]);
  if (isSame) delete item.corrected;
  else item.corrected = params;
  if (item.attempts.length === 0) takeCorrection(item);
}

/** Call it just before an attempt is recorded. What was learned with the earlier values does not hold for the new. */
export function takeCorrection(item: Item): void {
  if (!item.corrected) return;
  for (const attempt of item.attempts) attempt.params ??= item.params;
  item.params = item.corrected;
  delete item.corrected;
  delete item.overrides;
  delete item.reading;
  delete item.curve;
}
