/**
 * When a follower takes a batch from a driver that still has its lease. A cancel must stop the spending, whatever has
 * become of the process that began it.
 *
 * | The driver                          | Is replaced after | By a follower that has lost the batch before       |
 * | ----------------------------------- | ----------------- | -------------------------------------------------- |
 * | renews no lease while jobs must end | 3 s               | not before the lease lapses                        |
 * | takes no step while jobs must end   | 10 s              | not at all                                         |
 * | has its credential refused by Azure | 3 s               | 20 times later for each loss while refused as well |
 *
 * The last column keeps two processes from dismissing each other in turn. A follower also takes nothing until Azure
 * has accepted its own credential.
 */
import { TROUBLES } from '../../azureml/transport/reply.ts';
import { SECOND } from '../../core/base/time.ts';
import { deadlineAt } from '../../core/loop/safeguards.ts';
import type { Head } from '../../core/state/head.ts';
import { pagesBehind } from '../../core/state/orders.ts';
import type { Services } from '../../engine/services.ts';
import type { Lease } from '../../ledger/records.ts';
import { isLocalWorkspace } from '../embedded/folders.ts';
import type { TakeOptions } from './ownership.ts';

/** How often the driver of a batch that is stopping renews its lease, so that its silence shows within seconds. */
const STOPPING_RENEWAL_MS = SECOND / 2;
const PATIENCE_MS = { silent: 3 * SECOND, idle: 10 * SECOND, refused: 3 * SECOND };
const REFUSED_BACKOFF = 20;

type Fault = keyof typeof PATIENCE_MS;

const IN_WORDS: Record<Fault, string> = {
  refused: 'had its credential refused by Azure',
  silent: 'had gone silent',
  idle: 'did not act',
};

/** Whether jobs should be ending, and the driver has yet to take that in. */
function isStopIgnored(head: Head, now: number): boolean {
  if (!head.halt && now >= deadlineAt(head)) return true;
  return head.orders.at(-1)?.kind === 'cancel' && pagesBehind(head).length > 0;
}

const isStopping = (head: Head, now: number): boolean => head.halt !== undefined || isStopIgnored(head, now);

/** The head keeps its troubles as words, and those about a credential all end in the same remedy. */
function isRefused({ troubles, tallies }: Head): boolean {
  const said = [...Object.values(troubles), ...Object.values(tallies).map(({ refusals }) => refusals?.cancel)];
  return said.some((words) => words?.includes(TROUBLES.credential.remedy));
}

/** What one process has seen of one batch's drivers. It times them by its own clock, since theirs may differ. */
export class Takeover {
  readonly #services: Services;
  /** For each fault that shows now: the sign of it, and since when that has not changed. */
  readonly #seen = new Map<Fault, { sign: string; since: number }>();
  readonly #losses = { all: 0, whileRefused: 0 };
  #access: 'unknown' | 'asking' | 'granted' = 'unknown';

  constructor(services: Services) {
    this.#services = services;
  }

  /** How to ask for the batch this time round. `rival` is the process that drives it, if that is another. */
  options(head: Head, rival: { lease: Lease | undefined } | undefined): TakeOptions {
    const renewAfterMs = isStopping(head, this.#services.clock.now()) ? STOPPING_RENEWAL_MS : undefined;
    const fault = rival && !isLocalWorkspace(head.workspace) ? this.#lastingFault(head, rival.lease) : undefined;
    if (!rival) this.#seen.clear();
    if (fault && this.#access === 'unknown') void this.#askForAccess(head);
    if (!fault || this.#access !== 'granted') return { renewAfterMs };
    this.#access = 'unknown';
    return { renewAfterMs, takeover: { from: rival?.lease, why: IN_WORDS[fault] } };
  }

  /** Call it when another process has taken the batch from this one, with the last head that this one drove. */
  noteLoss(head: Head): void {
    this.#losses.all++;
    if (isRefused(head)) this.#losses.whileRefused++;
  }

  #lastingFault(head: Head, lease: Lease | undefined): Fault | undefined {
    const now = this.#services.clock.now();
    const hasLasted = (fault: Fault, shows: unknown, lastMove: unknown, factor = 1): Fault | undefined => {
      const sign = `${lease?.holder} ${lastMove}`;
      if (!shows) this.#seen.delete(fault);
      else if (this.#seen.get(fault)?.sign !== sign) this.#seen.set(fault, { sign, since: now });
      return now - (this.#seen.get(fault)?.since ?? now) >= PATIENCE_MS[fault] * factor ? fault : undefined;
    };
    const isFirst = this.#losses.all === 0;
    return [
      hasLasted('silent', isFirst && lease && isStopping(head, now), lease?.until),
      hasLasted('refused', isRefused(head), '', REFUSED_BACKOFF ** this.#losses.whileRefused),
      hasLasted('idle', isFirst && isStopIgnored(head, now), head.driver.dueAt),
    ].find(Boolean);
  }

  /** Nobody waits for it, since signing in can take long and this process has leases of its own to renew. */
  async #askForAccess({ workspace }: Head): Promise<void> {
    const { clock, connect } = this.#services;
    this.#access = 'asking';
    const reply = await connect(workspace)
      .then(({ connection }) => connection.send({ url: '' }))
      .catch(() => undefined);
    const isGranted = reply?.kind === 'accepted';
    if (!isGranted) await clock.sleep(PATIENCE_MS.refused);
    this.#access = isGranted ? 'granted' : 'unknown';
  }
}
