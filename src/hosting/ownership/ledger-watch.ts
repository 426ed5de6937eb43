import { rouse } from '../../engine/driver.ts';
import { unfinishedIds } from '../../engine/lookup.ts';
import type { Services } from '../../engine/services.ts';

/**
 * No event reaches an embedded host from another process, and the sweeper comes only once a minute. Looking each second
 * finds a batch that is left from before, one whose holder has gone, and a command that was written to the ledger.
 */
export class LedgerWatch {
  readonly #services: Services;
  readonly #commandsSeen = new Map<string, number>();

  constructor(services: Services) {
    this.#services = services;
  }

  /** Gives the unfinished batches. One batch's trouble does not keep the others waiting: it is thrown at the end. */
  async look(): Promise<string[]> {
    const ids = await unfinishedIds(this.#services.ledger);
    for (const id of this.#commandsSeen.keys()) if (!ids.includes(id)) this.#commandsSeen.delete(id);
    const results = await Promise.allSettled(ids.map((id) => this.#lookAt(id)));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
    return ids;
  }

  async #lookAt(id: string): Promise<void> {
    const head = await this.#services.ledger.heads.read(id);
    // Asking also renews the lease. A batch that comes back from another host needs a driver here again.
    if (!head || !(await this.#services.mayDrive?.(head))) return void this.#commandsSeen.delete(id);
    if (head.commands === this.#commandsSeen.get(id)) return;
    await rouse(this.#services, head);
    this.#commandsSeen.set(id, head.commands);
  }
}
