import type { Clock } from '../../../support/clock.ts';

interface Entry {
  at: number;
  action(): void;
}

/**
 * What simulated jobs will do next. Nothing waits on the clock: whoever looks at the workspace first catches it up,
 * and each action then sees the time at which it was due. So idle jobs cost nothing, and leave no timer behind.
 */
export class Agenda {
  readonly #clock: Clock;
  /** The next one due is last. Those due at the same time keep the order they came in. */
  readonly #entries: Entry[] = [];
  #actingAt: number | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  now(): number {
    return this.#actingAt ?? this.#clock.now();
  }

  after(ms: number, action: () => void): void {
    if (ms === Infinity) return;
    const at = this.now() + Math.round(ms);
    let [low, high] = [0, this.#entries.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#entries[middle]?.at ?? 0) > at) low = middle + 1;
      else high = middle;
    }
    this.#entries.splice(low, 0, { at, action });
  }

  catchUp(): void {
    if (this.#actingAt !== undefined) return;
    const now = this.#clock.now();
    try {
      for (let next = this.#entries.at(-1); next && next.at <= now; next = this.#entries.at(-1)) {
        this.#entries.pop();
        this.#actingAt = next.at;
        next.action();
      }
    } finally {
      this.#actingAt = undefined;
    }
  }
}
