import { join } from 'node:path';
import { isLocked, type Lock, tryLock } from '../../support/lock.ts';

/** Which process drives a batch whose ledger is a folder. Between machines, `Leases` does the same. */
export class Locks {
  readonly #folder: string;
  readonly #held = new Map<string, Lock>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  async take(batch: string): Promise<boolean> {
    const lock = this.#held.get(batch) ?? (await tryLock(join(this.#folder, batch)));
    if (lock) this.#held.set(batch, lock);
    // Where two callers in this process race, the loser finds the winner's lock.
    return this.#held.has(batch);
  }

  isTaken(batch: string): Promise<boolean> {
    return isLocked(join(this.#folder, batch));
  }

  async releaseAllBut(kept: string[]): Promise<void> {
    for (const [batch, lock] of this.#held) if (!kept.includes(batch) && this.#held.delete(batch)) await lock.release();
  }
}
