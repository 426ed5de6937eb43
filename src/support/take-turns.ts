import { setImmediate } from 'node:timers/promises';

/** Runs long work to its end, and lets the event loop have a turn wherever the work yields. */
export async function takingTurns<T>(work: Generator<void, T>): Promise<T> {
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    await setImmediate();
  }
}
