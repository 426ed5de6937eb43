// An attempt's life as stretches of time, from the times that the ledger stores.
import type { Attempt } from '../../state/item.ts';

export const OUTCOMES = ['running', 'succeeded', 'failed', 'canceled'] as const;

/** It was queued from `submittedAt` to `startedAt`, and ran from then until `endedAt`. Times are in milliseconds. */
export interface Span {
  submittedAt: number;
  /** Equal to `endedAt` if it has not run. */
  startedAt: number;
  /** The present, while it is live. */
  endedAt: number;
  outcome: (typeof OUTCOMES)[number];
}

/** The times come from several hosts' clocks, so they are put in order. */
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
