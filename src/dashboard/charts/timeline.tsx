import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { SECOND } from '../../core/base/time.ts';
import { PHASES, type Phase } from '../../core/views/overview/history.ts';
import type { Lane, Overview } from '../../core/views/overview/overview.ts';
import type { Span } from '../../core/views/overview/spans.ts';
import { Card, Legend } from '../parts.tsx';
import { linkToItem } from '../place.ts';
import { lasting, someOf } from '../words.ts';
import { Frame, percent } from './frame.tsx';
import { Breaks, breaksInWords, sinceStart, timeScale } from './time.tsx';

const FEWEST_LANES = 8;
const LABELS = 6;
/** Where every lane is a smaller share of the batch's time than this, they would be specks. */
const LEAST_SHARE = 0.05;

type Bar = [phase: Phase, from: number, to: number];

/** Early stopping ends a job by canceling it, which is shown as what it was. */
function barsOf({ state, spans }: Lane): Bar[] {
  return spans.flatMap(({ submittedAt, startedAt, endedAt, outcome }, at): Bar[] => {
    const queued: Bar = ['queued', submittedAt, startedAt];
    if (outcome === 'running' && startedAt === endedAt) return [queued];
    return [queued, [state === 'stopped' && at === spans.length - 1 ? state : outcome, startedAt, endedAt]];
  });
}

export function Timeline({ overview }: { overview: Overview }): JSX.Element {
  const { timeline } = overview;
  const [chosen, setChosen] = useState<string>();
  const lanes = timeline.shown;
  const startOf = ({ spans }: Lane): number => sinceStart(overview, spans[0]?.submittedAt);
  const lengthOf = (lane: Lane): number => sinceStart(overview, lane.spans.at(-1)?.endedAt) - startOf(lane);
  const longest = Math.max(SECOND, ...lanes.map(lengthOf));
  const origin = chosen ?? (lanes.length > 0 && longest < sinceStart(overview) * LEAST_SHARE ? 'item' : 'batch');
  const time = timeScale(origin === 'item' ? longest : sinceStart(overview));
  const height = 1 / Math.max(FEWEST_LANES, lanes.length);
  const up = lanes
    .map(({ item }, row) => ({ share: 1 - (row + 0.5) * height, label: String(item) }))
    .filter((_, row) => row % Math.ceil(lanes.length / LABELS) === 0);
  const drawn = new Set(lanes.flatMap(barsOf).map(([phase]) => phase));
  const entries = PHASES.filter((phase) => drawn.has(phase)).map((phase): [Phase, string] => [phase, phase]);

  function draw(lane: Lane, row: number): JSX.Element {
    const { item, spans } = lane;
    const bar = ([tone, ...times]: Bar): JSX.Element => {
      const [left = 0, right = 0] = times.map((at) =>
        Math.max(0, time.shareOf(sinceStart(overview, at) - (origin === 'item' ? startOf(lane) : 0))),
      );
      const size = { width: percent(Math.max(right - left, 0.003)), height: percent(0.76 * height) };
      return <rect data-tone={tone} x={percent(left)} y={percent((row + 0.12) * height)} {...size} />;
    };
    // The lanes take no focus, since the table below reaches every item by keyboard.
    return (
      <a key={item} href={linkToItem(item)} tabindex={-1}>
        <title>{[`Item ${item}`, ...spans.map(describe)].join('\n')}</title>
        <rect class="lane" y={percent(row * height)} width="100%" height={percent(height)} />
        {barsOf(lane).map(bar)}
      </a>
    );
  }

  const aside = (
    <span class="chart-choice">
      {someOf(lanes.length, timeline.of, 'item')}
      <select
        aria-label="Where time is counted from"
        value={origin}
        onChange={({ currentTarget }) => setChosen(currentTarget.value)}
      >
        <option value="batch">from the start</option>
        <option value="item">from each item's start</option>
      </select>
    </span>
  );
  return (
    <Card title="Attempts" aside={aside}>
      <Frame label="When each item's attempts were queued and ran" across={time} up={up}>
        {lanes.map(draw)}
        {origin === 'batch' && <Breaks overview={overview} time={time} />}
      </Frame>
      <Legend entries={[...entries, ...breaksInWords(overview)]} />
    </Card>
  );
}

function describe({ submittedAt, startedAt, endedAt, outcome }: Span): string {
  const ending = outcome === 'running' ? 'so far' : `and ${outcome}`;
  return `queued ${lasting(startedAt - submittedAt)}, ran ${lasting(endedAt - startedAt)} ${ending}`;
}
