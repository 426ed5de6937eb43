import { CANNOT, DOWN, WRONG } from '../../batch/secrets.ts';
import type { Failure } from '../../state/item.ts';

const REPORT = new RegExp(`^${CANNOT} (.+)$`, 'm');

/** A program may exit with either status for reasons of its own, so it takes the line as well. */
export function secretFailure(exitCode: number | undefined, log = ''): Pick<Failure, 'cause' | 'message'> | undefined {
  const [, what] = REPORT.exec(log) ?? [];
  if (!what || (exitCode !== WRONG && exitCode !== DOWN)) return undefined;
  return { cause: exitCode === WRONG ? 'invalid' : 'infrastructure', message: `The job cannot get ${what}` };
}
