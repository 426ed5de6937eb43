import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Leaderboard } from '../../core/views/overview/leaderboard.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import { Card, Loading, Trouble } from '../parts.tsx';
import { go, place, wholeNumber } from '../place.ts';
import { pathOf } from '../service.ts';
import { useLive } from '../use-live.ts';
import { figure } from '../words.ts';
import { columnsOf } from './columns.tsx';
import { Filters } from './filters.tsx';

const PAGE_LENGTH = 20;

export function LeaderboardCard({ overview }: { overview: Overview }): JSX.Element {
  const { id, metric, best, endedAt } = overview.summary;
  const asked = place.use();
  const { where, failure, state, descending, sort = metric ? 'rank' : 'item' } = asked;
  const offset = wholeNumber(asked.offset) ?? 0;
  // Whoever asks for a state or a failure is after the very items.
  const by = metric?.mean_over && (asked.by ?? (state || failure ? 'item' : 'configuration'));
  const query = { stage: overview.stage, by, where, failure, state, sort, descending, offset, limit: PAGE_LENGTH };
  const path = pathOf(['batches', id, 'leaderboard'], query);
  const { value: board, trouble, isOutdated } = useLive<Leaderboard>(path, endedAt !== undefined);
  const columns = board ? columnsOf(overview.summary, board) : [];

  // A filter can be set from far up the page, or come with the address.
  const top = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const { top: y = 0 } = top.current?.getBoundingClientRect() ?? {};
    if ((where || failure || state) && (y < 0 || y > innerHeight / 2)) top.current?.scrollIntoView();
  }, [where, failure, state, !board || isOutdated]);

  return (
    <div ref={top}>
      <Card title={metric ? 'Leaderboard' : 'Items'}>
        <Filters overview={overview} by={by} params={board?.params ?? []} />
        {board ? <Trouble text={trouble} /> : <Loading trouble={trouble} />}
        <div class="scroll" hidden={!board?.rows.length} aria-busy={isOutdated}>
          <table>
            <thead>
              <tr>
                {columns.map(({ column, heading }) => (
                  <th
                    key={column ?? heading}
                    aria-sort={column !== sort ? undefined : descending ? 'descending' : 'ascending'}
                  >
                    {column ? (
                      <button
                        type="button"
                        onClick={() =>
                          go({ sort: column, descending: column === sort && !descending ? 'true' : '', offset: '' })
                        }
                      >
                        {heading}
                      </button>
                    ) : (
                      heading
                    )}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {board?.rows.map((row) => (
                <tr key={row.item} class={row.item === best?.item ? 'leader' : undefined}>
                  {columns.map(({ column, heading, cell }) => (
                    <td key={column ?? heading}>{cell(row)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
        {board && <Pager count={board.count} offset={offset} />}
      </Card>
    </div>
  );
}

function Pager({ count, offset }: { count: number; offset: number }): JSX.Element {
  if (count === 0) return <p class="empty">No item fits.</p>;
  const last = Math.floor((count - 1) / PAGE_LENGTH) * PAGE_LENGTH;
  const turns = { First: 0, Previous: offset - PAGE_LENGTH, Next: offset + PAGE_LENGTH, Last: last };
  const stretch = offset < count ? `${figure(offset + 1)}–${figure(Math.min(count, offset + PAGE_LENGTH))}` : 'None';
  return (
    <nav class="pager" aria-label="Pages of items">
      <span class="muted">
        {stretch} of {figure(count)}
      </span>
      {(last > 0 || offset > 0) &&
        Object.entries(turns).map(([label, wanted]) => {
          const to = Math.max(0, Math.min(last, wanted));
          return (
            <button
              key={label}
              type="button"
              aria-disabled={to === offset}
              onClick={() => go({ offset: to ? String(to) : '' })}
            >
              {label}
            </button>
          );
        })}
    </nav>
  );
}
