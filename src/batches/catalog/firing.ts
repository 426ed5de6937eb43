// Starting the batches of schedules and triggers. `core/schedules/firings.ts` says why this may run twice at once, or
// die at any step.
import type { Problem } from '../../core/base/problem.ts';
import { isSendersFault, reportOf } from '../../core/base/problem-report.ts';
import { iso } from '../../core/base/time.ts';
import type { Submission } from '../../core/batch/batch.ts';
import {
  type Firing,
  type FiringView,
  firingKey,
  record,
  type Starter,
  type StarterKind,
  slotToStart,
  strikeOff,
  viewFirings,
} from '../../core/schedules/firings.ts';
import type { Given } from '../../core/schedules/placing.ts';
import type { Head } from '../../core/state/head.ts';
import { channelsFor, leaveNotices } from '../../engine/notices.ts';
import { cloudEvent, type Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Table } from '../../ledger/table.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { digest } from '../../support/digest.ts';
import { startOnce } from '../intake/templates.ts';
import { reject } from '../queues/rejection.ts';

/** What sets a schedule apart from a trigger. */
export interface Source<State extends Starter> {
  kind: StarterKind;
  table: Table<State>;
  planOf(state: State): { overlap: string; batch: Submission };
  /** Adds what is due to `pending`. `isBusy` is whether the last batch is unfinished. */
  admit(state: State, isBusy: boolean): State | Promise<State>;
  /** Gives nothing if the slot turns out to have nothing to start. */
  start(state: State, slot: number): Promise<Firing | undefined>;
  /** A firing whose batch is refused stays first in line, and is tried again. */
  keepsRefused: boolean;
}

export async function fire<State extends Starter>(
  services: Services,
  source: Source<State>,
  name: string,
): Promise<void> {
  const { table, planOf } = source;
  const isBusy = async ({ lastBatch }: State): Promise<boolean> => {
    const head =
      lastBatch === undefined ? undefined : await services.ledger.heads.read(lastBatch).catch(skipUnreadable);
    return head !== undefined && !head.end;
  };
  let state = await table.update(name, async (found) => found && source.admit(found, await isBusy(found)));
  while (state) {
    const slot = slotToStart(state, planOf(state).overlap, await isBusy(state));
    if (slot === undefined) return;
    const firing = await tryToStart(services, source, state, slot);
    if (firing?.problem && source.keepsRefused) {
      await table.update(name, (found) => (found?.pending.includes(slot) ? record(found, firing) : undefined));
      return;
    }
    state = await table.update(name, (found) => found && strikeOff(found, slot, firing));
  }
}

/** Starts the slot's batch, unless it has one. */
export async function startSlot(
  services: Services,
  kind: StarterKind,
  key: string,
  batch: Submission,
  given: Given,
): Promise<Head> {
  return (await startOnce({ ...services, caller: kind }, batch, key, digest('slot', key), given)).head;
}

async function tryToStart<State extends Starter>(
  services: Services,
  source: Source<State>,
  state: State,
  slot: number,
): Promise<Firing | undefined> {
  try {
    return await source.start(state, slot);
  } catch (error) {
    if (!isSendersFault(error)) throw error;
    const { detail: problem } = reportOf(error);
    const before = state.firings.findLast(({ skipped }) => !skipped);
    const key = firingKey(source.kind, state.name, slot);
    const { batch } = source.planOf(state);
    if (before?.slot !== slot) await reject(services, { id: key, text: JSON.stringify({ key, batch }) }, error);
    if (before?.problem !== problem)
      await tellOfRefusal(services, `The ${source.kind} ${state.name}`, key, batch, error);
    return { slot, problem };
  }
}

/** Whoever would have heard of the batch's failure hears that it never began. */
async function tellOfRefusal(
  services: Services,
  who: string,
  key: string,
  sent: Submission,
  problem: Problem,
): Promise<void> {
  const { ledger, clock, channels, log } = services;
  log?.({ event: 'firing.failed', request: key, message: problem.code });
  const batch = 'template' in sent ? (await ledger.templates.read(sent.template.toLowerCase()))?.batch : sent;
  const named = channelsFor(services, batch && problem.code !== 'unknown_channel' ? batch : {}, 'failed');
  const data = { subject: who, problem: reportOf(problem), link: channels?.home && `${channels.home}/api/dashboard` };
  const type = 'amlherd.request.rejected';
  await leaveNotices(
    services,
    named,
    cloudEvent({ id: `rejected/${key}`, type, subject: key, time: iso(clock.now()), data }),
  );
}

/** Each verdict is read afresh, since a retry can change it. */
export async function readFirings(ledger: Ledger, starter: Starter): Promise<FiringView[]> {
  const ids = starter.firings.flatMap(({ batch }) => batch ?? []);
  const heads = await Promise.all(ids.map((id) => ledger.heads.read(id).catch(skipUnreadable)));
  const states = heads.flatMap((head): [string, FiringView['state']][] =>
    head && !head.deleted ? [[head.id, head.end?.verdict ?? (head.paused ? 'paused' : 'running')]] : [],
  );
  return viewFirings(starter, new Map(states));
}
