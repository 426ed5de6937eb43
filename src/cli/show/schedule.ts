// Schedules and triggers.
import type { Submission } from '../../core/batch/batch.ts';
import type { FiringView } from '../../core/schedules/firings.ts';
import type { ScheduleView } from '../../core/schedules/schedule.ts';
import type { TriggerView } from '../../core/schedules/trigger.ts';
import { clean } from '../../support/printable.ts';
import { paintState } from './batch.ts';
import { figure, indent, paint, plural, table } from './text.ts';

/** A time on the schedule's own clocks, as in `Mon 2030-03-11 02:30 GMT+1`. */
function timeIn(timeZone: string, time: string): string {
  const weekday = new Date(time).toLocaleDateString('en-US', { timeZone, weekday: 'short' });
  const stamp = new Date(time).toLocaleString('sv-SE', { timeZone, timeZoneName: 'shortOffset' });
  return `${weekday} ${stamp.replace(/(\d+:\d+):00/, '$1')}`;
}

const whatOf = (batch: Submission): string => ('template' in batch ? `template ${batch.template}` : batch.name);

function paintFiring({ state }: FiringView): string {
  if (state === 'skipped' || state === 'deleted') return paint('dim', state);
  return state === 'refused' ? paint('red', state) : paintState(state);
}

const detailOf = ({ batch, reason = '' }: FiringView): string => batch ?? clean(reason);

const lastOf = ([last]: FiringView[]): string => (last ? `${paintFiring(last)}  ${detailOf(last)}` : 'none yet');

const headed = (headings: string, rows: string[][]): string[] =>
  table([headings.split(' ').map((heading) => paint('dim', heading)), ...rows]);

/** The label stands before the first row alone. */
const labelled = (label: string, rows: string[][]): string[][] =>
  rows.map((row, at) => [at === 0 ? label : '', ...row]);

function firingRows(firings: FiringView[], timezone: string): string[][] {
  const rows = firings.map((firing) => {
    const { slot, blobs, manual } = firing;
    const remark = blobs ? ` (${plural(blobs, 'blob')})` : manual ? ' (on request)' : '';
    return [timeIn(timezone, slot), paintFiring(firing), detailOf(firing) + remark];
  });
  return labelled('Last', rows.length > 0 ? rows : [['none yet']]);
}

export function scheduleTable(schedules: ScheduleView[]): string[] {
  const rows = schedules.map(({ name, cron, timezone, batch, paused, next: [next], firings }) => {
    const coming = paused ? paintState('paused') : next ? timeIn(timezone, next) : '';
    return [name, clean(cron), timezone, whatOf(batch), coming, lastOf(firings)];
  });
  return headed('SCHEDULE CRON ZONE STARTS NEXT LAST', rows);
}

export function scheduleLines(schedule: ScheduleView): string[] {
  const { name, cron, timezone, overlap, batch, paused, next, pending, firings } = schedule;
  const times = (slots: string[]): string[][] => slots.map((slot) => [timeIn(timezone, slot)]);
  const coming = paused ? [[paintState('paused')]] : times(next);
  return [
    `${paint('bold', name)} starts ${whatOf(batch)} at "${clean(cron)}" in ${timezone}; overlap: ${overlap}.`,
    ...indent(
      table([...firingRows(firings, timezone), ...labelled('Waiting', times(pending)), ...labelled('Next', coming)]),
    ),
  ];
}

const waitingOf = ({ waiting, paused }: TriggerView): string =>
  `${figure(waiting)}${paused ? `, ${paintState('paused')}` : ''}`;

export function triggerTable(triggers: TriggerView[]): string[] {
  const rows = triggers.map((trigger) => {
    const { name, prefix, batch, firings } = trigger;
    return [name, clean(prefix), whatOf(batch), waitingOf(trigger), lastOf(firings)];
  });
  return headed('TRIGGER PREFIX STARTS WAITING LAST', rows);
}

export function triggerLines(trigger: TriggerView): string[] {
  const { name, prefix, pattern, gather, overlap, batch, firings } = trigger;
  const blobs = pattern ? clean([pattern].flat().join(', ')) : 'the blobs';
  return [
    `${paint('bold', name)} starts ${whatOf(batch)} with ${blobs} under ${clean(prefix)}; gather: ${gather}; overlap: ${overlap}.`,
    ...indent(table([['Waiting', waitingOf(trigger)], ...firingRows(firings, 'UTC')])),
  ];
}
