import type { JSX } from 'preact';
import type { Overview, Point } from '../../core/views/overview/overview.ts';
import { Card } from '../parts.tsx';
import { linkTo } from '../place.ts';
import { decimal, someOf } from '../words.ts';
import { Frame, percent } from './frame.tsx';
import { fitting, forTexts } from './scale.ts';

export function ScatterPlots({ overview: { summary, plotted, points } }: { overview: Overview }): JSX.Element | null {
  const { id, metric, best } = summary;
  if (!metric || plotted.length === 0) return null;
  const isBest = ({ item }: Point): boolean => item === best?.item;
  // The best is drawn last, on top.
  const drawn = points.shown.toSorted((a, b) => Number(isBest(a)) - Number(isBest(b)));
  const up = fitting(drawn.map((point) => point.metric));
  const better = `${metric.goal === 'minimize' ? 'lower' : 'higher'} is better`;
  const radius = drawn.length > 150 ? 2.5 : 3.5;

  function plot(name: string, at: number): JSX.Element {
    const across = forTexts(drawn.map(({ values }) => values[at] ?? ''));
    return (
      <figure key={name}>
        <Frame label={`${metric?.name} against ${name}`} across={across.ticks(5)} up={up.ticks(5)}>
          {drawn.map((point) => (
            <a key={point.item} href={linkTo({ batch: id, item: point.item })} tabindex={-1}>
              <title>{`Item ${point.item}: ${decimal(point.metric)}\n${name}=${point.values[at]}`}</title>
              <circle
                class={isBest(point) ? 'leader' : undefined}
                cx={percent(across.shareOf(point.values[at] ?? ''))}
                cy={percent(1 - up.shareOf(point.metric))}
                r={isBest(point) ? 6 : radius}
              />
            </a>
          ))}
        </Frame>
        <figcaption>
          {name} {across.isLog && <span class="muted">(log scale)</span>}
        </figcaption>
      </figure>
    );
  }
  const aside = [someOf(drawn.length, points.of, 'item'), up.isLog && 'log scale', better].filter(Boolean).join(' · ');
  return (
    <Card title={`${metric.name} by parameter`} aside={aside}>
      <div class="plots">{plotted.map(plot)}</div>
    </Card>
  );
}
