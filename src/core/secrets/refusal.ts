// How a fetcher says that it did not start the command: one line in the log, and an exit status from `sysexits.h`.
import type { Failure } from '../item.ts';

export const CANNOT = 'amlherd: the job cannot get';
/** The reference, the identity or the permission is wrong. */
export const WRONG = 78;
/** The vault or the identity endpoint stayed down. */
export const DOWN = 75;

const REPORT = new RegExp(`^${CANNOT} (.+)$`, 'm');

/** A program may exit with either status for reasons of its own, so it takes the line as well. */
export function secretFailure(exitCode: number | undefined, log = ''): Pick<Failure, 'cause' | 'message'> | undefined {
  const [, what] = REPORT.exec(log) ?? [];
  if (!what || (exitCode !== WRONG && exitCode !== DOWN)) return undefined;
  return { cause: exitCode === WRONG ? 'invalid' : 'infrastructure', message: `The job cannot get ${what}` };
}
