import type { Item } from './item.ts';
import type { Pack } from './pack.ts';
import type { Target } from './target.ts';

export const PAGE_SIZE = 250;

/** A run of consecutive items. It is the unit of storage and of work: one activity handles one page. */
export interface Page {
  number: number;
  items: Item[];
  /** The jobs that its items share, oldest first. */
  packs?: Pack[];
  /** The number of the last order that it carried out. */
  orders: number;
  /** The number of the last grant that it spent. */
  grant: number;
  /** While the batch is on hold: the only items that may start. */
  only?: number[];
  /** Items were ready at its last grant, and found no seat on these targets. It asks again after `until`. */
  crowded?: { targets: Target[]; until: number };
}

export const pageOf = (item: number): number => Math.floor(item / PAGE_SIZE);
export const countPages = (total: number): number => Math.ceil(total / PAGE_SIZE);
export const pageLength = (page: number, total: number): number => Math.min(PAGE_SIZE, total - page * PAGE_SIZE);
