// What an item keeps of its metric.

/** A finite number, or the reason that there is none. */
export type Value = number | string;

/**
 * none ──first read──▶ provisional ──its values have stood for a while, or the wait is over──▶ final
 *
 * Values can reach MLflow after the job's end, so the last one seen need not be the last one logged.
 */
export interface Reading {
  job: string;
  value: Value;
  also?: Record<string, Value>;
  /** Why its source could not be read: it is closed to us, or stayed silent to the end. */
  refusal?: string;
  provisional?: { since: number; changedAt: number; readAt: number };
}

/**
 * A job at one evaluation: the figure that it is judged by, and the one that others are judged against. They are
 * scores, so lower is better. Null stands for NaN, which is worst.
 */
export type Mark = [own: number | null, shown: number | null];

export interface Curve {
  job: string;
  readAt: number;
  /** One for each evaluation that the job has reached. */
  marks: Mark[];
  /** The search of the job's log passed its limit. A log only grows, so it is not searched again while the job runs. */
  isTooMuchWork?: true;
}

/** Compared in order, lower first. Those that can win have a tier of 0 or less. */
export type Standing = [tier: number, score: number];
