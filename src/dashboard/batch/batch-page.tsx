import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Overview } from '../../core/views/overview/overview.ts';
import { partsIn } from '../../core/views/parts.ts';
import { Curves } from '../charts/curves.tsx';
import { HistoryChart } from '../charts/history.tsx';
import { ParallelCoordinates } from '../charts/parallel.tsx';
import { ScatterPlots } from '../charts/scatter.tsx';
import { Timeline } from '../charts/timeline.tsx';
import { LeaderboardCard } from '../leaderboard/card.tsx';
import { Badge, countEnded, Loading, Trouble } from '../parts.tsx';
import { linkTo, linkWith, place, wholeNumber } from '../place.ts';
import { pathOf } from '../service.ts';
import { unanswered, useLive } from '../use-live.ts';
import { figure, moment, plural, stateOf } from '../words.ts';
import { BatchControls } from './controls.tsx';
import { Failures } from './failures.tsx';
import { Figures } from './figures.tsx';
import { ItemDrawer } from './item-drawer.tsx';
import { Packs, Reuse, Targets } from './spending.tsx';
import { StageHeading, Stages } from './stages.tsx';

export function BatchPage({ id }: { id: string }): JSX.Element {
  const { stage } = place.use();
  const [hasEnded, setHasEnded] = useState(false);
  const {
    value: overview,
    trouble,
    isOutdated,
  } = useLive<Overview>(pathOf(['batches', id, 'overview'], { stage }), hasEnded);
  // The app chooses a stage only once, or it would change under the reader as the batch goes on.
  useEffect(() => {
    if (!stage && overview?.stage) location.replace(linkWith({ stage: overview.stage }));
  }, [stage, overview]);
  const isSilent = unanswered.use().size > 0;
  useEffect(() => {
    if (!overview) return;
    const { name, counts, endedAt } = overview.summary;
    const state = isSilent ? 'no answer' : stateOf(overview.summary, overview.isAbandoned);
    setHasEnded(endedAt !== undefined);
    document.title = `${name}: ${state}, ${figure(countEnded(counts))} of ${figure(counts.total)}`;
  }, [overview, isSilent]);
  if (!overview) return <Loading trouble={trouble} />;

  const { summary } = overview;
  return (
    <>
      <div class="heading">
        <div>
          <h1>
            {summary.name} <Badge state={stateOf(summary, overview.isAbandoned)} />
          </h1>
          <p class="muted">
            <span class="code">{summary.id}</span> · <a href={linkTo({ owner: summary.owner })}>{summary.owner}</a> ·{' '}
            <time dateTime={summary.createdAt}>started {moment(summary.createdAt)}</time>
            {summary.retriedAt && ' · '}
            {summary.retriedAt && <time dateTime={summary.retriedAt}>retried {moment(summary.retriedAt)}</time>}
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
      <Stages summary={summary} shown={overview.stage} />
      {isOutdated && stage !== overview.stage ? (
        <Loading trouble={undefined} />
      ) : (
        <Items key={overview.stage} whole={overview} />
      )}
    </>
  );
}

/** All that is about the items of the batch, or of the stage that is shown. */
function Items({ whole }: { whole: Overview }): JSX.Element {
  const item = wholeNumber(place.use().item);
  const [summary = whole.summary] = partsIn(whole.summary, whole.stage);
  const overview = { ...whole, summary };
  const stage = summary.stages?.find(({ name }) => name === whole.stage);
  if (stage && !stage.startedAt) return <StageHeading stage={stage} />;
  return (
    <>
      {stage && <StageHeading stage={stage} />}
      <Failures failures={overview.failures} />
      <div class="pair">
        <Targets overview={overview} />
        <Packs overview={overview} />
        <Reuse overview={overview} />
      </div>
      <div class="pair">
        <HistoryChart overview={overview} />
        <Timeline overview={overview} />
      </div>
      <ScatterPlots overview={overview} />
      <div class="pair">
        <ParallelCoordinates overview={overview} />
        <Curves overview={overview} />
      </div>
      <LeaderboardCard overview={overview} />
      {item !== undefined && <ItemDrawer key={item} overview={overview} number={item} />}
    </>
  );
}

function noticesOf({ summary, stage, isAbandoned }: Overview): string[] {
  const { reason, waitingOn, refusals = [], warnings = [], advice, stuck, strays, then } = summary;
  const { unranked } = partsIn(summary, stage)[0] ?? summary;
  return [
    isAbandoned &&
      `No command is running this batch, so it stands as it was left.${reason ? '' : ' Resume goes on with it from here.'}`,
    reason,
    then?.state === 'failed' && `The "then" job failed. ${then.message ?? ''}`,
    !isAbandoned && waitingOn && `Waiting on: ${waitingOn}`,
    ...refusals,
    ...warnings,
    advice,
    stuck && `${plural(stuck, 'live job')} flagged as stuck.`,
    strays &&
      `${plural(strays.length, 'job')} would not be canceled, and may still run: ${strays.slice(0, 5).join(', ')}`,
    unranked && `${plural(unranked.count, 'succeeded item')} without a value to rank by. ${unranked.example}`,
  ].filter((notice) => typeof notice === 'string');
}
