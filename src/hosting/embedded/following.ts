// The batches that one command follows. It drives those that it can get, on a host that it starts for the first.
import { once } from 'node:events';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Head } from '../../core/state/head.ts';
import { needsDriver } from '../../engine/heads/driver.ts';
import { settleGroup } from '../../engine/heads/groups.ts';
import type { Services } from '../../engine/services.ts';
import { announce } from '../../engine/tasks/announce.ts';
import { markerName } from '../../ledger/ledger.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import type { AppHost } from '../app-host.ts';
import { type DrivenBy, Driver } from '../ownership/driver.ts';
import type { Ownership } from '../ownership/ownership.ts';
import { finishSending, keepSending } from './notices.ts';
import { sweepInPassing } from './sweep-in-passing.ts';

const PAUSE_MS = SECOND / 2;

export class Following {
  readonly #services: Services;
  readonly #warn: (message: string) => void;
  readonly #driver: Driver;
  readonly #stopping = new AbortController();
  readonly #followed = new Set<string>();
  /** Every batch that has been ours, including those that ours replaced in their groups. */
  readonly #driven = new Set<string>();
  #wanted: string[] = [];
  #host: Promise<AppHost> | undefined;
  #loop: { begun: Promise<void>; ended: Promise<void> } | undefined;
  #sweep: Promise<void> | undefined;

  constructor(services: Services, ownership: Ownership, warn: (message: string) => void) {
    this.#services = services;
    this.#warn = warn;
    void keepSending(services, this.#stopping.signal);
    this.#driver = new Driver(services, {
      ownership,
      wanted: () => this.#unfinished(),
      orchestrations: async () => {
        this.#host ??= this.#startHost();
        return (await this.#host).orchestrations;
      },
    });
  }

  /** Keeps the batch driven from now until its end. Throws if the loop has failed. */
  async add(id: string): Promise<void> {
    this.#followed.add(id);
    this.#loop ??= this.#startLoop();
    await Promise.race([this.#loop.ended, this.#loop.begun]);
  }

  /** Waits until every batch has ended, or the signal aborts. */
  async ended(signal: AbortSignal): Promise<void> {
    if (!signal.aborted) await Promise.race([this.#loop?.ended, once(signal, 'abort')]);
  }

  driverOf(id: string): DrivenBy | undefined {
    return this.#driver.driverOf(id);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#loop?.ended.catch(() => {});
    (await this.#host?.catch(() => undefined))?.host.stop();
    // The host may not have got as far as this, which takes a finished batch off the list of unfinished ones.
    const { heads, markers } = this.#services.ledger;
    const ended: string[] = [];
    for (const id of this.#driven) {
      const head = await heads.read(id).catch(skipUnreadable);
      if (!head?.end) continue;
      await announce(this.#services, head);
      await markers.delete(markerName(id, head.opening.number));
      ended.push(id);
    }
    if (ended.length > 0) for (const line of await finishSending(this.#services, ended)) this.#warn(line);
  }

  #startLoop(): { begun: Promise<void>; ended: Promise<void> } {
    let begin = (): void => {};
    const begun = new Promise<void>((resolve) => (begin = resolve));
    const ended = this.#driver.run(PAUSE_MS, this.#stopping.signal, (error) => {
      for (const id of this.#wanted) if (this.driverOf(id) === 'this process') this.#driven.add(id);
      // The batch has begun, so a ledger that does not answer is something to wait out.
      if (error && !(error instanceof Problem && error.kind === 'unavailable')) throw error;
      begin();
    });
    // A retry may open a batch again, and needs a new loop. One that has failed is kept, for `add` to throw its error.
    ended.then(
      () => (this.#loop = undefined),
      () => {},
    );
    return { begun, ended };
  }

  async #unfinished(): Promise<string[] | undefined> {
    const heads: Head[] = [];
    for (const id of this.#followed) {
      const head = await this.#services.ledger.heads.read(id);
      if (!head || !needsDriver(head)) continue;
      // Whoever followed the batches that it replaces may be gone.
      heads.push(head, ...(await settleGroup(this.#services, head)));
      this.#sweep ??= sweepInPassing(this.#services, head.workspace);
    }
    this.#wanted = [...new Set(heads.map(({ id }) => id))];
    return heads.length > 0 ? this.#wanted : undefined;
  }

  async #startHost(): Promise<AppHost> {
    const { startHost } = await import('../app-host.ts');
    return startHost(this.#services, { log: (level, message) => void (level === 'error' && this.#warn(message)) });
  }
}
