import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ITEM_STATES } from '../core/state/item.ts';
import type { Column, Leaderboard, LeaderboardQuery, Row } from '../core/views/overview/leaderboard.ts';
import type { Summary } from '../core/views/types.ts';
import { Badge, Card, Loading, Trouble } from './parts.tsx';
import { linkTo } from './place.ts';
import { pathOf } from './service.ts';
import { useLive } from './use-live.ts';
import { decimal, figure, lasting, valueLine } from './words.ts';

const PAGE_LENGTH = 20;

interface Shown {
  column: Column;
  heading: string;
  cell(row: Row): ComponentChildren;
}

export function LeaderboardCard({ summary }: { summary: Summary }): JSX.Element {
  const [query, setQuery] = useState<LeaderboardQuery>({ sort: summary.metric ? 'rank' : 'item' });
  const path = pathOf(['batches', summary.id, 'leaderboard'], { ...query, limit: PAGE_LENGTH });
  const { value: board, trouble } = useLive<Leaderboard>(path, summary.endedAt !== undefined);
  const { sort, descending, state, offset = 0 } = query;
  const columns = columnsOf(summary, board?.rows ?? []);

  const filter = (
    <select
      aria-label="State of the items shown"
      onChange={({ currentTarget }) =>
        setQuery({ ...query, offset: 0, state: ITEM_STATES.find((each) => each === currentTarget.value) })
      }
    >
      <option value="">all items</option>
      {ITEM_STATES.filter((each) => summary.counts[each] > 0 || each === state).map((each) => (
        <option key={each} value={each}>
          {each} ({figure(summary.counts[each])})
        </option>
      ))}
    </select>
  );
  return (
    <Card title={summary.metric ? 'Leaderboard' : 'Items'} aside={filter}>
      {board ? <Trouble text={trouble} /> : <Loading trouble={trouble} />}
      <div class="scroll" hidden={!board}>
        <table>
          <thead>
            <tr>
              {columns.map(({ column, heading }) => (
                <th key={column} aria-sort={column !== sort ? undefined : descending ? 'descending' : 'ascending'}>
                  <button
                    type="button"
                    onClick={() => setQuery({ state, sort: column, descending: column === sort && !descending })}
                  >
                    {heading}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {board?.rows.map((row) => (
              <tr key={row.item} class={row.item === summary.best?.item ? 'leader' : undefined}>
                {columns.map(({ column, cell }) => (
                  <td key={column}>{cell(row)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {board && <Pager count={board.count} offset={offset} goTo={(to) => setQuery({ ...query, offset: to })} />}
    </Card>
  );
}

function columnsOf({ id, metric }: Summary, rows: Row[]): Shown[] {
  const names = [...new Set(rows.flatMap(({ params }) => Object.keys(params)))];
  const paramColumn = (name: string): Shown => ({
    column: `params.${name}`,
    heading: name,
    cell: ({ params, written }) => (
      <span class="code" title={valueLine(name, written, params)}>
        {valueLine(name, written, params)}
      </span>
    ),
  });
  const columns: (Shown | undefined)[] = [
    metric && { column: 'rank', heading: 'Rank', cell: ({ rank }) => rank && figure(rank) },
    {
      column: 'item',
      heading: 'Item',
      cell: ({ item }) => (
        <a href={linkTo({ batch: id, item })} aria-label={`Item ${item}`}>
          {item}
        </a>
      ),
    },
    metric && { column: 'metric', heading: metric.name, cell: metricCell },
    rows[0]?.jobLabel ? { column: 'jobLabel', heading: 'Job', cell: ({ jobLabel }) => jobLabel } : undefined,
    ...names.map(paramColumn),
    { column: 'state', heading: 'State', cell: ({ state }) => <Badge state={state} /> },
    { column: 'attempts', heading: 'Attempts', cell: ({ attempts }) => attempts },
    { column: 'time', heading: 'Ran for', cell: ({ time }) => time !== undefined && lasting(time) },
  ];
  return columns.filter((column) => column !== undefined);
}

function metricCell({ metric, group }: Row): JSX.Element {
  return (
    <>
      <b>{metric !== undefined && decimal(metric)}</b>
      {typeof group?.mean === 'number' && (
        <span class="muted">
          {` mean ${decimal(group.mean)}`}
          {group.spread !== null && ` ± ${decimal(group.spread, 2)}`}
          {group.count < group.of && ` (${group.count} of ${group.of})`}
        </span>
      )}
    </>
  );
}

function Pager({
  count,
  offset,
  goTo,
}: {
  count: number;
  offset: number;
  goTo(offset: number): void;
}): JSX.Element | null {
  if (count === 0) return <p class="empty">No item is in that state.</p>;
  if (count <= PAGE_LENGTH && offset === 0) return null;
  const last = Math.floor((count - 1) / PAGE_LENGTH) * PAGE_LENGTH;
  const turns = { First: 0, Previous: offset - PAGE_LENGTH, Next: offset + PAGE_LENGTH, Last: last };
  return (
    <nav class="pager" aria-label="Pages of items">
      <span class="muted">
        {figure(Math.min(count, offset + 1))}–{figure(Math.min(count, offset + PAGE_LENGTH))} of {figure(count)}
      </span>
      {Object.entries(turns).map(([label, wanted]) => {
        const to = Math.max(0, Math.min(last, wanted));
        return (
          <button key={label} type="button" aria-disabled={to === offset} onClick={() => goTo(to)}>
            {label}
          </button>
        );
      })}
    </nav>
  );
}
