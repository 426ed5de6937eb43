import { Problem } from '../../core/base/problem.ts';
import { iso, SECOND } from '../../core/base/time.ts';
import { dateIn, type Timing } from '../../core/schedules/cron.ts';
import { firingKey, record } from '../../core/schedules/firings.ts';
import type { Dates } from '../../core/schedules/placing.ts';
import { admit, firstSlotOn, type ScheduleState } from '../../core/schedules/schedule.ts';
import type { Head } from '../../core/state/head.ts';
import type { Services } from '../../engine/services.ts';
import { fire, type Source, startSlot } from './firing.ts';

export interface RunRequest {
  /** The slot: a time with its zone, or a day for that day's first firing. By default, now. */
  at?: string | undefined;
  /** With no `at`: names the request, where it may be delivered twice. */
  request?: string | undefined;
}

export function fireSchedule(services: Services, name: string): Promise<void> {
  const source: Source<ScheduleState> = {
    kind: 'schedule',
    table: services.ledger.schedules,
    planOf: ({ schedule }) => schedule,
    admit: (state, isBusy) => admit(state, services.clock.now(), isBusy),
    start: async (state, slot) => ({ slot, batch: (await start(services, state, slot)).id }),
    keepsRefused: false,
  };
  return fire(services, source, name);
}

/** Starts one slot's batch now, whatever `overlap` and `paused` say. A slot that has a batch gives that. */
export async function runSchedule(
  services: Services,
  state: ScheduleState,
  { at, request }: RunRequest,
): Promise<Head> {
  const now = services.clock.now();
  const slot = at === undefined ? now - (now % SECOND) : slotAt(state.schedule, at);
  const key = at === undefined && request ? `schedule/${state.name.toLowerCase()}/${request}` : undefined;
  const head = await start(services, state, slot, key);
  await services.ledger.schedules.update(state.name.toLowerCase(), (found) =>
    !found || found.firings.some(({ batch }) => batch === head.id)
      ? undefined
      : record(found, { slot, batch: head.id, manual: true }),
  );
  return head;
}

export const datesOf = ({ timezone }: Timing, slot: number): Dates => ({
  date: dateIn(timezone, slot),
  time: iso(slot),
});

function start(services: Services, state: ScheduleState, slot: number, key?: string): Promise<Head> {
  const { name, schedule } = state;
  const dates = datesOf(schedule, slot);
  return startSlot(services, 'schedule', key ?? firingKey('schedule', name, slot), schedule.batch, { dates });
}

function slotAt(timing: Timing, at: string): number {
  const slot = at.includes('T') ? Date.parse(at) : firstSlotOn(timing, at);
  if (slot !== undefined) return slot;
  throw new Problem('invalid', {
    code: 'no_slot',
    place: 'at',
    message: `The schedule does not fire on ${at}.`,
    remedy: `To start its batch all the same, give a time: ${at}T12:00:00Z`,
  });
}
