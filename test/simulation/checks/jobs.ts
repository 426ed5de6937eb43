// Jobs as the workspace knows them.
import { hasEnded } from '../../support/doubles/azure.ts';

export const isLive = (job) => !hasEnded(job.status) && job.deletedAt === undefined;

/** Live, and never asked to stop. */
export const runsOn = (job) => isLive(job) && job.cancelAskedAt === undefined;

export const batchOf = (job) => job.body.tags?.amlherd_batch;

export const jobsOf = (azure, batch) => azure.jobs().filter((job) => batchOf(job) === batch);
