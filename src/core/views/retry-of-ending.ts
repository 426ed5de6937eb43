import type { Summary } from './types.ts';

/**
 * The retry that a start with `--retry` asks of the batch it finds. Undefined unless that has ended, or is being ended,
 * with something that did not succeed. It is named for the ending, so two runners that find the same one make one retry.
 */
export function retryOfEnding({
  state,
  counts,
  endedAt,
  reason,
}: Summary): { request: string | undefined } | undefined {
  const isWhole = state === 'succeeded' && counts.succeeded + counts.stopped === counts.total;
  return (endedAt ?? reason) && !isWhole ? { request: endedAt && `after ${endedAt}` } : undefined;
}
