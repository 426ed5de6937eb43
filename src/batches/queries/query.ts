// What a caller may ask of a list.

import type { ItemState } from '../../core/state/item.ts';
import type { BatchState } from '../../core/views/types.ts';

/** A stretch of a list. Pass `next` as `cursor` to go on. */
export interface Slice<T> {
  value: T[];
  next?: string | undefined;
}

export interface Paging {
  cursor?: string | undefined;
  limit?: number | undefined;
}

export interface BatchQuery extends Paging {
  state?: BatchState | undefined;
  key?: string | undefined;
  owner?: string | undefined;
}

export interface ItemQuery extends Paging {
  state?: ItemState | undefined;
  /** `rank` puts the best first, if the batch has a metric. By default, `item`. */
  order?: 'item' | 'rank' | undefined;
}
