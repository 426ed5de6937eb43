import pLimit, { type LimitFunction } from 'p-limit';
import { SECOND } from '../../core/base/time.ts';
import { type Clock, forwardOnly } from '../../support/clock.ts';

interface Bucket {
  size: number;
  refillPerSecond: number;
}

/**
 * Resource Manager's token buckets for one identity in one subscription and region. A POST counts as a write.
 * https://learn.microsoft.com/azure/azure-resource-manager/management/request-limits-and-throttling
 */
export const BUCKETS = {
  reads: { size: 250, refillPerSecond: 25 },
  writes: { size: 200, refillPerSecond: 10 },
  deletes: { size: 200, refillPerSecond: 10 },
} satisfies Record<string, Bucket>;

export type Pacers = Record<keyof typeof BUCKETS, Pacer>;

export const newPacers = (clock: Clock): Pacers => ({
  reads: new Pacer(BUCKETS.reads, clock),
  writes: new Pacer(BUCKETS.writes, clock),
  deletes: new Pacer(BUCKETS.deletes, clock),
});

/** The most requests in flight in a lane: enough to use the bucket's whole refill when a call takes three seconds. */
const MAX_IN_FLIGHT = 32;

/** Tokens left alone, so that whoever shares our identity does not push us into 429s between two replies. */
const RESERVE = 20;

/** What a reply says about the bucket. */
export interface Advice {
  remaining?: number | undefined;
  retryAfterMs?: number | undefined;
}

/**
 * Lets requests through, first come first served, as fast as one bucket allows. Hosts share no memory, so the level is
 * an estimate that each reply corrects.
 */
export class Pacer {
  readonly #bucket: Bucket;
  readonly #clock: Clock;
  readonly #lanes = new Map<string, LimitFunction>();
  readonly #turn = pLimit(1);
  #level: number;
  #levelAt: number;
  readonly #now: () => number;
  #closedUntil = 0;
  #sent = 0;
  #waiting = 0;

  constructor(bucket: Bucket, clock: Clock) {
    this.#bucket = bucket;
    this.#clock = clock;
    this.#level = bucket.size;
    this.#now = forwardOnly(clock);
    this.#levelAt = this.#now();
  }

  /**
   * Runs `send` in its turn. Gives undefined, having sent nothing, if that would be after `notAfter`. Requests that hang in
   * one lane hold up no other.
   */
  run<T extends Advice>(send: () => Promise<T>, notAfter: number, lane = ''): Promise<T | undefined> {
    this.#waiting++;
    const inFlight = this.#lanes.get(lane) ?? pLimit(MAX_IN_FLIGHT);
    this.#lanes.set(lane, inFlight);
    return inFlight(async () => {
      const number = await this.#turn(() => this.#take(notAfter));
      if (number === undefined) return undefined;
      const sentAt = this.#now();
      const reply = await send();
      this.#correct(reply, number, sentAt);
      return reply;
    });
  }

  /** How many more requests could go out within `ms`. */
  spare(ms: number): number {
    return Math.max(0, Math.floor(this.#levelNow() - RESERVE - this.#waiting + this.#refill(ms)));
  }

  /** How long until the bucket is full again. */
  get refillMs(): number {
    const missing = this.#bucket.size - this.#levelNow() + this.#waiting;
    return Math.max(this.closedMs, missing / this.#refill(1));
  }

  /** What is left of the last `Retry-After`. */
  get closedMs(): number {
    return Math.max(0, this.#closedUntil - this.#now());
  }

  async #take(notAfter: number): Promise<number | undefined> {
    try {
      for (;;) {
        const waitMs = Math.ceil(Math.max(this.closedMs, (RESERVE + 1 - this.#levelNow()) / this.#refill(1)));
        if (this.#clock.now() + waitMs > notAfter) return undefined;
        if (waitMs <= 0) break;
        await this.#clock.sleep(waitMs);
      }
      this.#setLevel(this.#levelNow() - 1);
      return ++this.#sent;
    } finally {
      this.#waiting--;
    }
  }

  /**
   * Corrects the estimate of the level from a reply. `remaining` was true when that request arrived. Since then we have
   * sent others, and the bucket has refilled.
   */
  #correct({ remaining, retryAfterMs }: Advice, number: number, sentAt: number): void {
    const now = this.#now();
    if (remaining !== undefined) this.#setLevel(remaining - (this.#sent - number) + this.#refill(now - sentAt));
    if (retryAfterMs !== undefined) this.#closedUntil = Math.max(this.#closedUntil, now + retryAfterMs);
  }

  #levelNow(): number {
    return Math.min(this.#bucket.size, this.#level + this.#refill(this.#now() - this.#levelAt));
  }

  #setLevel(level: number): void {
    this.#level = level;
    this.#levelAt = this.#now();
  }

  #refill(ms: number): number {
    return (Math.max(0, ms) / SECOND) * this.#bucket.refillPerSecond;
  }
}
