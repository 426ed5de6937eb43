// What `import ... from 'amlherd'` gives. See docs/reference/library.md.
import type { BatchFile } from './batch-file.ts';
import type { BatchResult, RunOptions } from './run-batch.ts';

export { type Client, createClient, type SentBatch, type SentSchedule, type SentTrigger } from '../api/client.ts';
export type { ClientOptions } from '../api/transport.ts';
export type { Params } from '../core/base/params.ts';
export { Problem, type ProblemKind } from '../core/base/problem.ts';
export type { Batch, Cause } from '../core/batch/batch.ts';
export type { Job } from '../core/job/job.ts';
export type { ItemState } from '../core/state/item.ts';
export type { AttemptView, BatchState, FailureGroup, ItemView, Summary } from '../core/views/types.ts';
export type { BatchFile, BatchResult, RunOptions };

/**
 * Does what `amlherd run` does: starts the batch, or joins its unfinished self, and follows it to its end.
 *
 * A batch that fails or is canceled resolves too, so look at `state`. It rejects with a `Problem` for bad input or a
 * service out of reach, and with the signal's reason on abort.
 *
 * @param batch The path of a batch or job file, or what such a file would hold.
 */
export async function runBatch(batch: string | BatchFile, options: RunOptions = {}): Promise<BatchResult> {
  // Loaded on first use, so that a program which wants only the client starts at once.
  return (await import('./run-batch.ts')).run(batch, options);
}
