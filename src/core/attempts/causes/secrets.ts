import { CANNOT, DOWN, WRONG } from '../../batch/secrets.ts';
import type { Failure } from '../../state/item.ts';

const REPORT = new RegExp(`^${CANNOT} (.+)$`, 'm');

/**
 * Recognises a failure to fetch the job's secrets. A program may exit with the same statuses for reasons of its own, so
 * the fetcher's line must be in the log too.
 */
export function secretFailure(exitCode: number | undefined, log = ''): Pick<Failure, 'cause' | 'message'> | undefined {
  const [, what] = REPORT.exec(log) ?? [];
  if (!what || (exitCode !== WRONG && exitCode !== DOWN)) return undefined;
  return { cause: exitCode === WRONG ? 'invalid' : 'infrastructure', message: `The job cannot get ${what}` };
}
