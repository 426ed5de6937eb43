// Decides when a batch with a metric must compare the items of all its pages again.

import { sum } from '../base/objects.ts';
import { NEVER } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import type { Item } from '../state/item.ts';
import type { Contest } from '../state/steering.ts';
import type { ResultTally, Tally } from '../state/tally.ts';
import { canWin, compareStandings, standingOf } from './ranking.ts';
import { unread } from './reading.ts';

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
    checksum: sum(sums, Number) || undefined,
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
  return done && done.changes < changesOf(head) ? done.restUntil : NEVER;
}
