import type { JSX } from 'preact';
import type { Overview } from '../../core/views/overview/overview.ts';
import type { Point } from '../../core/views/overview/plots.ts';
import { Card } from '../parts.tsx';
import { linkToItem } from '../place.ts';
import { decimal, someOf } from '../words.ts';
import { Frame, percent } from './frame.tsx';
import { fitting, forTexts } from './scale.ts';

export const pointInWords = ({ item, metric, spread }: Point): string =>
  spread === undefined
    ? `Item ${item}: ${decimal(metric)}`
    : `Item ${item} and its other folds: ${decimal(metric)} ± ${decimal(spread, 2)}`;

export function ScatterPlots({ overview: { summary, plotted, points } }: { overview: Overview }): JSX.Element | null {
  const { metric, best } = summary;
  if (!metric || plotted.length === 0) return null;
  const isBest = ({ item }: Point): boolean => item === best?.item;
  // The best is drawn last, on top.
  const drawn = points.shown.toSorted((a, b) => Number(isBest(a)) - Number(isBest(b)));
  const up = fitting(drawn.flatMap(({ metric, spread = 0 }) => [metric - spread, metric + spread]));
  const heightOf = (value: number): string => percent(1 - up.shareOf(value));
  const better = `${metric.goal === 'minimize' ? 'lower' : 'higher'} is better`;
  const radius = drawn.length > 150 ? 2.5 : 3.5;
  const measure = metric.mean_over ? `mean ${metric.name}` : metric.name;

  function plot(name: string, at: number): JSX.Element {
    const across = forTexts(drawn.map(({ values }) => values[at] ?? ''));
    const dot = (point: Point): JSX.Element => {
      const { item, metric: value, spread, values } = point;
      const x = percent(across.shareOf(values[at] ?? ''));
      return (
        <a key={item} href={linkToItem(item)} tabindex={-1} class={isBest(point) ? 'leader' : undefined}>
          <title>{`${pointInWords(point)}\n${name}=${values[at]}`}</title>
          {spread !== undefined && <line x1={x} x2={x} y1={heightOf(value - spread)} y2={heightOf(value + spread)} />}
          <circle cx={x} cy={heightOf(value)} r={isBest(point) ? 6 : radius} />
        </a>
      );
    };
    return (
      <figure key={name}>
        <Frame label={`${measure} against ${name}`} across={across} up={up.ticks(5)}>
          {drawn.map(dot)}
        </Frame>
        <figcaption>
          {name} {across.isLog && <span class="muted">(log scale)</span>}
        </figcaption>
      </figure>
    );
  }
  const count = someOf(drawn.length, points.of, metric.mean_over ? 'configuration' : 'item');
  const aside = [count, metric.mean_over && '± one standard deviation', up.isLog && 'log scale', better];
  return (
    <Card title={`${measure} by parameter`} aside={aside.filter(Boolean).join(' · ')}>
      <div class="plots">{plotted.map(plot)}</div>
    </Card>
  );
}
