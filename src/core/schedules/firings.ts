/**
 * What schedules and triggers share. Each decides in its own way when a firing is due, and admits it to `pending` once
 * and for all, under its instant: its slot. A pending firing is started under a key of its own and only then struck
 * off, so a crash or a second sweeper in between finds the same batch.
 */

import { iso } from '../base/time.ts';

const FIRINGS_KEPT = 20;

export type StarterKind = 'schedule' | 'trigger';

/** A schedule or a trigger. */
export interface Starter {
  name: string;
  paused: boolean;
  pending: number[];
  /** The batch that `overlap` is about. One that was started by hand is never it. */
  lastBatch?: string | undefined;
  /** The latest firing that was struck off. */
  last?: Firing | undefined;
  /** What became of the last few, in the order in which that was settled. */
  firings: Firing[];
}

export interface Firing {
  slot: number;
  batch?: string;
  /** Why it was passed over. */
  skipped?: string;
  /** Why its batch was refused. */
  problem?: string;
  blobs?: number;
  manual?: true;
}

export const FIRING_STATES = [
  'running',
  'paused',
  'succeeded',
  'failed',
  'canceled',
  'skipped',
  'refused',
  'deleted',
] as const;

export interface FiringView {
  slot: string;
  /** That of its batch, if it started one which is still stored. */
  state: (typeof FIRING_STATES)[number];
  batch?: string | undefined;
  /** Why it was skipped or refused. */
  reason?: string | undefined;
  /** How many rows a trigger gave it. */
  blobs?: number | undefined;
  /** It was asked for with `run`. */
  manual?: true | undefined;
}

export const firingKey = (kind: StarterKind, name: string, slot: number): string =>
  `${kind}/${name.toLowerCase()}/${iso(slot)}`;

/** What started the batch that has this key, if it was not a caller. */
export const starterOf = (key = ''): StarterKind | undefined =>
  (['schedule', 'trigger'] as const).find((kind) => key.startsWith(`${kind}/`));

/** `isBusy` is whether the last batch is unfinished. */
export const slotToStart = ({ paused, pending }: Starter, overlap: string, isBusy: boolean): number | undefined =>
  paused || (isBusy && overlap !== 'allow') ? undefined : pending[0];

/** A slot has one entry, so a backfill takes the place of a skip. */
export function record<State extends Starter>(state: State, ...added: Firing[]): State {
  const kept = state.firings.filter(({ slot }) => !added.some((firing) => firing.slot === slot));
  return { ...state, firings: [...kept, ...added].slice(-FIRINGS_KEPT) };
}

/** With no `firing` there was nothing to start, and no entry is made. */
export function strikeOff<State extends Starter>(state: State, slot: number, firing?: Firing): State {
  if (!state.pending.includes(slot)) return state;
  const pending = state.pending.filter((each) => each !== slot);
  const rest = { ...state, pending, lastBatch: firing?.batch ?? state.lastBatch };
  return firing ? record({ ...rest, last: firing }, firing) : rest;
}

/** `stateOf` knows the batches that are stored. Newest first. */
export const viewFirings = ({ firings }: Starter, stateOf: Map<string, FiringView['state']>): FiringView[] =>
  firings.toReversed().map(({ slot, batch, skipped, problem, blobs, manual }) => ({
    slot: iso(slot),
    state: batch ? (stateOf.get(batch) ?? 'deleted') : skipped ? 'skipped' : 'refused',
    batch,
    reason: skipped ?? problem,
    blobs,
    manual,
  }));
