// A pack is one job that runs attempts of several items, its members. All of them are on one page.

import type { PackSettings } from '../batch/pack.ts';
import type { Attempt, Item } from './item.ts';

/**
 * A pack is stored as an item with one attempt, which is its job. So whatever submits, watches, diagnoses and cancels
 * an item's job serves a pack's as well, and `core/packs/settle.ts` passes on to the members what became of it.
 */
export interface Pack extends Item {
  attempts: [Attempt];
  /** How many members it had at first. */
  size: number;
  /** What its runner is told. It is kept here so that a repeated PUT is the same. */
  rules: Omit<PackSettings, 'items'> & {
    /** It begins no item later than this after its start, and hands the rest back. */
    beginWithinMs: number;
    /** The files whose ends go into the report of an item that succeeds, since metrics are read from them. */
    measured: string[];
  };
  /** How many bytes of its journal have been taken in. */
  readTo?: number;
  /** No poll need visit it before this time. */
  lookAt?: number;
  hasBegun?: true;
  pace?: Pace;
}

/** What runners have reported of their speed. */
export interface Pace {
  /** How many items have ended, and how long they took in all. */
  items: number;
  ms: number;
  /** The most items that a node can run at a time. */
  lanes: number;
  /** The shortest time from recording a pack to its runner's start. */
  startMs: number;
}

export function addPaces(paces: (Pace | undefined)[]): Pace | undefined {
  return paces.reduce(
    (a, b) =>
      a && b
        ? {
            items: a.items + b.items,
            ms: a.ms + b.ms,
            lanes: Math.max(a.lanes, b.lanes),
            startMs: Math.min(a.startMs, b.startMs),
          }
        : (a ?? b),
    undefined,
  );
}

export const isPack = (item: Item): item is Pack => 'rules' in item;
