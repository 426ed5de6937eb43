import { MINUTE } from '../base/time.ts';
import type { Batch } from '../batch/batch.ts';
import type { Head } from '../state/head.ts';
import { sumTallies } from '../state/totals.ts';

/** A smaller batch has little to gain. */
const MANY_ITEMS = 50;
const ENOUGH_JOBS = 20;

/** A job takes about this long to start, so one that is shorter spends most of its node's time on that. */
const SHORT_MS = MINUTE;

/** Whether it is worth suggesting. `spec/batch/pack-checks.ts` has the finer points, each of which has a remedy. */
export const isPackable = ({ jobs, early_stopping }: Batch): boolean =>
  jobs.length > 0 &&
  !early_stopping &&
  jobs.every((job) => job.type === 'command' && Number(job.resources?.instance_count ?? 1) === 1 && !job.distribution);

/** Suggests `pack` to a batch whose jobs have proved short. */
export function adviseToPack(head: Head): string | undefined {
  const jobs = sumTallies(head, ({ counts, reused = 0 }) => (counts.succeeded ?? 0) - reused);
  if (!head.isPackable || head.policy.pack || head.total < MANY_ITEMS || jobs < ENOUGH_JOBS) return undefined;
  if (sumTallies(head, ({ nodeMs }) => nodeMs) / jobs >= SHORT_MS) return undefined;
  return 'These jobs take under a minute each. With "pack: auto" many items share a job, and the time it takes to start.';
}
