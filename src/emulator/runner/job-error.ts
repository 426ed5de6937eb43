import { unsupported } from '../model/failures.ts';
import type { Failure } from '../model/job.ts';

/** Thrown while a job is being set up, to fail it with this reason. */
export class JobError extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/** Anything unforeseen, such as a full disk, is the fault of the machine and not of the job. */
export function failureOf(error: unknown): Failure {
  if (error instanceof JobError) return error.failure;
  const { code, message } = error as NodeJS.ErrnoException;
  const isTheJobs = code === 'E2BIG' || code === 'ERR_INVALID_ARG_VALUE' || code === 'ENAMETOOLONG';
  // Node's message for a bad variable quotes its value, which may be a secret.
  if (isTheJobs) return unsupported(`The job's command, variables or paths are too long or hold a NUL (${code}).`);
  return { code: 'ServiceError', message: `The local workspace could not run the job: ${message}` };
}
