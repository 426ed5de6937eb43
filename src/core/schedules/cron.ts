// When a cron expression comes due in a time zone. croner matches wall-clock times; which instants those are when the
// clocks change is decided here, so that a firing is the same instant from wherever it is looked for.
import { Cron } from 'croner';
import { DAY, iso, SECOND } from '../base/time.ts';

export interface Timing {
  /** Five fields, or six with a fixed second first, as Azure's timers are written. */
  cron: string;
  timezone: string;
}

/**
 * The instants after `after`, in order. A time of day comes once a day: late by the gap when the clocks skip it, and
 * only the first time when they repeat it. An expression for every hour follows real time instead.
 */
export function* firingsAfter({ cron, timezone }: Timing, after: number): Generator<number> {
  const pattern = wallClock(cron);
  const offsetAt = offsetsOf(timezone);
  const isHourly = /^(@hourly|(\S+ )?\S+ (\*(\/1)?|0-23)( \S+){3})$/.test(cron.trim().split(/\s+/).join(' '));
  const offsetsAround = (time: number): number[] => [offsetAt(time - DAY), offsetAt(time + DAY)];

  const found = new Set<number>();
  let wall: Date | null = new Date(after + Math.min(...offsetsAround(after)));
  while (wall) {
    wall = pattern.nextRun(wall);
    const time = wall?.getTime();
    const readings = time === undefined ? [] : offsetsAround(time).map((offset) => time - offset);
    const real = readings.filter((instant) => instant + offsetAt(instant) === time);
    for (const instant of isHourly ? real : [...real, ...readings].slice(0, 1)) if (instant > after) found.add(instant);
    // No later wall-clock time can be read as an earlier instant than this one can.
    for (const firing of [...found].filter((instant) => instant <= Math.min(...readings)).sort((a, b) => a - b)) {
      found.delete(firing);
      yield firing;
    }
  }
}

/** The day that the zone's calendars show at an instant, as in `2026-03-29`. */
export const dateIn = (timezone: string, instant: number): string =>
  iso(instant + offsetsOf(timezone)(instant)).slice(0, 10);

const wallClock = (cron: string): Cron => new Cron(cron.trim(), { utcOffset: 0 });

/** How far the zone's clocks are ahead of UTC at an instant. */
function offsetsOf(timeZone: string): (instant: number) => number {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (instant) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([-+\u2212])(\d+):(\d+)/.exec(format.format(instant)) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * 3600 + Number(minutes) * 60) * SECOND;
  };
}

/**
 * Whether a schedule may use this expression. Schedules are checked once a minute, so none may fire more often. An
 * expression that never comes due is a mistake too.
 */
export function isCron(cron: string): boolean {
  const hasShape = /^(@[a-z]+|(\d+\s+)?[^\s:]+(\s+[^\s:]+){4})$/.test(cron.trim());
  return hasShape && succeeds(() => wallClock(cron).nextRun(new Date(0)));
}

export const isTimeZone = (name: string): boolean => succeeds(() => offsetsOf(name));

function succeeds(attempt: () => unknown): boolean {
  try {
    return Boolean(attempt());
  } catch {
    return false;
  }
}
