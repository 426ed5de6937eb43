// What a search does next, from all its items: which to stop, and which to give parameters.
import type { Batch } from '../batch/batch.ts';
import { layoutOf } from '../batch/layout.ts';
import type { Head } from '../state/head.ts';
import { type Item, liveAttempt, stopItem } from '../state/item.ts';
import type { Steering } from '../state/steering.ts';
import { type Proposal, propose, type Trial } from './propose.ts';
import { metricOf, unread } from './reading.ts';
import { isUndecided } from './steering.ts';
import { type Contender, toScore } from './stopping.ts';

/** A point takes up to 10 ms to choose, in which nothing else runs. More are chosen as soon as these have started. */
const MAX_POINTS_AT_ONCE = 32;

export function contenderOf(item: Item): Contender | undefined {
  const { number, curve, state, stopAs, attempts } = item;
  if (!curve || curve.job !== attempts.at(-1)?.job) return undefined;
  const entry = { item: number, marks: curve.marks };
  if (state === 'succeeded') return { ...entry, state: 'finished' };
  if (stopAs === 'stopped') return { ...entry, state: 'stopped' };
  if (state !== 'active') return undefined;
  return { ...entry, state: isStoppable(item) ? 'running' : 'finished' };
}

/** Whether stopping an item would save anything. A job whose program has ended has no cost left to save. */
export function isStoppable(item: Item): boolean {
  const attempt = liveAttempt(item);
  return attempt?.status === 'Running' && !attempt.cancel;
}

export function trialOf(item: Item, { metric, resource }: Steering): Trial {
  const { number, params, undecided } = item;
  const value = metricOf(item);
  // A promotion cannot be taken back, so halving waits for final values. A Bayesian search makes do with what there is.
  const isUnread = unread([item]).length > 0;
  const state = resource !== undefined && isUnread ? 'active' : item.state;
  const score = value === undefined ? undefined : toScore(value, metric);
  const isBeingRecalled = isUnread && score === undefined && item.attempts.at(-1)?.reusedFrom !== undefined;
  return { item: number, params, state, undecided, score, isBeingRecalled };
}

/**
 * Chooses the parameters of undecided items. Items are decided as late as possible, when the most is known: only as
 * many as there are slots for.
 */
export function nextTrials(batch: Batch, head: Head, trials: Trial[]): Proposal[] {
  const open = trials.filter(({ undecided, state }) => undecided && state === 'waiting');
  if (head.hold || open.length === 0) return [];
  // A search steers away from trials with no value, so it would flee the very points that it has been given.
  if (trials.some(({ isBeingRecalled }) => isBeingRecalled)) return [];
  const pending = trials.filter(({ state }) => state === 'waiting' || state === 'active').length - open.length;
  const most = MAX_POINTS_AT_ONCE * layoutOf(batch).repeats.length;
  const proposals = propose(batch, trials, Math.min(most, Math.max(0, head.policy.concurrency - pending)));
  // With no result to come, what cannot be decided now never will be.
  return proposals.length > 0 || pending > 0 ? proposals : open.map(({ item }) => ({ item }));
}

export function decide(item: Item, { params }: Proposal): void {
  if (!isUndecided(item)) return;
  if (!params) {
    stopItem(item, 'stopped');
    return;
  }
  item.params = params;
  delete item.undecided;
}
