import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { workspaceAt } from '../../core/base/site.ts';
import { studioLink } from '../../core/base/workspace-id.ts';
import { nameOfItem, THEN_ITEM } from '../../core/batch/ids.ts';
import { ranWith } from '../../core/state/item.ts';
import type { Leaderboard } from '../../core/views/overview/leaderboard.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import type { AttemptView, ItemView, Summary } from '../../core/views/types.ts';
import { Logs } from '../logs/logs.tsx';
import { News } from '../news.tsx';
import { Badge, Dialog, Loading, Trouble } from '../parts.tsx';
import { go } from '../place.ts';
import { pathOf } from '../service.ts';
import { useLive } from '../use-live.ts';
import { causeInWords, decimal, figure, lasting, moment, someOf, valueLine, workspaceInWords } from '../words.ts';
import { ItemControls } from './controls.tsx';

export function ItemDrawer({ overview, number }: { overview: Overview; number: number }): JSX.Element {
  const { summary, stage } = overview;
  const path = pathOf(['batches', summary.id, 'items', number], { stage });
  const { value: item, trouble } = useLive<ItemView>(path, summary.endedAt !== undefined);
  const close = (): void => go({ item: undefined });
  const title = number === THEN_ITEM ? 'The "then" job' : `Item ${nameOfItem({ stage, item: number })}`;
  return (
    <Dialog kind="drawer" label={title} onClose={close}>
      <header>
        <h2>
          {title} {item && <Badge state={number === THEN_ITEM ? (summary.then?.state ?? item.state) : item.state} />}
        </h2>
        {item && <ItemControls overview={overview} item={item} />}
        <button type="button" onClick={close}>
          Close
        </button>
      </header>
      {item ? <Trouble text={trouble} /> : <Loading trouble={trouble} />}
      {summary.metric && number !== THEN_ITEM && <Standing overview={overview} number={number} />}
      {item && <Facts summary={summary} item={item} />}
      {item?.attempts.length === 0 && <p class="empty">It has had no attempt.</p>}
      {item?.attempts
        .map((attempt, at) => <Attempt key={at} overview={overview} item={item} attempt={attempt} number={at + 1} />)
        .reverse()}
      <News />
    </Dialog>
  );
}

/** What only a comparison with the other items can tell. */
function Standing({ overview, number }: { overview: Overview; number: number }): JSX.Element | null {
  const { id, endedAt } = overview.summary;
  const path = pathOf(['batches', id, 'leaderboard'], { stage: overview.stage, by: 'configuration', where: number });
  const [row] = useLive<Leaderboard>(path, endedAt !== undefined).value?.rows ?? [];
  if (!row?.rank && !row?.group) return null;
  const { rank, group, note } = row;
  const mean =
    typeof group?.mean === 'number' && `a mean of ${decimal(group.mean)} over ${someOf(group.count, group.of, 'fold')}`;
  const place = rank ? `is in place ${figure(rank)}` : 'has no place';
  return (
    <p>
      {group ? 'Its configuration' : 'It'} {place}
      {mean && `, with ${mean}`}. {rank && note}
    </p>
  );
}

function Facts({ summary: { metric }, item }: { summary: Summary; item: ItemView }): JSX.Element {
  const measures = [...(metric ? [[metric.name, item.metric] as const] : []), ...Object.entries(item.also ?? {})];
  const ran = ranWith(item);
  const sections: Record<string, string[][]> = {
    Metrics: measures.flatMap(([name, value]) => (value === null ? [] : [[name, decimal(value, 10)]])),
    Job: item.jobLabel ? [['name', item.jobLabel]] : [],
    Parameters: Object.keys(ran).map((name) => [name, valueLine(name, item.params, ran)]),
    Outputs: Object.entries(item.outputs),
  };
  return (
    <>
      {item.noMetric && (
        <p class="notice" data-tone="paused">
          {item.noMetric}
        </p>
      )}
      {item.readyAt && <p class="muted">Its next attempt starts no sooner than {moment(item.readyAt)}.</p>}
      {Object.entries(sections)
        .filter(([, facts]) => facts.length > 0)
        .map(([title, facts]) => (
          <section key={title}>
            <h3>{title}</h3>
            <dl class="facts">
              {facts.map(([name, value]) => (
                <div key={name}>
                  <dt>{name}</dt>
                  <dd class="code">{value}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
    </>
  );
}

interface AttemptProps {
  overview: Overview;
  item: ItemView;
  attempt: AttemptView;
  number: number;
}

function Attempt({ overview: { summary, studio, at }, item, attempt, number }: AttemptProps): JSX.Element {
  const { job, status, cause, message, decision, stuck, endedAt } = attempt;
  const [isLogOpen, setIsLogOpen] = useState(number === item.attempts.length);
  const link = job && studio && studioLink(studio, workspaceAt(attempt.site, summary.workspace), job);
  const tone = !endedAt ? 'running' : !cause ? 'succeeded' : cause === 'canceled' ? 'canceled' : 'failed';
  return (
    <section class="attempt" aria-label={`Attempt ${number}`}>
      <header>
        <h3>Attempt {number}</h3>
        <span class="badge" data-tone={tone}>
          {status ?? (endedAt ? 'Refused' : 'Submitting')}
          {cause && cause !== 'canceled' && `: ${causeInWords(cause)}`}
        </span>
        {link && (
          <a href={link} target="_blank" rel="noreferrer">
            Open in Studio
          </a>
        )}
      </header>
      <p class="muted">
        {job && <span class="code">{job}</span>}
        {job && (attempt.packed ? ', a pack · ' : ' · ')}
        {factsOf(attempt, summary, at)}
      </p>
      {(message ?? stuck) && <p class="message">{message ?? stuck}</p>}
      {decision && <p class="muted">→ {decision}</p>}
      {job && (
        <details open={isLogOpen} onToggle={({ currentTarget }) => setIsLogOpen(currentTarget.open)}>
          <summary>Log</summary>
          {isLogOpen && <Logs batch={summary.id} item={item} attempt={attempt} number={number} />}
        </details>
      )}
    </section>
  );
}

function factsOf(attempt: AttemptView, summary: Summary, now: number): string {
  const { submittedAt, startedAt, endedAt, compute, workspace, site, reusedFrom } = attempt;
  const between = (from: string, to: string | undefined): string =>
    lasting(Math.max(0, (to ? Date.parse(to) : now) - Date.parse(from)));
  const times = [moment(submittedAt), `queued ${between(submittedAt, startedAt ?? endedAt)}`];
  return [
    ...times,
    startedAt && `ran ${between(startedAt, endedAt)}`,
    compute && `on ${compute}`,
    workspace && `in ${workspaceInWords(site, summary)}`,
    reusedFrom && `reused from ${reusedFrom}`,
  ]
    .filter(Boolean)
    .join(' · ');
}
