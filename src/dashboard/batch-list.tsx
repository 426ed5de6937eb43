import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Summary } from '../core/views/types.ts';
import { Badge, countEnded, Loading, ProgressBar, Trouble } from './parts.tsx';
import { linkTo } from './place.ts';
import { type List, pathOf } from './service.ts';
import { useLive } from './use-live.ts';
import { decimal, figure, lasting, moment } from './words.ts';

const PAGE_LENGTH = 20;

export function BatchList(): JSX.Element {
  const [cursors, setCursors] = useState<string[]>([]);
  const { value: list, trouble } = useLive<List<Summary>>(
    pathOf(['batches'], { limit: PAGE_LENGTH, cursor: cursors.at(-1) }),
  );
  if (!list) return <Loading trouble={trouble} />;
  const next = list.nextLink && new URL(list.nextLink).searchParams.get('cursor');
  return (
    <>
      <h1>Batches</h1>
      <Trouble text={trouble} />
      {list.value.length === 0 ? (
        <NoBatches />
      ) : (
        <ul class="card batches">
          {list.value.map((summary) => (
            <Batch key={summary.id} summary={summary} />
          ))}
        </ul>
      )}
      {(next || cursors.length > 0) && (
        <nav class="pager" aria-label="Pages of batches">
          <button type="button" disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
            Newer
          </button>
          <button type="button" disabled={!next} onClick={() => next && setCursors([...new Set([...cursors, next])])}>
            Older
          </button>
        </nav>
      )}
    </>
  );
}

function Batch({ summary }: { summary: Summary }): JSX.Element {
  const { id, name, state, counts, metric, best, createdAt, endedAt } = summary;
  const bestValue = best?.group?.mean ?? best?.metric ?? undefined;
  return (
    <li>
      <div class="name">
        <a href={linkTo({ batch: id })}>{name}</a>
        <small class="code">{id}</small>
      </div>
      <Badge state={state} />
      <div class="progress">
        <ProgressBar counts={counts} />
        <small>
          {figure(countEnded(counts))} of {figure(counts.total)} ended
          {counts.active > 0 && ` · ${figure(counts.active)} active`}
          {counts.failed > 0 && <span class="bad"> · {figure(counts.failed)} failed</span>}
        </small>
      </div>
      <div>
        {bestValue !== undefined && (
          <>
            {decimal(bestValue)}
            <small>best {metric?.name}</small>
          </>
        )}
      </div>
      <div class="when">
        {moment(createdAt)}
        <small>{endedAt ? `took ${lasting(Date.parse(endedAt) - Date.parse(createdAt))}` : 'unfinished'}</small>
      </div>
    </li>
  );
}

function NoBatches(): JSX.Element {
  return (
    <div class="card empty">
      <h2>No batches yet</h2>
      <p>
        Start one, and it appears here. Add <code>--local</code> to try it without Azure.
      </p>
      <pre>{'amlherd init\namlherd run batch.yml'}</pre>
    </div>
  );
}
