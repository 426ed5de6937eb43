import type { JSX } from 'preact';
import type { Overview } from '../../core/views/overview/overview.ts';
import { Card, Legend } from '../parts.tsx';
import { decimal, someOf } from '../words.ts';
import { Frame, Line, Lines } from './frame.tsx';
import { fitting } from './scale.ts';

export function Curves({ overview: { summary, curves } }: { overview: Overview }): JSX.Element | null {
  const { metric, best } = summary;
  if (!metric || !curves?.shown.length) return null;
  const drawn = curves.shown.toSorted((a, b) => Number(a.item === best?.item) - Number(b.item === best?.item));
  const points = drawn.flatMap((curve) => curve.points);
  const [across, up] = [fitting(points.map(([step]) => step)), fitting(points.map(([, value]) => value))];
  const measure = curves.isBestSoFar ? `best ${metric.name} so far` : metric.name;
  const aside = [
    someOf(drawn.length, curves.of, 'trial'),
    `${measure} against ${curves.across}`,
    up.isLog && 'log scale',
  ];
  const states = [...new Set(drawn.map(({ state }) => state))].sort();
  return (
    <Card title="Learning curves" aside={aside.filter(Boolean).join(' · ')}>
      <Frame label={`${measure} against ${curves.across}`} across={across} up={up.ticks(5)}>
        <Lines>
          {drawn.map(({ item, state, points }) => (
            <Line
              key={item}
              item={item}
              title={`Item ${item}, ${state}: ${decimal(points.at(-1)?.[1] ?? 0)}`}
              tone={state}
              isLeader={item === best?.item}
              opacity={0.6}
              through={points.map(([step, value]) => [across.shareOf(step), up.shareOf(value)])}
            />
          ))}
        </Lines>
      </Frame>
      <Legend entries={states.map((state) => [state, state])} />
    </Card>
  );
}
