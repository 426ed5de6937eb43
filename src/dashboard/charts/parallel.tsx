import type { JSX } from 'preact';
import type { Overview } from '../../core/views/overview/overview.ts';
import { Card } from '../parts.tsx';
import { someOf } from '../words.ts';
import { Line, Lines, percent } from './frame.tsx';
import { fitting, forTexts, type Tick } from './scale.ts';
import { pointInWords } from './scatter.tsx';

const MOST_LINES = 150;
const AXIS_REM = 5.5;
const LABEL_LENGTH = 11;

/** A line for each result, through its value of every parameter. The better it is, the bolder its line. */
export function ParallelCoordinates({ overview }: { overview: Overview }): JSX.Element | null {
  const { summary, plotted, points } = overview;
  const { metric, best } = summary;
  if (!metric || plotted.length < 2) return null;
  const sign = metric.goal === 'minimize' ? -1 : 1;
  const worstFirst = points.shown
    .toSorted((a, b) => Number(a.item === best?.item) - Number(b.item === best?.item) || sign * (a.metric - b.metric))
    .filter((_, at, { length }) => (length - 1 - at) % Math.ceil(length / MOST_LINES) === 0);
  const scales = plotted.map((_, at) => forTexts(worstFirst.map(({ values }) => values[at] ?? '')));
  const results = fitting(worstFirst.map((point) => point.metric));
  const axes: [string, Tick[]][] = [
    ...scales.map((scale, at): [string, Tick[]] => [plotted[at] ?? '', scale.ticks(6, LABEL_LENGTH)]),
    [metric.name, results.ticks(6)],
  ];
  const placeOf = (axis: number): number => (axis + 0.6) / axes.length;

  const count = someOf(worstFirst.length, points.of, metric.mean_over ? 'configuration' : 'item');
  const logged = [...plotted.filter((_, at) => scales[at]?.isLog), ...(results.isLog ? [metric.name] : [])];
  const aside = [count, logged.length > 0 && `log scale for ${logged.join(', ')}`, 'bolder is better'];
  return (
    <Card title="Parallel coordinates" aside={aside.filter(Boolean).join(' · ')}>
      <div class="scroll">
        <div class="frame parallel" style={{ minWidth: `${axes.length * AXIS_REM}rem` }}>
          <svg role="img" aria-label={`Each parameter and ${metric.name}, joined by a line for each result`}>
            <Lines>
              {worstFirst.map((point, at) => (
                <Line
                  key={point.item}
                  item={point.item}
                  title={pointInWords(point)}
                  isLeader={point.item === best?.item}
                  opacity={0.15 + 0.65 * ((at + 1) / worstFirst.length) ** 3}
                  through={[
                    ...scales.map((scale, axis) => scale.shareOf(point.values[axis] ?? '')),
                    results.shareOf(point.metric),
                  ].map((share, axis) => [placeOf(axis), share])}
                />
              ))}
            </Lines>
            {axes.map(([name, ticks], axis) => (
              <g key={axis} class="axis">
                <line x1={percent(placeOf(axis))} x2={percent(placeOf(axis))} y2="100%" />
                <text class="name" x={percent(placeOf(axis))} y="100%" dy="1.5em" text-anchor="middle">
                  {name.length > LABEL_LENGTH ? `…${name.slice(1 - LABEL_LENGTH)}` : name}
                </text>
                {ticks.map(({ share, label }) => (
                  <text
                    key={share}
                    x={percent(placeOf(axis))}
                    dx="-5"
                    y={percent(1 - share)}
                    dy="0.35em"
                    text-anchor="end"
                  >
                    {label}
                  </text>
                ))}
              </g>
            ))}
          </svg>
        </div>
      </div>
    </Card>
  );
}
