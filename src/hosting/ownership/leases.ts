/**
 * Which of the hosts that share a ledger drives a batch. They cannot see each other's orchestrations, so without this
 * each would find none running and dismiss the other's. Nothing else rests on it: the ledger is safe with two drivers.
 * Where clocks disagree a lease changes hands early or late, but only once, since the loser then finds it held.
 */
import { randomText } from '../../core/base/random.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Services } from '../../engine/services.ts';

const LEASE_MS = 20 * SECOND;
const RENEW_AFTER_MS = 5 * SECOND;

type Needs = Pick<Services, 'ledger' | 'clock' | 'random'>;

export async function isLeased({ ledger, clock }: Omit<Needs, 'random'>, batch: string): Promise<boolean> {
  return ((await ledger.leases.read(batch))?.until ?? 0) > clock.now();
}

export class Leases {
  readonly #services: Needs;
  readonly #holder: string;
  /** When each of ours was last renewed. */
  readonly #held = new Map<string, number>();

  constructor(services: Needs) {
    this.#services = services;
    this.#holder = randomText(services.random, 16);
  }

  /** Whether the batch is ours. Call it every few seconds to keep it. */
  async take(batch: string): Promise<boolean> {
    const { ledger, clock } = this.#services;
    const holder = this.#holder;
    if (clock.now() - (this.#held.get(batch) ?? -Infinity) < RENEW_AFTER_MS) return true;
    const lease = await ledger.leases.update(batch, (found) => {
      const isAnothers = found && found.holder !== holder && found.until > clock.now();
      return isAnothers ? undefined : { holder, until: clock.now() + LEASE_MS };
    });
    if (lease) this.#held.set(batch, lease.until - LEASE_MS);
    else this.#held.delete(batch);
    return lease !== undefined;
  }

  isTaken(batch: string): Promise<boolean> {
    return isLeased(this.#services, batch);
  }

  /** Only saves the next host a wait, so a failure does not matter. */
  async releaseAllBut(kept: string[]): Promise<void> {
    const { leases } = this.#services.ledger;
    const holder = this.#holder;
    for (const batch of this.#held.keys()) {
      if (kept.includes(batch) || !this.#held.delete(batch)) continue;
      await leases
        .update(batch, (found) => (found?.holder === holder ? { holder, until: 0 } : undefined))
        .catch(() => {});
    }
  }
}
