// How many items go in the next pack.
//
// A pack costs a node the time to start a job, and with several lanes the time that they idle as the last items end.
// Long packs spread that cost thin, but the last of them would finish far apart. So with `auto` a pack gets its node's
// share of the work that is left, up to a length at which the cost no longer matters.

import { sum } from '../base/objects.ts';
import { DAY, MINUTE, SECOND } from '../base/time.ts';
import type { PackSettings } from '../batch/pack.ts';
import type { Head } from '../state/head.ts';
import { addPaces, type Pace } from '../state/pack.ts';
import { PAGE_SIZE } from '../state/page.ts';
import { countItemStates, sumTallies } from '../state/totals.ts';

/** Until a runner has counted them. Azure's largest sizes have this many. */
const GUESSED_GPUS = 8;

/** Bounds the measured time to start a job, which a queue or a node's wrong clock can distort. */
const START_MS = { least: SECOND, most: 5 * MINUTE };

/** Lengths of a pack, in multiples of its cost. Past `ample`, half of the share is kept for later, to even things out. */
const LENGTH = { ample: 20, most: 45 };

/** A pack may go on beginning items for this many times its planned length. */
const OVERRUN = 1.3;

/** With this many items ended and none succeeded, the batch has evidently chosen to go on. */
const ENOUGH_FAILURES = 100;

interface PackSize {
  items: number;
  beginWithinMs: number;
}

export const paceOf = ({ tallies }: Head): Pace | undefined => addPaces(Object.values(tallies).map(({ pace }) => pace));

/** Whether the batch's command has been seen to work, and how long it takes. */
export function isProven(head: Head): boolean {
  const ended = paceOf(head)?.items ?? 0;
  return ended >= ENOUGH_FAILURES || (ended > 0 && sumTallies(head, ({ counts }) => counts.succeeded) > 0);
}

export function sizePacks(head: Head, { items, parallel, gpus }: PackSettings): PackSize {
  // Azure ends a job on low-priority nodes after a week.
  if (items !== 'auto') return { items: Math.min(items, PAGE_SIZE), beginWithinMs: DAY };
  const pace = paceOf(head);
  const lanes = Math.min(PAGE_SIZE, pace?.lanes ?? parallel ?? (gpus ? Math.ceil(GUESSED_GPUS / gpus) : 1));
  if (!pace || !isProven(head)) return { items: lanes, beginWithinMs: 0 };

  const itemMs = Math.max(1, pace.ms / pace.items);
  const startMs = Math.min(START_MS.most, Math.max(START_MS.least, pace.startMs));
  const costMs = startMs + itemMs * (1 - 1 / lanes);
  const { waiting, active } = countItemStates(head);
  const { concurrency, targets } = head.policy;
  const nodes = Math.min(concurrency, sum(targets ?? [], ({ slots }) => slots) || concurrency);
  const shareMs = ((waiting + active) * itemMs) / (nodes * lanes);
  const plannedMs = Math.min(shareMs, Math.max(shareMs / 2, LENGTH.ample * costMs), LENGTH.most * costMs);
  const lengthMs = Math.max(startMs, plannedMs);
  return {
    items: Math.min(PAGE_SIZE, Math.max(lanes, Math.ceil((lengthMs / itemMs) * lanes))),
    beginWithinMs: Math.round(Math.max(lengthMs * OVERRUN, 10 * START_MS.least)),
  };
}
