// What starts batches by itself, and how that has gone lately.
import type { ComponentChildren, JSX } from 'preact';
import type { FiringView } from '../../core/schedules/firings.ts';
import type { ScheduleView } from '../../core/schedules/schedule.ts';
import type { TriggerView } from '../../core/schedules/trigger.ts';
import type { Outlook } from '../../core/views/overview/overview.ts';
import { Badge, Card, Trouble } from '../parts.tsx';
import { linkTo } from '../place.ts';
import type { List } from '../service.ts';
import { useLive } from '../use-live.ts';
import { figure, moment, plural } from '../words.ts';

export function Schedules({ outlook }: { outlook: Outlook | undefined }): JSX.Element {
  const isFired = outlook?.firesSchedules;
  const ofSchedule = ({ cron, timezone, paused, next, pending }: ScheduleView): Described => ({
    rule: `${cron}  ${timezone}`,
    next: isFired && !paused && (next[0] ? `next ${moment(next[0])}` : 'never again'),
    waiting: pending.length > 0 && `${figure(pending.length)} due`,
  });
  const ofTrigger = ({ prefix, pattern = [], gather, waiting }: TriggerView): Described => ({
    rule: [prefix, pattern].flat().join('  '),
    next: isFired && `gathers for ${gather}`,
    waiting: waiting > 0 && `${plural(waiting, 'blob')} waiting`,
  });
  return (
    <>
      <Starters title="Schedules" describe={ofSchedule} outlook={outlook} />
      <Starters title="Triggers" describe={ofTrigger} outlook={outlook} />
    </>
  );
}

type Described = Record<'rule' | 'next' | 'waiting', ComponentChildren>;
type Shown = Omit<FiringView, 'state'> & { state: FiringView['state'] | 'interrupted' };

interface StartersProps<View> {
  title: 'Schedules' | 'Triggers';
  describe(view: View): Described;
  outlook: Outlook | undefined;
}

function Starters<View extends ScheduleView | TriggerView>(props: StartersProps<View>): JSX.Element | null {
  const { title, describe, outlook } = props;
  const { value: list, trouble } = useLive<List<View>>(`${title.toLowerCase()}?limit=1000`, true);
  if (!list?.value.length && !trouble && !list?.warnings) return null;
  const asItStands = (firing: FiringView): Shown =>
    firing.state === 'running' && outlook?.abandoned.includes(firing.batch ?? '')
      ? { ...firing, state: 'interrupted' }
      : firing;
  return (
    <Card title={title} aside="Times are in your time zone">
      {[trouble, ...(list?.warnings ?? [])].map((text) => (
        <Trouble key={text} text={text} />
      ))}
      {outlook?.firesSchedules === false && (
        <p class="notice" data-tone="paused">
          <code>amlherd open</code> starts none of these. That takes <code>amlherd serve</code> or a deployed app.
        </p>
      )}
      <ul class="starters">
        {list?.value.map((view) => {
          const { rule, next, waiting } = describe(view);
          return (
            <li key={view.name}>
              <div>
                <b>{view.name}</b> {view.paused && <Badge state="paused" />}
                <small class="code">{rule}</small>
              </div>
              <div>
                {next}
                <small>{waiting}</small>
              </div>
              <Firings firings={view.firings.map(asItStands)} />
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

/** The latest in words, and under it a mark for each, of which the list can be opened. */
function Firings({ firings }: { firings: Shown[] }): JSX.Element {
  const [latest, ...earlier] = firings;
  if (!latest) return <span class="muted">It has not fired yet.</span>;
  return (
    <div>
      <Firing firing={latest} />
      {earlier.length > 0 && (
        <details>
          <summary>
            {figure(earlier.length)} before
            {earlier.map(({ slot, state }) => (
              <i key={slot} data-tone={state} title={`${moment(slot)}: ${state}`} />
            ))}
          </summary>
          {earlier.map((firing) => (
            <Firing key={firing.slot} firing={firing} />
          ))}
        </details>
      )}
    </div>
  );
}

function Firing({ firing: { slot, state, batch, reason, blobs, manual } }: { firing: Shown }): JSX.Element {
  return (
    <p class="firing">
      <Badge state={state} /> <a href={batch && state !== 'deleted' ? linkTo({ batch }) : undefined}>{moment(slot)}</a>{' '}
      <span class="muted">
        {[blobs && plural(blobs, 'blob'), manual && 'by hand', reason].filter(Boolean).join(' · ')}
      </span>
    </p>
  );
}
