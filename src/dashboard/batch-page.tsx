import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ranWith } from '../core/state/item.ts';
import type { Overview } from '../core/views/overview/overview.ts';
import type { Summary } from '../core/views/types.ts';
import { HistoryChart } from './charts/history.tsx';
import { ScatterPlots } from './charts/scatter.tsx';
import { Timeline } from './charts/timeline.tsx';
import { BatchControls } from './controls.tsx';
import { Failures } from './failures.tsx';
import { ItemDrawer } from './item-drawer.tsx';
import { LeaderboardCard } from './leaderboard.tsx';
import { Badge, countEnded, Legend, Loading, ProgressBar, STATES_IN_BAR, Trouble } from './parts.tsx';
import { linkTo } from './place.ts';
import { pathOf } from './service.ts';
import { useLive } from './use-live.ts';
import { decimal, figure, lasting, moment, paramsLine, plural } from './words.ts';

export function BatchPage({ id, item }: { id: string; item: number | undefined }): JSX.Element {
  const [hasEnded, setHasEnded] = useState(false);
  const { value: overview, trouble } = useLive<Overview>(pathOf(['batches', id, 'overview']), hasEnded);
  useEffect(() => {
    const { name, state, counts, endedAt } = overview?.summary ?? {};
    setHasEnded(endedAt !== undefined);
    if (counts) document.title = `${name}: ${state}, ${figure(countEnded(counts))} of ${figure(counts.total)}`;
  }, [overview]);
  if (!overview) return <Loading trouble={trouble} />;

  const { summary } = overview;
  return (
    <>
      <div class="heading">
        <div>
          <h1>
            {summary.name} <Badge state={summary.state} />
          </h1>
          <p class="muted">
            <span class="code">{summary.id}</span> ·{' '}
            <time dateTime={summary.createdAt}>started {moment(summary.createdAt)}</time>
          </p>
        </div>
        <BatchControls overview={overview} />
      </div>
      <Trouble text={trouble} />
      {noticesOf(overview).map((notice) => (
        <p key={notice} class="notice" data-tone="paused">
          {notice}
        </p>
      ))}
      <Figures overview={overview} />
      <Failures batch={summary.id} failures={overview.failures} />
      <div class="pair">
        <HistoryChart overview={overview} />
        <Timeline overview={overview} />
      </div>
      <ScatterPlots overview={overview} />
      <LeaderboardCard summary={summary} />
      {item !== undefined && <ItemDrawer key={item} overview={overview} number={item} />}
    </>
  );
}

function noticesOf({ summary, isAbandoned }: Overview): string[] {
  const { reason, waitingOn, refusals = [], warnings = [], stuck, strays, unranked, then } = summary;
  return [
    isAbandoned && 'No command is running this batch, so it stands as it was left. Resume goes on with it from here.',
    reason,
    then?.state === 'active' && 'The items have ended, and the "then" job is under way.',
    then?.state === 'failed' && `The "then" job failed. ${then.message ?? ''}`,
    !isAbandoned && waitingOn && `Waiting on: ${waitingOn}`,
    ...refusals,
    ...warnings,
    stuck && `${plural(stuck, 'live job')} flagged as stuck.`,
    strays &&
      `${plural(strays.length, 'job')} would not be canceled, and may still run: ${strays.slice(0, 5).join(', ')}`,
    unranked && `${plural(unranked.count, 'succeeded item')} without a value to rank by. ${unranked.example}`,
  ].filter((notice) => typeof notice === 'string');
}

function Figures({ overview: { summary, history } }: { overview: Overview }): JSX.Element {
  const { counts, attempts, nodeHours, concurrency, endedAt } = summary;
  const states = STATES_IN_BAR.filter((state) => counts[state] > 0);
  return (
    <section class="card figures" aria-label="Progress">
      <dl>
        <div>
          <dt>Items ended</dt>
          <dd>
            {figure(countEnded(counts))} <small>of {figure(counts.total)}</small>
          </dd>
        </div>
        <div>
          <dt>Jobs</dt>
          <dd>
            {figure(attempts)} <small>up to {figure(concurrency)} at once</small>
          </dd>
        </div>
        <div>
          <dt>{endedAt ? 'Took' : 'Going for'}</dt>
          <dd>
            {lasting((history.at(-1)?.at ?? 0) - (history[0]?.at ?? 0))}{' '}
            <small>{figure(Number(nodeHours.toPrecision(3)))} node-hours</small>
          </dd>
        </div>
        <Best summary={summary} />
      </dl>
      <ProgressBar counts={counts} />
      <Legend entries={states.map((state) => [state, `${figure(counts[state])} ${state}`])} />
    </section>
  );
}

function Best({ summary: { id, best, metric } }: { summary: Summary }): JSX.Element | null {
  const value = best?.group?.mean ?? best?.metric ?? undefined;
  if (!best || value === undefined) return null;
  const params = Object.fromEntries(
    Object.entries(ranWith(best)).filter(([name]) => !metric?.mean_over?.includes(name)),
  );
  return (
    <div class="best">
      <dt>
        Best {best.group && 'mean '}
        {metric?.name}
      </dt>
      <dd>
        {decimal(value)}{' '}
        <small>
          <a href={linkTo({ batch: id, item: best.item })}>item {best.item}</a> {best.jobLabel && `${best.jobLabel} `}
          <span class="code">{paramsLine(params)}</span>
        </small>
      </dd>
    </div>
  );
}
