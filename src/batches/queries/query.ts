// What a caller may ask of a list.

import { errorInWords } from '../../core/base/problem.ts';
import type { ItemState } from '../../core/state/item.ts';
import type { BatchState } from '../../core/views/types.ts';
import { isUnreadable } from '../../ledger/unreadable.ts';

/** A stretch of a list. Pass `next` as `cursor` to go on. */
export interface Slice<T> {
  value: T[];
  next?: string | undefined;
  /** A line for each record that was left out because it cannot be read. */
  warnings?: string[] | undefined;
}

export interface Paging {
  cursor?: string | undefined;
  limit?: number | undefined;
}

export interface BatchQuery extends Paging {
  state?: BatchState | undefined;
  key?: string | undefined;
  owner?: string | undefined;
  /** A part of the name, in any case. */
  name?: string | undefined;
  /** The earliest start: a duration before now, a day in UTC, or a time with its zone. */
  since?: string | undefined;
}

export interface ItemQuery extends Paging {
  stage?: string | undefined;
  state?: ItemState | undefined;
  /** `rank` puts the best first, if the batch has a metric. By default, `item`. */
  order?: 'item' | 'rank' | undefined;
  /** Leaves out the items that cannot be read, and names them in `warnings`. Without it they are an error. */
  partial?: boolean | undefined;
}

/** Gathers a slice, in which one unreadable record takes nothing away from the others. */
export class Gathering<T> {
  readonly value: T[] = [];
  readonly #warnings: string[] = [];

  /** For a `catch`. */
  readonly skip = (error: unknown): undefined => {
    if (!isUnreadable(error)) throw error;
    this.#warnings.push(errorInWords(error));
  };

  until(next: string | undefined): Slice<T> {
    return { value: this.value, next, ...(this.#warnings.length > 0 && { warnings: this.#warnings }) };
  }
}
