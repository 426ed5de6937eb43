import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { SECOND } from '../../core/base/time.ts';
import type { Lane, Overview } from '../../core/views/overview/overview.ts';
import { OUTCOMES, type Span } from '../../core/views/overview/spans.ts';
import { Card, Legend } from '../parts.tsx';
import { linkToItem } from '../place.ts';
import { lasting, someOf } from '../words.ts';
import { Frame, percent } from './frame.tsx';
import { elapsed } from './scale.ts';

const FEWEST_LANES = 8;
const LABELS = 6;
/** Where every lane is a smaller share of the batch's time than this, they would be specks. */
const LEAST_SHARE = 0.05;

const startOf = ({ spans }: Lane): number => spans[0]?.submittedAt ?? 0;
const lengthOf = (lane: Lane): number => (lane.spans.at(-1)?.endedAt ?? 0) - startOf(lane);

export function Timeline({ overview: { timeline, history } }: { overview: Overview }): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  const lanes = timeline.shown;
  const [from = 0, to = 0] = [history[0]?.at, history.at(-1)?.at];
  const longest = Math.max(SECOND, ...lanes.map(lengthOf));
  const origin = chosen ?? (lanes.length > 0 && longest < (to - from) * LEAST_SHARE ? 'item' : 'batch');
  const time = elapsed(origin === 'item' ? longest : to - from);
  const height = 1 / Math.max(FEWEST_LANES, lanes.length);
  const up = lanes
    .map(({ item }, row) => ({ share: 1 - (row + 0.5) * height, label: String(item) }))
    .filter((_, row) => row % Math.ceil(lanes.length / LABELS) === 0);
  const outcomes = OUTCOMES.filter((each) => lanes.some(({ spans }) => spans.some(({ outcome }) => outcome === each)));

  function draw(lane: Lane, row: number): JSX.Element {
    const { item, spans } = lane;
    const bar = (tone: string, ...times: number[]): JSX.Element => {
      const [left = 0, right = 0] = times.map((at) =>
        Math.max(0, time.shareOf(at - (origin === 'item' ? startOf(lane) : from))),
      );
      const size = { width: percent(Math.max(right - left, 0.003)), height: percent(0.76 * height) };
      return <rect data-tone={tone} x={percent(left)} y={percent((row + 0.12) * height)} {...size} />;
    };
    // The lanes take no focus, since the table below reaches every item by keyboard.
    return (
      <a key={item} href={linkToItem(item)} tabindex={-1}>
        <title>{[`Item ${item}`, ...spans.map(describe)].join('\n')}</title>
        <rect class="lane" y={percent(row * height)} width="100%" height={percent(height)} />
        {spans.map(({ submittedAt, startedAt }) => bar('queued', submittedAt, startedAt))}
        {spans
          .filter(({ startedAt, endedAt, outcome }) => endedAt > startedAt || outcome !== 'running')
          .map(({ startedAt, endedAt, outcome }) => bar(outcome, startedAt, endedAt))}
      </a>
    );
  }

  const aside = (
    <>
      {someOf(lanes.length, timeline.of, 'item')}
      <select
        class="chart-choice"
        aria-label="Where time is counted from"
        value={origin}
        onChange={({ currentTarget }) => setChosen(currentTarget.value)}
      >
        <option value="batch">from the start</option>
        <option value="item">from each item's start</option>
      </select>
    </>
  );
  return (
    <Card title="Attempts" aside={aside}>
      <Frame label="When each item's attempts were queued and ran" across={time} up={up}>
        {lanes.map(draw)}
      </Frame>
      <Legend entries={['queued', ...outcomes].map((tone) => [tone, tone])} />
    </Card>
  );
}

function describe({ submittedAt, startedAt, endedAt, outcome }: Span): string {
  const ending = outcome === 'running' ? 'so far' : `and ${outcome}`;
  return `queued ${lasting(startedAt - submittedAt)}, ran ${lasting(endedAt - startedAt)} ${ending}`;
}
