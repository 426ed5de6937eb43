import type { ComponentChildren, JSX } from 'preact';
import { moneyInWords } from '../../core/batch/prices.ts';
import { type ItemState, ranWith } from '../../core/state/item.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import { partsIn } from '../../core/views/parts.ts';
import { countEnded, Legend, ProgressBar, STATES_IN_BAR } from '../parts.tsx';
import { linkToItem, linkToOnly, linkToStage } from '../place.ts';
import { decimal, decimalAmong, figure, roughly, took } from '../words.ts';

export function Figures({ overview }: { overview: Overview }): JSX.Element {
  const { summary, at, isAbandoned, forecast, budget } = overview;
  const { counts, attempts, nodeHours, concurrency, retriedAt, endedAt } = summary;
  const states = STATES_IN_BAR.filter((state) => counts[state] > 0);
  const [first, again] = endedAt
    ? ['Took', 'Last retry took']
    : isAbandoned
      ? ['Age', 'Age of retry']
      : ['Going for', 'Retry going for'];
  const outlook = [forecast && `heading for about ${roughly(forecast)}`, budget && `budget ${roughly(budget)}`];
  return (
    <section class="card figures" aria-label="Progress">
      <dl>
        <Figure name="Items ended" value={figure(countEnded(counts))}>
          of {figure(counts.total)}
        </Figure>
        <Figure name="Jobs" value={figure(attempts)}>
          up to {figure(concurrency)} at once
        </Figure>
        <Figure name={retriedAt ? again : first} value={took(summary, endedAt ? Date.parse(endedAt) : at)} />
        <Figure name="Node-hours" value={roughly(nodeHours)}>
          <span class={forecast && budget && forecast > budget ? 'bad' : undefined}>
            {outlook.filter(Boolean).join(', ')}
          </span>
        </Figure>
        <Cost overview={overview} />
        <Best overview={overview} />
      </dl>
      <ProgressBar counts={counts} />
      <Legend
        entries={states.map((state) => [
          state,
          <a key={state} href={linkToItemsIn(state, overview)}>
            {figure(counts[state])} {state}
          </a>,
        ])}
      />
    </section>
  );
}

/** With stages, those of the stage that is shown if it has any, and otherwise of the first that has. */
function linkToItemsIn(state: ItemState, { summary, stage }: Overview): string {
  const having = summary.stages?.filter(({ counts }) => counts[state] > 0).map(({ name }) => name) ?? [];
  return having[0] && !having.includes(stage ?? '') ? linkToStage(having[0], { state }) : linkToOnly({ state });
}

interface FigureProps {
  name: string;
  value: string;
  kind?: 'best';
  children?: ComponentChildren;
}

function Figure({ name, value, kind, children }: FigureProps): JSX.Element {
  return (
    <div class={kind}>
      <dt>{name}</dt>
      <dd>
        {value} <small>{children}</small>
      </dd>
    </div>
  );
}

function Cost({ overview: { summary, costBudget } }: { overview: Overview }): JSX.Element | null {
  const { cost, currency, wastedCost, projectedCost, isCostPartial } = summary;
  if (cost === null) return null;
  const remarks = [
    isCostPartial && 'or more',
    projectedCost && `heading for about ${moneyInWords(projectedCost)}`,
    costBudget && `budget ${moneyInWords(costBudget)}`,
    wastedCost && `failures took ${moneyInWords(wastedCost)}`,
  ];
  return (
    <Figure name={`Estimated cost, ${currency}`} value={moneyInWords(cost)}>
      <span class={costBudget && (projectedCost ?? cost) > costBudget ? 'bad' : undefined}>
        {remarks.filter(Boolean).join(', ')}
      </span>
    </Figure>
  );
}

function Best({ overview: { summary, stage, plotted, points } }: { overview: Overview }): JSX.Element | null {
  const { best, metric, leaders = [] } = partsIn(summary, stage)[0] ?? summary;
  const value = best?.group?.mean ?? best?.metric ?? undefined;
  if (!best || !metric || value === undefined) return null;
  const written = decimalAmong(leaders.slice(0, 2).map((each) => each.group?.mean ?? each.metric));
  // Its point has the long values abridged.
  const { values = [] } = points.shown.find(({ item }) => item === best.item) ?? {};
  const params = Object.entries(ranWith(best))
    .filter(([name]) => !metric.mean_over?.includes(name))
    .map(([name, text]) => `${name}=${values[plotted.indexOf(name)] ?? text}`);
  return (
    <Figure
      kind="best"
      name={`Best ${best.group ? 'mean ' : ''}${metric.name}${stage ? ` in ${stage}` : ''}`}
      value={written(value)}
    >
      {typeof best.group?.spread === 'number' && `± ${decimal(best.group.spread, 2)}  `}
      <a href={linkToItem(best.item)}>item {best.item}</a> {best.jobLabel && `${best.jobLabel} `}
      <span class="code">{params.join('  ')}</span>
    </Figure>
  );
}
