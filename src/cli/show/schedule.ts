import type { ScheduleView } from '../../core/schedules/schedule.ts';
import { clean } from '../../support/printable.ts';
import { indent, paint, table } from './text.ts';

/** A time on the schedule's own clocks, as in `Mon 2030-03-11 02:30 GMT+1`. */
function timeIn(timeZone: string, time: string): string {
  const weekday = new Date(time).toLocaleDateString('en-US', { timeZone, weekday: 'short' });
  const stamp = new Date(time).toLocaleString('sv-SE', { timeZone, timeZoneName: 'shortOffset' });
  return `${weekday} ${stamp.replace(/(\d+:\d+):00/, '$1')}`;
}

const whatOf = ({ batch }: ScheduleView): string => ('template' in batch ? `template ${batch.template}` : batch.name);

const lastOf = ({ last }: ScheduleView): string =>
  last?.problem ? paint('red', clean(last.problem)) : (last?.batch ?? 'none yet');

export function scheduleTable(schedules: ScheduleView[]): string[] {
  const rows = schedules.map((schedule) => {
    const { name, cron, timezone, next } = schedule;
    return [name, clean(cron), timezone, whatOf(schedule), next[0] ? timeIn(timezone, next[0]) : '', lastOf(schedule)];
  });
  return table([
    ['SCHEDULE', 'CRON', 'ZONE', 'STARTS', 'NEXT', 'LAST'].map((heading) => paint('dim', heading)),
    ...rows,
  ]);
}

export function scheduleLines(schedule: ScheduleView): string[] {
  const { name, cron, timezone, overlap, next, pending } = schedule;
  const times = (label: string, firings: string[]): string[][] =>
    firings.map((firing, at) => [at === 0 ? label : '', timeIn(timezone, firing)]);
  return [
    `${paint('bold', name)} starts ${whatOf(schedule)} at "${clean(cron)}" in ${timezone}; overlap: ${overlap}.`,
    ...indent(table([['Last', lastOf(schedule)], ...times('Waiting', pending), ...times('Next', next)])),
  ];
}
