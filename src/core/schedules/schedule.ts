// Which of a schedule's firings are started. `through` only rises, whatever the clock does, so each is decided once.

import { DAY, type Duration, durationToMs, iso } from '../base/time.ts';
import type { Submission } from '../batch/batch.ts';
import { dateIn, firingsAfter, type Timing } from './cron.ts';
import { type Firing, type FiringView, record, type Starter } from './firings.ts';

export const OVERLAPS = ['skip', 'queue', 'allow'] as const;

/** The most firings that wait to start. After an outage or behind a slow batch, the oldest give way. */
const MAX_PENDING_FIRINGS = 10;

export interface Schedule extends Timing {
  /** What becomes of a firing while the schedule's last batch is unfinished. */
  overlap: (typeof OVERLAPS)[number];
  /** How late a firing that was missed may still be admitted. */
  catch_up: Duration;
  batch: Submission;
  /** Left out, it stays as it was, so that storing a schedule again undoes nobody's pause. */
  paused?: boolean | undefined;
}

export interface ScheduleState extends Starter {
  schedule: Omit<Schedule, 'paused'>;
  /** Every firing up to this instant has been admitted or passed over. */
  through: number;
}

export interface ScheduleView extends Schedule {
  name: string;
  paused: boolean;
  /** The next few firings. Times are ISO 8601, in UTC. */
  next: string[];
  /** Firings that are due and have yet to start. */
  pending: string[];
  /** The latest firing that was neither skipped nor asked for. */
  last?: { slot: string; batch?: string | undefined; problem?: string | undefined } | undefined;
  firings: FiringView[];
}

/**
 * Stores a schedule's definition. A new timing counts from now, but an unchanged timing loses no firing that is just
 * due.
 */
export function define(earlier: ScheduleState | undefined, name: string, sent: Schedule, now: number): ScheduleState {
  const { paused = earlier?.paused ?? false, ...schedule } = sent;
  if (!earlier) return { name, schedule, paused, through: now, pending: [], firings: [] };
  const isRetimed = earlier.schedule.cron !== schedule.cron || earlier.schedule.timezone !== schedule.timezone;
  const state = setPaused(earlier, paused, now);
  return { ...state, name, schedule, through: isRetimed ? Math.max(state.through, now) : state.through };
}

/** What came due during a pause is skipped, even if no sweeper has seen it. */
export const setPaused = (state: ScheduleState, paused: boolean, now: number): ScheduleState => ({
  ...(state.paused ? admit(state, now, false) : state),
  paused,
});

/** Decides the firings that have come due. `isBusy` is whether the last batch is unfinished. */
export function admit(state: ScheduleState, now: number, isBusy: boolean): ScheduleState {
  const { schedule, through, pending } = state;
  const oldest = now - durationToMs(schedule.catch_up);
  const [missed] = firingsBetween(schedule, through, oldest);
  const due = [...firingsBetween(schedule, Math.max(through, oldest), now)];
  const isSkipping = schedule.overlap === 'skip';
  const isBlocked = state.paused || (isSkipping && (isBusy || pending.length > 0));
  const admitted = isBlocked ? [] : isSkipping ? due.slice(-1) : due;
  // The first firing in line keeps its place: it may have been started already, and the next must wait for it.
  const first = pending.slice(0, 1);
  const line = [...first, ...[...pending.slice(1), ...admitted].slice(first.length - MAX_PENDING_FIRINGS)];

  const why = state.paused ? SKIPS.paused : isBlocked ? SKIPS.busy : SKIPS.overtaken;
  const skipped: Firing[] = [
    ...(missed === undefined
      ? []
      : [{ slot: missed, skipped: `It and any others up to ${iso(oldest)} ${SKIPS.late}` }]),
    ...[...pending, ...due].filter((slot) => !line.includes(slot)).map((slot) => ({ slot, skipped: why })),
  ].filter(({ slot }) => !state.firings.some((firing) => firing.slot === slot));
  const decided = due.at(-1) ?? (missed === undefined ? through : oldest);
  return record({ ...state, through: decided, pending: line }, ...skipped);
}

const SKIPS = {
  paused: 'The schedule was paused.',
  busy: 'The last batch was unfinished.',
  overtaken: 'Later firings were due before it could start.',
  late: 'were missed by more than catch_up.',
};

function* firingsBetween(timing: Timing, after: number, until: number): Generator<number> {
  for (const firing of until > after ? firingsAfter(timing, after) : []) {
    if (firing > until) return;
    yield firing;
  }
}

/** The first slot on a day of the schedule's own calendar, such as `2026-03-29`. */
export function firstSlotOn(timing: Timing, date: string): number | undefined {
  const midnight = Date.parse(date);
  for (const slot of firingsBetween(timing, midnight - DAY, midnight + 2 * DAY))
    if (dateIn(timing.timezone, slot) === date) return slot;
  return undefined;
}

export function viewSchedule(state: ScheduleState, now: number, firings: FiringView[]): ScheduleView {
  const { name, schedule, paused, through, pending } = state;
  const next: string[] = [];
  for (const firing of paused ? [] : firingsAfter(schedule, Math.max(through, now)))
    if (next.push(iso(firing)) === 5) break;
  const last = state.last && { slot: iso(state.last.slot), batch: state.last.batch, problem: state.last.problem };
  return { name, ...schedule, paused, next, pending: pending.map(iso), last, firings };
}
