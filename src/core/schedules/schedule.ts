/**
 * A firing is admitted to `pending` or passed over, once and for all: `through` only rises, whatever the clock does. A
 * pending firing is started under a key of its own and only then struck off, so a crash or a second sweeper in between
 * finds the same batch.
 */

import { type Duration, durationToMs, iso } from '../base/time.ts';
import type { Submission } from '../batch/batch.ts';
import { firingsAfter, type Timing } from './cron.ts';

export const OVERLAPS = ['skip', 'queue', 'allow'] as const;

/** The most firings that wait to start. After an outage or behind a slow batch, the oldest give way. */
const MAX_PENDING_FIRINGS = 10;

export interface Schedule extends Timing {
  /** What becomes of a firing while the schedule's last batch is unfinished. */
  overlap: (typeof OVERLAPS)[number];
  /** How late a firing that was missed may still be admitted. */
  catch_up: Duration;
  batch: Submission;
}

export interface ScheduleState {
  name: string;
  schedule: Schedule;
  /** Every firing up to this instant has been admitted or passed over. */
  through: number;
  pending: number[];
  /** The latest firing that was struck off (`slot` is its instant), and the problem if it started nothing. */
  last?: { slot: number; problem?: string };
  lastBatch?: string;
}

export interface ScheduleView extends Schedule {
  name: string;
  /** The next few firings. Times are ISO 8601, in UTC. */
  next: string[];
  /** Firings that are due and have yet to start. */
  pending: string[];
  last?: { slot: string; batch?: string; problem?: string };
}

/**
 * Stores a schedule's definition. A new timing counts from now, but an unchanged timing loses no firing that is just
 * due.
 */
export function define(
  earlier: ScheduleState | undefined,
  name: string,
  schedule: Schedule,
  now: number,
): ScheduleState {
  if (!earlier) return { name, schedule, through: now, pending: [] };
  const isRetimed = earlier.schedule.cron !== schedule.cron || earlier.schedule.timezone !== schedule.timezone;
  return { ...earlier, name, schedule, through: isRetimed ? Math.max(earlier.through, now) : earlier.through };
}

/** Decides the firings that have come due. `isBusy` is whether the last batch is unfinished. */
export function admit(state: ScheduleState, now: number, isBusy: boolean): ScheduleState {
  const { schedule, through, pending } = state;
  const due: number[] = [];
  for (const firing of firingsAfter(schedule, Math.max(through, now - durationToMs(schedule.catch_up)))) {
    if (firing > now) break;
    due.push(firing);
  }
  const admitted = schedule.overlap !== 'skip' ? due : isBusy || pending.length > 0 ? [] : due.slice(-1);
  // The first firing in line keeps its place: it may have been started already, and the next must wait for it.
  const first = pending.slice(0, 1);
  const rest = [...pending.slice(1), ...admitted].slice(first.length - MAX_PENDING_FIRINGS);
  return { ...state, through: due.at(-1) ?? through, pending: [...first, ...rest] };
}

export const firingToStart = ({ schedule, pending }: ScheduleState, isBusy: boolean): number | undefined =>
  isBusy && schedule.overlap !== 'allow' ? undefined : pending[0];

export type FiringOutcome = { batch: string } | { problem: string };

export function strikeOff(state: ScheduleState, firing: number, outcome: FiringOutcome): ScheduleState {
  if (!state.pending.includes(firing)) return state;
  const rest = { ...state, pending: state.pending.filter((each) => each !== firing) };
  return 'batch' in outcome
    ? { ...rest, last: { slot: firing }, lastBatch: outcome.batch }
    : { ...rest, last: { slot: firing, ...outcome } };
}

export const firingKey = (name: string, firing: number): string => `schedule/${name.toLowerCase()}/${iso(firing)}`;

export function viewSchedule(state: ScheduleState, now: number): ScheduleView {
  const { name, schedule, through, pending, last, lastBatch } = state;
  const next: string[] = [];
  for (const firing of firingsAfter(schedule, Math.max(through, now))) if (next.push(iso(firing)) === 5) break;
  const outcome = last?.problem ? { problem: last.problem } : { batch: lastBatch };
  return { name, ...schedule, next, pending: pending.map(iso), last: last && { slot: iso(last.slot), ...outcome } };
}
