// What the head knows of a batch with a metric, and when its pages must be looked across again.

import type { Batch } from '../batch/batch.ts';
import type { EarlyStopping } from '../batch/metric.ts';
import { type StepKeys, stepKeysOf } from '../job/steps.ts';
import type { Head } from '../state/head.ts';
import type { Item } from '../state/item.ts';
import type { Tally } from '../state/tally.ts';
import type { ItemView } from '../views/summary.ts';
import { isAdaptive } from './propose.ts';
import { type Contest, canWin, compareStandings, type Standing, standingOf } from './ranking.ts';
import { unread } from './reading.ts';

export interface Steering extends Contest {
  stopping?: EarlyStopping | undefined;
  /** Present when its jobs may be pipelines. */
  stepKeys?: StepKeys | undefined;
  /** Some of its items get their parameters from others' results. */
  adapts: boolean;
  /** Rises whenever a page's results change. */
  changes: number;
  /** What the last `steer` to finish had seen, and until when the next should wait. */
  done: { changes: number; restUntil: number };
  /** The best few, so that a summary needs only the head. */
  leaders: ItemView[];
  /** Why one of the succeeded items has no value. */
  unranked?: string | undefined;
}

/** A page's part in it. */
export interface ResultTally {
  unread?: number;
  undecided?: number;
  /** Succeeded items that will never have a value. */
  unranked?: number;
  best?: Standing;
  /** Changes when a value does, or a curve grows. */
  checksum?: number;
}

export function startSteering(batch: Batch): Steering | undefined {
  const { metric, early_stopping, search, jobs, adopt } = batch;
  const resource = search?.method === 'halving' ? search.resource : undefined;
  const done = { changes: 0, restUntil: 0 };
  const stepKeys = adopt || jobs.some(({ type }) => type === 'pipeline') ? stepKeysOf(jobs) : undefined;
  return (
    metric && {
      metric,
      resource,
      stopping: early_stopping,
      stepKeys,
      adapts: isAdaptive(batch),
      changes: 0,
      done,
      leaders: [],
    }
  );
}

export const isUnranked = ({ state, reading }: Item): boolean =>
  state === 'succeeded' && typeof reading?.value === 'string' && !reading.provisional;

export const isUndecided = ({ undecided, state }: Item): boolean => undecided === true && state === 'waiting';

export function tallyResults(items: Item[], contest: Contest): ResultTally {
  const standings = items.map((item) => standingOf(item, contest));
  const sums = items.map(({ curve }, at) => (curve?.marks.length ?? 0) + (at + 1) * Math.atan(standings[at]?.[1] ?? 0));
  return {
    unread: unread(items).length || undefined,
    undecided: items.filter(isUndecided).length || undefined,
    unranked: items.filter(isUnranked).length || undefined,
    best: standings.filter(canWin).sort(compareStandings)[0],
    checksum: sums.reduce((a, b) => a + b, 0) || undefined,
  };
}

export function noteChange({ steering }: Head, before: Tally | undefined, after: Tally): void {
  const gist = (tally: Tally | undefined): string =>
    JSON.stringify([tally?.counts, tally?.orders, tally?.unread, tally?.checksum]);
  if (steering && gist(before) !== gist(after)) steering.changes++;
}

/** A command counts as a change, since it may have freed slots for a search to fill. */
export const changesOf = ({ steering, commands }: Head): number => (steering?.changes ?? 0) + commands;

export function steerDueAt(head: Head): number {
  const done = head.steering?.done;
  return done && done.changes < changesOf(head) ? done.restUntil : Number.POSITIVE_INFINITY;
}
