// An attempt's life as stretches of time, from the times that the ledger stores.
import type { Attempt } from '../../state/item.ts';

export const OUTCOMES = ['running', 'succeeded', 'failed', 'canceled'] as const;

/**
 * An attempt was queued from `submittedAt` to `startedAt`, and ran from then until `endedAt`. Times are in
 * milliseconds.
 */
export interface Span {
  submittedAt: number;
  /** When the job began to run. It equals `endedAt` if the job has not run. */
  startedAt: number;
  /** When the attempt ended, or the present while it is live. */
  endedAt: number;
  outcome: (typeof OUTCOMES)[number];
}

/** An attempt's span. Its times come from several hosts' clocks, so they may need to be put in order. */
export function spanOf({ recordedAt, startedAt, end }: Attempt, now: number): Span {
  const endedAt = end?.at ?? now;
  const submittedAt = Math.min(recordedAt, endedAt);
  const cause = end?.failure?.cause;
  return {
    submittedAt,
    startedAt: Math.max(submittedAt, Math.min(startedAt ?? endedAt, endedAt)),
    endedAt,
    outcome: !end ? 'running' : !cause ? 'succeeded' : cause === 'canceled' ? 'canceled' : 'failed',
  };
}
