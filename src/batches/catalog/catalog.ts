import pLimit from 'p-limit';
import { Problem } from '../../core/base/problem.ts';
import { iso } from '../../core/base/time.ts';
import type { Submission } from '../../core/batch/batch.ts';
import { SAMPLE_ROWS } from '../../core/schedules/blobs.ts';
import type { StarterKind } from '../../core/schedules/firings.ts';
import type { Given } from '../../core/schedules/placing.ts';
import {
  define,
  type Schedule,
  type ScheduleState,
  type ScheduleView,
  setPaused,
  viewSchedule,
} from '../../core/schedules/schedule.ts';
import { defineTrigger, type Trigger, type TriggerState, type TriggerView } from '../../core/schedules/trigger.ts';
import { summarize } from '../../core/views/summary.ts';
import type { Summary } from '../../core/views/types.ts';
import { checkChannels } from '../../engine/notices.ts';
import type { Services } from '../../engine/services.ts';
import type { Template } from '../../ledger/records.ts';
import type { Table } from '../../ledger/table.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { asTemplate } from '../../spec/batch/stored-form.ts';
import { checkName } from '../../spec/requests.ts';
import { findTemplate, toBatch } from '../intake/templates.ts';
import { Gathering, type Paging, type Slice } from '../queries/query.ts';
import { readFirings } from './firing.ts';
import { countWaiting, forgetBlobs } from './gatherings.ts';
import { datesOf, type RunRequest, runSchedule } from './schedules.ts';

/** Things stored by name. Names are told apart without regard to case. */
export interface Collection<Sent, Shown> {
  /** Stores a value, in place of any other of that name. */
  put(name: string, value: Sent): Promise<Shown>;
  get(name: string): Promise<Shown>;
  list(paging?: Paging): Promise<Slice<Shown>>;
  delete(name: string): Promise<void>;
}

/** Schedules, or triggers. */
export interface Starters<Sent, Shown> extends Collection<Sent, Shown> {
  pause(name: string): Promise<Shown>;
  resume(name: string): Promise<Shown>;
}

export interface Schedules<Sent> extends Starters<Sent, ScheduleView> {
  /** Starts one slot's batch now. */
  run(name: string, request?: RunRequest): Promise<Summary>;
}

/** What is stored for batches to come. `catalogOf` keeps it in a ledger, and the typed client reaches that over HTTP. */
export interface Catalog {
  templates: Collection<Submission, Template>;
  schedules: Schedules<Schedule>;
  triggers: Starters<Trigger, TriggerView>;
}

export const catalogOf = (services: Services): Catalog => ({
  templates: templatesOf(services),
  schedules: schedulesOf(services),
  triggers: triggersOf(services),
});

function templatesOf(services: Services): Catalog['templates'] {
  const { ledger, clock } = services;
  return {
    async put(name, sent) {
      const batch = await asTemplate((holes) => toBatch(ledger, sent, { holes }));
      checkChannels(services, batch);
      const publishedAt = iso(clock.now());
      return ledger.templates.update(checkName(name).toLowerCase(), () => ({ name, publishedAt, batch }));
    },
    get: (name) => findTemplate(ledger, name),
    list: (paging) => sliceOf(ledger.templates, (template) => template, paging),
    delete: (name) =>
      findTemplate(ledger, name)
        .catch(skipUnreadable)
        .then(() => ledger.templates.delete(name.toLowerCase())),
  };
}

function schedulesOf(services: Services): Catalog['schedules'] {
  const { ledger, clock } = services;
  const view = async (state: ScheduleState): Promise<ScheduleView> =>
    viewSchedule(state, clock.now(), await readFirings(ledger, state));
  return {
    ...startersIn('schedule', ledger.schedules, view, (state, paused) => setPaused(state, paused, clock.now())),
    async put(name, schedule) {
      await rehearse(services, schedule.batch, { dates: datesOf(schedule, clock.now()) });
      const record = checkName(name).toLowerCase();
      return view(await ledger.schedules.update(record, (earlier) => define(earlier, name, schedule, clock.now())));
    },
    run: async (name, request = {}) =>
      summarize(await runSchedule(services, await findStarter('schedule', ledger.schedules, name), request)),
  };
}

function triggersOf(services: Services): Catalog['triggers'] {
  const { ledger, clock } = services;
  async function view(state: TriggerState): Promise<TriggerView> {
    const { name, trigger, paused } = state;
    const waiting = await countWaiting(ledger, name.toLowerCase());
    return { name, ...trigger, paused, waiting, firings: await readFirings(ledger, state) };
  }
  const starters = startersIn('trigger', ledger.triggers, view, (state, paused) => ({ ...state, paused }));
  return {
    ...starters,
    async put(name, trigger) {
      await rehearse(services, trigger.batch, { rows: SAMPLE_ROWS });
      const record = checkName(name).toLowerCase();
      // An earlier trigger of this name may have been deleted only in part.
      if (!(await ledger.triggers.read(record))) await forgetBlobs(ledger, record);
      return view(
        await ledger.triggers.update(record, (earlier) => defineTrigger(earlier, name, trigger, clock.now())),
      );
    },
    delete: (name) => starters.delete(name).then(() => forgetBlobs(ledger, name.toLowerCase())),
  };
}

/** A wrong template, value or channel is refused now, and not in the night. */
async function rehearse(services: Services, sent: Submission, given: Given): Promise<void> {
  checkChannels(services, await toBatch(services.ledger, sent, given));
}

function startersIn<State, Shown>(
  kind: StarterKind,
  table: Table<State>,
  view: (state: State) => Promise<Shown>,
  withPaused: (state: State, paused: boolean) => State,
): Omit<Starters<never, Shown>, 'put'> {
  async function set(name: string, paused: boolean): Promise<Shown> {
    await findStarter(kind, table, name);
    await table.update(name.toLowerCase(), (state) => state && withPaused(state, paused));
    return findStarter(kind, table, name).then(view);
  }
  return {
    get: (name) => findStarter(kind, table, name).then(view),
    list: (paging) => sliceOf(table, view, paging),
    pause: (name) => set(name, true),
    resume: (name) => set(name, false),
    delete: (name) =>
      findStarter(kind, table, name)
        .catch(skipUnreadable)
        .then(() => table.delete(name.toLowerCase())),
  };
}

export async function findStarter<State>(kind: StarterKind, table: Table<State>, name: string): Promise<State> {
  const state = await table.read(name.toLowerCase());
  if (state) return state;
  throw new Problem('not_found', {
    code: `no_such_${kind}`,
    message: `There is no ${kind} ${name}.`,
    remedy: `\`amlherd ${kind} list\` shows the ${kind}s that there are.`,
  });
}

/** A slice of a table's records, in order of name. */
export async function sliceOf<T, Shown>(
  table: Table<T>,
  show: (record: T, name: string) => Shown | Promise<Shown>,
  { cursor = '', limit = 50 }: Paging = {},
): Promise<Slice<Shown>> {
  const names = (await table.list()).filter((name) => name >= cursor);
  const found = new Gathering<Shown>();
  const shown = await pLimit(8).map(names.slice(0, limit), async (name) => {
    const record = await table.read(name).catch(found.skip);
    return record ? [await show(record, name)] : [];
  });
  found.value.push(...shown.flat());
  return found.until(names[limit]);
}
