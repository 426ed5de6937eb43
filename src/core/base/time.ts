export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** A length of time as users write it: `250ms`, `90s`, `5m`, `3.5h`, `2d`. */
export type Duration = string;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };

/** A duration in milliseconds, or NaN when the text is no duration. */
export function durationToMs(duration: Duration): number {
  const [, amount, unit = ''] = /^(\d+\.?\d*|\.\d+) ?(ms|[smhd])$/.exec(duration.trim()) ?? [];
  return Math.round(Number(amount) * (UNITS[unit] ?? Number.NaN));
}

/** A length of time in its two largest units, for people to read: `45s`, `3m 20s`, `2d 4h`. */
export function msToWords(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / SECOND));
  const amounts = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const first = amounts.findIndex(Boolean);
  const words = amounts.flatMap((amount, at) => (amount && at <= first + 1 ? `${amount}${'dhms'[at]}` : []));
  return words.join(' ') || '0s';
}

/** The instant that a duration before `now`, a day in UTC or a time with its zone names. NaN for any other text. */
export function sinceToMs(since: string, now: number): number {
  const day = /^(\d{4}-\d\d-\d\d)(T[\d:.]+(Z|[-+]\d\d:\d\d))?$/.exec(since)?.[1];
  if (!day) return now - durationToMs(since);
  // `Date.parse` takes February 30.
  return new Date(day).toJSON()?.startsWith(day) ? Date.parse(since) : Number.NaN;
}

export const iso = (ms: number): string => new Date(ms).toISOString();

export const isoIfSet = (ms: number | undefined): string | undefined => (ms === undefined ? undefined : iso(ms));

/** The time of something that is never due. It compares as later than any other time. */
export const NEVER = Number.POSITIVE_INFINITY;
