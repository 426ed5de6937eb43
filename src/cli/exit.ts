import { Problem } from '../core/base/problem.ts';
import { redact } from '../core/base/redact.ts';
import type { BatchState } from '../core/views/types.ts';
import { cleanLines } from '../support/printable.ts';
import { report } from './output.ts';
import { paint } from './show/text.ts';

/** The exit statuses are a public contract, since scripts branch on them. */
export const EXIT = { ok: 0, failed: 1, badInput: 2, unavailable: 3, unfinished: 4, interrupted: 130 } as const;

export function exitStatusOf(state: BatchState): number {
  if (state === 'succeeded') return EXIT.ok;
  return state === 'failed' || state === 'canceled' ? EXIT.failed : EXIT.unfinished;
}

/**
 * Says what went wrong, and gives the exit status. The status is never 1, which would tell a script that the batch
 * failed.
 */
export function reportError(error: unknown): number {
  const { kind, code, place, message, remedy } = error instanceof Problem ? error : asProblem(error);
  report({ type: 'error', code, message, remedy, place }, [
    `${paint('red', 'error:')} ${cleanLines(place ? `${place}: ${message}` : message)}`,
    cleanLines(remedy),
  ]);
  return kind === 'unavailable' ? EXIT.unavailable : EXIT.badInput;
}

function asProblem(error: unknown): Problem {
  const { path, syscall, message, stack } = Object(error) as NodeJS.ErrnoException;
  if (path || syscall === 'write') {
    const remedy = 'Check that this place can be written and has room. AMLHERD_HOME says where batches are kept.';
    return new Problem('invalid', { code: 'file_system', message, remedy });
  }
  const remedy = 'This is a fault in amlherd. Stored batches are safe, and the same command can be run again.';
  return new Problem('unavailable', { code: 'internal', message: redact(stack ?? String(error)), remedy });
}
