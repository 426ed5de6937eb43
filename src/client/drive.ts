// Starting a batch and seeing it through, with nothing said. The commands and `runBatch` both go this way.
import type { Uploaded } from '../batches/intake/check-and-upload.ts';
import { Problem } from '../core/base/problem.ts';
import { SECOND } from '../core/base/time.ts';
import { retryOfEnding } from '../core/views/retry-of-ending.ts';
import { isFinished, type Summary } from '../core/views/types.ts';
import { systemClock as clock } from '../support/clock.ts';
import type { Backend } from './backend.ts';

const PAUSE_MS = { least: 150, most: SECOND };

/** Starts the batch, or joins the one that it already is. */
export async function startOrJoin({ herd }: Backend, uploaded: Uploaded, key: string | undefined): Promise<Summary> {
  const summary = await herd.start({ ...uploaded, key, resume: true });
  // A request with a key may be a mere repeat, which must not undo someone's pause.
  return summary.state === 'paused' && key === undefined ? herd.resume(summary.id) : summary;
}

/** Runs again what did not succeed, if the batch has ended or is being ended. Undefined if that is nothing. */
export async function retryIfOver(backend: Backend, found: Summary, signal: AbortSignal): Promise<Summary | undefined> {
  if (!retryOfEnding(found)) return undefined;
  // A retry is refused while a `then` job is under way, even one that is being canceled.
  const retry = retryOfEnding(found.then ? await drive(backend, found, { signal }) : found);
  return retry && backend.herd.retry(found.id, retry);
}

interface DriveOptions {
  signal: AbortSignal;
  /** For a command that has handed the batch over. */
  onlyReads?: boolean | undefined;
  onSummary?(summary: Summary): Promise<void>;
  /** In milliseconds, from the start of the process. */
  timeout?: number | undefined;
  isEnough?: ((summary: Summary) => Promise<boolean>) | undefined;
}

/**
 * Reads the batch again and again, and drives it too if nobody else does. Gives it as it stands when it has ended,
 * when `isEnough` says so, or when the time is up.
 */
export async function drive(backend: Backend, first: Summary, options: DriveOptions): Promise<Summary> {
  const { signal, onSummary, timeout = Infinity, isEnough } = options;
  let readMs = 0;
  for (let read = first; ; ) {
    const summary = await withDriverNamed(backend, read);
    signal.throwIfAborted();
    await onSummary?.(summary);
    if (isFinished(summary.state) || (await isEnough?.(summary))) return summary;
    signal.throwIfAborted();
    if (!options.onlyReads) await backend.keepDriven(summary).catch(waitOut);
    if (performance.now() >= timeout) return summary;
    // A large head is read less often.
    const pauseMs = Math.min(PAUSE_MS.most, Math.max(PAUSE_MS.least, readMs * 5));
    await clock.sleep(Math.min(Math.max(pauseMs, backend.leastPauseMs ?? 0), timeout - performance.now()), signal);
    const began = clock.now();
    read = await readAgain(backend, summary);
    readMs = clock.now() - began;
  }
}

/** A batch that is being ended says that it waits on Azure, which is untrue if its driver has sent no cancel. */
async function withDriverNamed(backend: Backend, summary: Summary): Promise<Summary> {
  const waitingOn = await backend.waitingOnDriver?.(summary).catch((error) => void waitOut(error));
  return waitingOn ? { ...summary, waitingOn } : summary;
}

/** The batch has begun, so a service that does not answer is something to wait out. */
async function readAgain({ herd }: Backend, last: Summary): Promise<Summary> {
  try {
    return await herd.get(last.id);
  } catch (error) {
    return { ...last, waitingOn: waitOut(error).message };
  }
}

function waitOut(error: unknown): Problem {
  if (error instanceof Problem && error.kind === 'unavailable') return error;
  throw error;
}
