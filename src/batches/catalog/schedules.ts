import { isSendersFault } from '../../core/base/problem-report.ts';
import {
  admit,
  type FiringOutcome,
  firingKey,
  firingToStart,
  type ScheduleState,
  strikeOff,
} from '../../core/schedules/schedule.ts';
import type { Services } from '../../engine/services.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { digest } from '../../support/digest.ts';
import { startOnce } from '../intake/templates.ts';
import { reject } from '../queues/rejection.ts';

/** Starts what is due. `core/schedules/schedule.ts` says why this may run twice at once, or die at any step. */
export async function fireSchedule(services: Services, name: string): Promise<void> {
  const { ledger, clock } = services;
  const isBusy = async ({ lastBatch }: ScheduleState): Promise<boolean> => {
    const head = lastBatch === undefined ? undefined : await ledger.heads.read(lastBatch).catch(skipUnreadable);
    return head !== undefined && !head.end;
  };
  let state = await ledger.schedules.update(
    name,
    async (found) => found && admit(found, clock.now(), await isBusy(found)),
  );
  while (state) {
    const firing = firingToStart(state, await isBusy(state));
    if (firing === undefined) return;
    const outcome = await startFiring(services, state, firing);
    state = await ledger.schedules.update(name, (found) => found && strikeOff(found, firing, outcome));
  }
}

async function startFiring(
  services: Services,
  { name, schedule }: ScheduleState,
  firing: number,
): Promise<FiringOutcome> {
  const key = firingKey(name, firing);
  try {
    const scheduled = { ...services, caller: 'schedule' };
    return { batch: (await startOnce(scheduled, schedule.batch, key, digest('slot', key))).head.id };
  } catch (error) {
    if (!isSendersFault(error)) throw error;
    await reject(services, { id: key, text: JSON.stringify({ key, batch: schedule.batch }) }, error);
    return { problem: error.message };
  }
}
