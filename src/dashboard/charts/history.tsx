import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { type Moment, PHASES, type Phase } from '../../core/views/overview/history.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import { Card, Legend } from '../parts.tsx';
import { figure, lasting } from '../words.ts';
import { Frame, percent } from './frame.tsx';
import { counting } from './scale.ts';
import { Breaks, breaksInWords, sinceStart, timeScale } from './time.tsx';

/** Waiting items are the space above the others, and the axis ends where they begin, so a huge batch's start shows. */
const STACKED = PHASES.filter((phase) => phase !== 'waiting');

export function HistoryChart({ overview }: { overview: Overview }): JSX.Element {
  const { history, summary } = overview;
  const [pointed, setPointed] = useState<number>();
  const time = timeScale(sinceStart(overview));
  const places = history.map(({ at }) => time.shareOf(sinceStart(overview, at)));
  const shown = history.findLast((_, step) => (places[step] ?? 0) <= (pointed ?? 1)) as Moment;
  const { total } = summary.counts;
  const most = Math.max(...history.map(({ waiting }) => total - waiting));
  const up = counting(most > total / 4 ? total : most * 1.25);
  const entries = PHASES.filter((phase) => history.some((moment) => moment[phase] > 0)).map(
    (phase): [Phase, string] => [phase, `${figure(shown[phase])} ${phase}`],
  );
  const edge = (layers: number): string[] =>
    history.flatMap((moment, step) => {
      const count = STACKED.slice(0, layers).reduce((sum, phase) => sum + moment[phase], 0);
      return [places[step] ?? 0, places[step + 1] ?? 1].map(
        (x) => `${x.toFixed(4)},${(1 - up.shareOf(count)).toFixed(4)}`,
      );
    });

  return (
    <Card title="Counts over time" aside={`after ${lasting(sinceStart(overview, shown.at))}`}>
      <Frame label="Items in each state, over time" across={time} up={up.ticks(5)} onPoint={setPointed}>
        <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
          {STACKED.map((phase, at) => (
            <polygon key={phase} data-tone={phase} points={[...edge(at + 1), ...edge(at).reverse()].join(' ')} />
          ))}
        </svg>
        <Breaks overview={overview} time={time} />
        {pointed !== undefined && <line class="cursor" x1={percent(pointed)} x2={percent(pointed)} y2="100%" />}
      </Frame>
      <Legend entries={[...entries, ...breaksInWords(overview)]} />
    </Card>
  );
}
