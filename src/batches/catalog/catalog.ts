import { Problem } from '../../core/base/problem.ts';
import type { Submission } from '../../core/batch/batch.ts';
import {
  define,
  type Schedule,
  type ScheduleState,
  type ScheduleView,
  viewSchedule,
} from '../../core/schedules/schedule.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Template } from '../../ledger/records.ts';
import type { Table } from '../../ledger/table.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { checkName } from '../../spec/requests.ts';
import { findTemplate, toBatch } from '../intake/templates.ts';
import { Gathering, type Paging, type Slice } from '../queries/query.ts';

/** Things stored by name. Names are told apart without regard to case. */
export interface Collection<Sent, Shown> {
  /** Stores a value, in place of any other of that name. */
  put(name: string, value: Sent): Promise<Shown>;
  get(name: string): Promise<Shown>;
  list(paging?: Paging): Promise<Slice<Shown>>;
  delete(name: string): Promise<void>;
}

/** What is stored for batches to come. `catalogOf` keeps it in a ledger, and the typed client reaches that over HTTP. */
export interface Catalog {
  templates: Collection<Submission, Template>;
  schedules: Collection<Schedule, ScheduleView>;
}

export function catalogOf({ ledger, clock }: Pick<Services, 'ledger' | 'clock'>): Catalog {
  const view = (state: ScheduleState): ScheduleView => viewSchedule(state, clock.now());
  return {
    templates: {
      async put(name, sent) {
        const batch = await toBatch(ledger, sent);
        const publishedAt = new Date(clock.now()).toISOString();
        return ledger.templates.update(checkName(name).toLowerCase(), () => ({ name, publishedAt, batch }));
      },
      get: (name) => findTemplate(ledger, name),
      list: (paging) => sliceOf(ledger.templates, (template) => template, paging),
      delete: (name) =>
        findTemplate(ledger, name)
          .catch(skipUnreadable)
          .then(() => ledger.templates.delete(name.toLowerCase())),
    },
    schedules: {
      async put(name, schedule) {
        // A wrong template or value is refused now, and not in the night.
        await toBatch(ledger, schedule.batch);
        const record = checkName(name).toLowerCase();
        return view(await ledger.schedules.update(record, (earlier) => define(earlier, name, schedule, clock.now())));
      },
      get: (name) => findSchedule(ledger, name).then(view),
      list: (paging) => sliceOf(ledger.schedules, view, paging),
      delete: (name) =>
        findSchedule(ledger, name)
          .catch(skipUnreadable)
          .then(() => ledger.schedules.delete(name.toLowerCase())),
    },
  };
}

async function findSchedule(ledger: Ledger, name: string): Promise<ScheduleState> {
  const state = await ledger.schedules.read(name.toLowerCase());
  if (state) return state;
  throw new Problem('not_found', {
    code: 'no_such_schedule',
    message: `There is no schedule ${name}.`,
    remedy: '`amlherd schedule list` shows the schedules that there are.',
  });
}

/** A slice of a table's records, in order of name. */
export async function sliceOf<T, Shown>(
  table: Table<T>,
  show: (record: T, name: string) => Shown,
  { cursor = '', limit = 50 }: Paging = {},
): Promise<Slice<Shown>> {
  const names = (await table.list()).filter((name) => name >= cursor);
  const found = new Gathering<Shown>();
  for (const name of names.slice(0, limit)) {
    const record = await table.read(name).catch(found.skip);
    if (record) found.value.push(show(record, name));
  }
  return found.until(names[limit]);
}
