/**
 * Which process drives a batch. Processes cannot see each other's orchestrations, so without this each would find none
 * running and dismiss the other's. Nothing else rests on it: the ledger is safe with two drivers.
 *
 * The batch belongs to whoever has its lease, and the lease passes on when it is released, lapses or is taken over.
 * Where clocks disagree it passes early or late, but only once, since the loser then finds it taken.
 *
 * The kernel's locks add two things. Where the ledger is a folder, a driver also locks its batch, so that its death
 * shows at once. And a batch in a local workspace can be driven only by the process that has locked that workspace.
 */
import { hostname } from 'node:os';
import { join } from 'node:path';
import { randomText } from '../../core/base/random.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Head } from '../../core/state/head.ts';
import type { Services } from '../../engine/services.ts';
import type { Lease } from '../../ledger/records.ts';
import { isLocked, type Lock, tryLock } from '../../support/lock.ts';
import { isLocalWorkspace, type LocalFolders } from '../embedded/folders.ts';
import { LEASE_MS, nameOf } from './leases.ts';

const RENEW_AFTER_MS = 5 * SECOND;

type Needs = Pick<Services, 'ledger' | 'clock' | 'random'>;
type BatchRef = Pick<Head, 'id' | 'workspace'>;

export interface Machine {
  folders?: LocalFolders;
  /** The folder of the batches' locks. Absent where other machines share the ledger, and a free lock proves nothing. */
  locks?: string | undefined;
  warn?(message: string): void;
}

/** A process that has a batch and is not known to have died. */
export interface Lessee {
  lease: Lease | undefined;
  isThisProcess: boolean;
  /** It has missed a renewal, as a suspended process does. */
  isSilent: boolean;
}

export interface TakeOptions {
  renewAfterMs?: number | undefined;
  /** Takes the batch from this lease even while it lasts. `why` ends the sentence that tells the user. */
  takeover?: { from: Lease | undefined; why: string } | undefined;
}

export class Ownership {
  readonly #services: Needs;
  readonly #machine: Machine;
  readonly #name: string;
  /** For each of our batches: when its lease was renewed, and the number of its orchestration then. */
  readonly #renewals = new Map<string, { at: number; driver: number }>();
  /** For each batch that we have lost: its successor's lease as we last saw it change, and when. */
  readonly #lost = new Map<string, { until: number; at: number }>();
  readonly #locks = new Map<string, Lock>();
  readonly #taking = new Map<string, Promise<boolean>>();

  constructor(services: Needs, machine: Machine = {}) {
    this.#services = services;
    this.#machine = machine;
    this.#name = randomText(services.random, 16);
  }

  /** Gives whether the batch is ours. Call it every second or so to keep it. */
  async take(head: Head, { renewAfterMs = RENEW_AFTER_MS, takeover }: TakeOptions = {}): Promise<boolean> {
    const last = this.#renewals.get(head.id);
    // A new orchestration may be that of a process which has taken over. The clock may have been set back.
    if (last?.driver === head.driver.number && Math.abs(this.#services.clock.now() - last.at) < renewAfterMs)
      return true;
    const taking = this.#taking.get(head.id) ?? this.#lease(head, takeover).finally(() => this.#taking.delete(head.id));
    this.#taking.set(head.id, taking);
    return taking;
  }

  /** Undefined if nobody drives the batch. It changes nothing. */
  async lesseeOf({ id, workspace }: BatchRef): Promise<Lessee | undefined> {
    const { ledger, clock } = this.#services;
    const { folders, locks } = this.#machine;
    const stored = await ledger.leases.read(id);
    const lease = stored?.until ? stored : undefined;
    const leftMs = (lease?.until ?? 0) - clock.now();
    let isAlive = leftMs > 0;
    if (isLocalWorkspace(workspace)) isAlive = Boolean(await folders?.isOpen(workspace));
    else if (locks && (!stored || lease?.isLocked)) isAlive = await isLocked(join(locks, id));
    const isSilent = lease !== undefined && leftMs < LEASE_MS - 2 * RENEW_AFTER_MS;
    return isAlive ? { lease, isThisProcess: lease?.holder === this.#name, isSilent } : undefined;
  }

  /** A release only saves the next driver a wait, so its failure does not matter. */
  async releaseAllBut(kept: string[]): Promise<void> {
    const holder = this.#name;
    for (const id of this.#renewals.keys()) {
      if (kept.includes(id) || !this.#renewals.delete(id)) continue;
      await this.#services.ledger.leases
        .update(id, (found) => (found?.holder === holder ? { holder, until: 0 } : undefined))
        .catch(() => {});
      await this.#unlock(id);
    }
  }

  async #lease(head: Head, takeover: TakeOptions['takeover']): Promise<boolean> {
    const { ledger, clock } = this.#services;
    const { locks, warn } = this.#machine;
    const { id } = head;
    const hasLock = await this.#lock(head);
    if (!hasLock && isLocalWorkspace(head.workspace)) return false;

    const ours = { holder: this.#name, pid: process.pid, host: hostname(), isLocked: hasLock && locks !== undefined };
    let news: string | undefined;
    const lease = await ledger.leases.update(id, (found) => {
      const hasDied = found?.isLocked && ours.isLocked;
      // A lock without a lease is that of release 0.1.0, or of a process that is about to write one.
      const isFree = found ? found.holder === ours.holder || !found.until || hasDied : hasLock || !locks;
      const hasLapsed = found && this.#hasLapsed(id, found);
      const isOusted = takeover && takeover.from?.holder === found?.holder;
      const why = isOusted ? takeover.why : hasLapsed && 'had gone silent';
      news = !isFree && why ? `Took ${id} over from ${nameOf(found)}, which ${why}.` : undefined;
      if (isFree || why) return { ...ours, until: clock.now() + LEASE_MS };
      if (this.#renewals.has(id)) news = `${id} was taken over by ${nameOf(found)}.`;
      return undefined;
    });
    if (news) warn?.(news);
    if (lease) {
      this.#renewals.set(id, { at: lease.until - LEASE_MS, driver: head.driver.number });
      this.#lost.delete(id);
    } else {
      this.#renewals.delete(id);
      await this.#unlock(id);
    }
    return lease !== undefined;
  }

  /** Once we have lost a batch, we time its lease ourselves. With a fast clock we would otherwise take it straight back. */
  #hasLapsed(id: string, { holder, until }: Lease): boolean {
    const now = this.#services.clock.now();
    const seen = this.#lost.get(id);
    if (holder === this.#name || !(seen || this.#renewals.has(id))) return until <= now;
    if (seen?.until === until) return now - seen.at >= LEASE_MS;
    this.#lost.set(id, { until, at: now });
    return false;
  }

  /** A local workspace may have other batches in it, so it stays locked until its folder is closed. */
  async #lock({ id, workspace }: BatchRef): Promise<boolean> {
    const { folders, locks } = this.#machine;
    if (isLocalWorkspace(workspace)) {
      // A ledger that others write to must not get their commands run on this machine.
      return Boolean((locks || folders?.has(workspace)) && (await folders?.open(workspace)));
    }
    const lock = this.#locks.get(id) ?? (locks ? await tryLock(join(locks, id)) : undefined);
    if (lock) this.#locks.set(id, lock);
    return lock !== undefined;
  }

  async #unlock(id: string): Promise<void> {
    const lock = this.#locks.get(id);
    this.#locks.delete(id);
    await lock?.release();
  }
}
