// The `then` job is a stage that needs the batch's own items.

import type { Batch, RetryPolicy } from './batch.ts';

/** The `then` job as a batch of one. Its item gets its parameters when the other items have ended. */
export function thenBatch({ name, then, concurrency, retry, poll, stuck, secrets, provenance }: Batch): Batch {
  const policy = { concurrency, retry: withoutParams(retry), tolerate: 0, poll, stuck, fail_fast: false };
  return { name, jobs: then ? [then] : [], ...policy, secrets, provenance };
}

/** A rule changes only the parameters of items. The `then` job may have an input of the same name, which is left alone. */
export const withoutParams = (retry: RetryPolicy): RetryPolicy => ({
  ...retry,
  rules: retry.rules.map(({ set, scale, ...rule }) => ({
    ...rule,
    set: set && { ...set, params: undefined },
    scale: scale && { ...scale, params: undefined },
  })),
});
