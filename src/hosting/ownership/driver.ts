/**
 * The loop that keeps batches driven from this process, for commands, `open` and `serve` alike.
 *
 * No event reaches an embedded host from another process, so each round reads the heads. It takes the batches that it
 * can, tells their orchestrations of new commands, and replaces any orchestration that has died.
 */
import { type Head, instanceId } from '../../core/state/head.ts';
import { ensureDriven, needsDriver, rouse } from '../../engine/heads/driver.ts';
import type { Orchestrations, Services } from '../../engine/services.ts';
import type { Ownership } from './ownership.ts';
import { Takeover } from './takeover.ts';

interface DriverOptions {
  ownership: Ownership;
  /** The batches to drive, asked for anew each round. Undefined ends the loop. */
  wanted(): Promise<string[] | undefined>;
  /** Leaves a batch alone by giving false. */
  accepts?(head: Head): boolean;
  /** Those of this process's host, which need not exist until there is a batch to drive. */
  orchestrations(): Promise<Orchestrations>;
}

export type DrivenBy = 'this process' | 'another';

interface Watched {
  takeover: Takeover;
  by?: DrivenBy;
  /** The head as our orchestration was last told of it. */
  told?: Head;
}

export class Driver {
  readonly #services: Services;
  readonly #options: DriverOptions;
  readonly #watched = new Map<string, Watched>();

  constructor(services: Services, options: DriverOptions) {
    this.#services = services;
    this.#options = options;
  }

  /** `afterRound` is given the round's error, if it had one, and ends the loop by throwing. */
  async run(pauseMs: number, stopped: AbortSignal, afterRound: (error?: unknown) => void): Promise<void> {
    while (!stopped.aborted) {
      let trouble: unknown;
      try {
        const ids = await this.#options.wanted();
        if (!ids) return;
        await this.#round(ids);
      } catch (error) {
        trouble = error;
      }
      afterRound(trouble);
      await this.#services.clock.sleep(pauseMs, stopped);
    }
  }

  /** As of the last round. */
  driverOf(id: string): DrivenBy | undefined {
    return this.#watched.get(id)?.by;
  }

  /** One batch's trouble does not keep the others waiting. It is thrown at the end. */
  async #round(ids: string[]): Promise<void> {
    for (const id of this.#watched.keys()) if (!ids.includes(id)) this.#watched.delete(id);
    await this.#options.ownership.releaseAllBut(ids);
    const results = await Promise.allSettled(ids.map((id) => this.#drive(id)));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  async #drive(id: string): Promise<void> {
    const { ownership, accepts, orchestrations } = this.#options;
    const head = await this.#services.ledger.heads.read(id);
    if (!head || !needsDriver(head) || accepts?.(head) === false) return;
    const watched = this.#watched.get(id) ?? { takeover: new Takeover(this.#services) };
    this.#watched.set(id, watched);

    const wasOurs = watched.by === 'this process';
    const lessee = wasOurs ? undefined : await ownership.lesseeOf(head);
    const isOurs = await ownership.take(
      head,
      watched.takeover.options(head, lessee?.isThisProcess ? undefined : lessee),
    );
    watched.by = isOurs ? 'this process' : 'another';
    if (isOurs) {
      const services = { ...this.#services, mayDrive: undefined, orchestrations: await orchestrations() };
      await (head.commands === watched.told?.commands ? ensureDriven(services, head) : rouse(services, head));
      watched.told = head;
    } else if (wasOurs) {
      watched.takeover.noteLoss(watched.told ?? head);
      // An orchestration that had taken no step was not dismissed: the new driver runs one under the same id.
      await (await orchestrations()).terminate(instanceId(head));
    }
  }
}
