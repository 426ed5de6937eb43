import type { JSX } from 'preact';
import type { ScheduleView } from '../core/schedules/schedule.ts';
import { Card, Trouble } from './parts.tsx';
import { linkTo } from './place.ts';
import type { List } from './service.ts';
import { useLive } from './use-live.ts';
import { figure, moment } from './words.ts';

export function Schedules(): JSX.Element | null {
  const { value: list, trouble } = useLive<List<ScheduleView>>('schedules?limit=1000', true);
  if (!list?.value.length) return null;
  return (
    <Card title="Schedules" aside="Times are in your time zone">
      <Trouble text={trouble} />
      <div class="scroll">
        <table>
          <thead>
            <tr>
              {['Name', 'When', 'Next', 'After that', 'Last'].map((heading) => (
                <th key={heading}>{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {list.value.map(({ name, cron, timezone, next, pending, last }) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                <td>
                  <code>{cron}</code> <span class="muted">{timezone}</span>
                </td>
                <td>
                  {next[0] ? moment(next[0]) : 'never'}
                  {pending.length > 0 && ` (${figure(pending.length)} due)`}
                </td>
                <td class="muted">{next.slice(1, 3).map(moment).join(' · ')}</td>
                <td class="prose">
                  {last?.batch ? (
                    <a href={linkTo({ batch: last.batch })}>{moment(last.slot)}</a>
                  ) : (
                    last && moment(last.slot)
                  )}
                  {last?.problem && <span class="bad"> {last.problem}</span>}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
