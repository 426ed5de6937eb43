import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../../../src/support/clock.ts';

interface Sleeper {
  at: number;
  wake(): void;
}

/**
 * A clock that jumps to the next sleeper whenever nothing else can run, so that days pass in milliseconds and in the
 * same order every time. It sees promises only: work that waits on a real file or socket would be overtaken.
 */
export class VirtualClock implements Clock {
  #now: number;
  /** The next to wake is last. Sleepers due at the same time wake in the order they came. */
  readonly #sleepers: Sleeper[] = [];

  constructor(start = Date.UTC(2030, 0, 1)) {
    this.#now = start;
  }

  now(): number {
    return this.#now;
  }

  sleep(ms: number, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        signal?.removeEventListener('abort', wake);
        this.#sleepers.splice(this.#sleepers.lastIndexOf(sleeper), 1);
        resolve();
      };
      const sleeper = { at: this.#now + Math.max(0, Math.ceil(ms)), wake };
      this.#sleepers.splice(this.#countAfter(sleeper.at), 0, sleeper);
      signal?.addEventListener('abort', wake);
    });
  }

  /** Lets time pass until `work` settles. Throws if nothing is left that could settle it. */
  async run<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    const settle = (): void => {
      settled = true;
    };
    work.then(settle, settle);
    for (await setImmediate(); !settled; await setImmediate()) {
      const next = this.#sleepers.at(-1);
      if (!next) throw new Error('Deadlock: the work is unfinished, and nothing is waiting for the clock');
      this.#now = next.at;
      next.wake();
    }
    return work;
  }

  advance(ms: number): Promise<void> {
    return this.run(this.sleep(ms));
  }

  /** By bisection, since a benchmark has thousands of sleepers. */
  #countAfter(time: number): number {
    let [low, high] = [0, this.#sleepers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#sleepers[middle] as Sleeper).at > time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
