import type { JSX } from 'preact';
import type { Summary } from '../../core/views/types.ts';
import { Badge, countEnded, ProgressBar } from '../parts.tsx';
import { linkTo } from '../place.ts';
import { decimal, figure, moment, plural, stateOf, took } from '../words.ts';

interface BatchListProps {
  label: string;
  batches: Summary[];
  abandoned?: string[] | undefined;
  isOutdated?: boolean | undefined;
}

export function BatchList({ label, batches, abandoned = [], isOutdated }: BatchListProps): JSX.Element | null {
  return batches.length === 0 ? null : (
    <ul class="card batches" aria-label={label} aria-busy={isOutdated}>
      {batches.map((summary) => (
        <Batch key={summary.id} summary={summary} isAbandoned={abandoned.includes(summary.id)} />
      ))}
    </ul>
  );
}

function Batch({ summary, isAbandoned }: { summary: Summary; isAbandoned: boolean }): JSX.Element {
  const { id, name, owner, counts, stages, createdAt, retriedAt, endedAt } = summary;
  const { metric, best } = stages?.findLast((stage) => stage.best) ?? summary;
  const begun = stages?.filter(({ startedAt }) => startedAt);
  const bestValue = best?.group?.mean ?? best?.metric ?? undefined;
  const others = (['active', 'failed', 'canceled', 'stopped'] as const).filter((state) => counts[state] > 0);
  return (
    <li>
      <div class="name">
        <a href={linkTo({ batch: id })}>{name}</a>
        <small>
          {owner} · <span class="code">{id}</span>
        </small>
      </div>
      <Badge state={stateOf(summary, isAbandoned)} />
      <div class="progress">
        <ProgressBar counts={counts} />
        <small class="counts">
          {stages && `${begun?.length} of ${plural(stages.length, 'stage')} begun · `}
          {figure(countEnded(counts))} of {figure(counts.total)} ended
          {others.map((state) => (
            <span key={state} class={state === 'failed' ? 'bad' : undefined}>
              {` · ${figure(counts[state])} ${state === 'active' && isAbandoned ? 'left unfinished' : state}`}
            </span>
          ))}
        </small>
      </div>
      <div class="result">
        {bestValue !== undefined && (
          <>
            {decimal(bestValue)}
            <small>best {metric?.name}</small>
          </>
        )}
      </div>
      <div class="when">
        {moment(createdAt)}
        <small>
          {endedAt ? `${retriedAt ? 'last retry took' : 'took'} ${took(summary, Date.parse(endedAt))}` : 'unfinished'}
        </small>
      </div>
    </li>
  );
}
