import type { Clock } from '../../../src/support/clock.ts';

interface Entry {
  at: number;
  /** Entries due at the same time keep the order they came in. */
  serial: number;
  action(): void;
}

const isBefore = (a: Entry | undefined, b: Entry | undefined): boolean =>
  a !== undefined && b !== undefined && (a.at - b.at || a.serial - b.serial) < 0;

/**
 * What simulated jobs will do next. Nothing waits on the clock: whoever looks at the workspace first catches it up,
 * and each action then sees the time at which it was due. So idle jobs cost nothing, and leave no timer behind.
 */
export class Agenda {
  readonly #clock: Clock;
  /** A binary heap, with the next entry first. */
  readonly #heap: Entry[] = [];
  #added = 0;
  #actingAt: number | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  now(): number {
    return this.#actingAt ?? this.#clock.now();
  }

  after(ms: number, action: () => void): void {
    if (ms === Infinity) return;
    let index = this.#heap.push({ at: this.now() + Math.round(ms), serial: this.#added++, action }) - 1;
    while (index > 0 && this.#promote(index)) index = (index - 1) >> 1;
  }

  catchUp(): void {
    if (this.#actingAt !== undefined) return;
    const now = this.#clock.now();
    try {
      for (let next = this.#heap[0]; next && next.at <= now; next = this.#heap[0]) {
        this.#dropFirst();
        this.#actingAt = next.at;
        next.action();
      }
    } finally {
      this.#actingAt = undefined;
    }
  }

  #dropFirst(): void {
    const heap = this.#heap;
    const last = heap.pop();
    if (!last || heap.length === 0) return;
    heap[0] = last;
    let child = 0;
    do {
      child = 2 * child + 1;
      if (isBefore(heap[child + 1], heap[child])) child += 1;
    } while (this.#promote(child));
  }

  /** Swaps an entry with its parent if it is due before it. */
  #promote(index: number): boolean {
    const parentIndex = (index - 1) >> 1;
    const entry = this.#heap[index];
    const parent = this.#heap[parentIndex];
    if (!entry || !parent || !isBefore(entry, parent)) return false;
    this.#heap[index] = parent;
    this.#heap[parentIndex] = entry;
    return true;
  }
}
