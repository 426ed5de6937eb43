import type { ComponentChildren, JSX } from 'preact';
import { own } from '../../core/base/objects.ts';
import { abridger } from '../../core/views/overview/abridge.ts';
import type { Column, Leaderboard, Row } from '../../core/views/overview/leaderboard.ts';
import type { Summary } from '../../core/views/types.ts';
import { Badge } from '../parts.tsx';
import { linkToItem } from '../place.ts';
import { decimal, decimalAmong, figure, lasting, valueLine } from '../words.ts';
import { linkAdding } from './filters.tsx';

const VALUE_LENGTH = 36;

interface Shown {
  /** What to sort by, if the column can be sorted. */
  column?: Column;
  heading: string;
  cell(row: Row): ComponentChildren;
}

export function columnsOf({ metric }: Summary, { rows, params, also }: Leaderboard): Shown[] {
  const areConfigurations = rows.some(({ folds }) => folds);
  const shownParams = params.filter((name) => !areConfigurations || !metric?.mean_over?.includes(name));
  const itemLink = ({ item }: Row): JSX.Element => (
    <a href={linkToItem(item)} aria-label={`Item ${item}`}>
      {item}
    </a>
  );
  const mean = areConfigurations ? 'mean ' : '';
  const columns: (Shown | false | undefined)[] = [
    // A fold has no place of its own.
    metric &&
      (areConfigurations || !metric.mean_over) && {
        column: 'rank',
        heading: 'Rank',
        cell: ({ rank }) => rank && figure(rank),
      },
    areConfigurations
      ? { column: 'item', heading: 'Folds', cell: foldLinks }
      : { column: 'item', heading: 'Item', cell: itemLink },
    metric && { column: 'metric', heading: mean + metric.name, cell: metricCell(metric.name, rows) },
    ...also.map((name) => alsoColumn(name, mean + name, rows)),
    rows.some(({ jobLabel }) => jobLabel) && {
      column: 'jobLabel',
      heading: 'Job',
      cell: ({ jobLabel = '' }) => <Value name="job" text={jobLabel} shown={jobLabel} />,
    },
    ...shownParams.map((name) => paramColumn(name, rows)),
    !areConfigurations && { column: 'state', heading: 'State', cell: ({ state }) => <Badge state={state} /> },
    { column: 'attempts', heading: 'Attempts', cell: ({ attempts }) => attempts },
    { column: 'time', heading: 'Ran for', cell: ({ time }) => time !== undefined && lasting(time) },
    rows.some(({ note }) => note) && { heading: 'Note', cell: ({ note }) => <Reason text={note} /> },
  ];
  return columns.flatMap((column) => column || []);
}

function foldLinks({ folds = [], group }: Row): JSX.Element {
  return (
    <span class="folds">
      {folds.map(({ item, state, metric }) => (
        <a
          key={item}
          class="badge"
          data-tone={state}
          href={linkToItem(item)}
          aria-label={`Item ${item}`}
          title={metric === undefined ? state : `${state}: ${decimal(metric)}`}
        >
          {item}
        </a>
      ))}
      {group && group.of > folds.length && <span class="muted">of {figure(group.of)}</span>}
    </span>
  );
}

function metricCell(name: string, rows: Row[]): Shown['cell'] {
  const [written, writtenMean] = [
    decimalAmong(rows.map(({ metric }) => metric)),
    decimalAmong(rows.map(({ group }) => group?.mean)),
  ];
  return ({ metric, missing, group, folds }) => (
    <>
      {metric === undefined ? <Reason text={own(missing, name)} /> : <b>{written(metric)}</b>}
      {typeof group?.mean === 'number' && (
        <span class="muted">
          {!folds && ` mean ${writtenMean(group.mean)}`}
          {group.spread !== null && ` ± ${decimal(group.spread, 2)}`}
          {group.count < group.of && ` (${group.count} of ${group.of})`}
        </span>
      )}
    </>
  );
}

function alsoColumn(name: string, heading: string, rows: Row[]): Shown {
  const written = decimalAmong(rows.map(({ also }) => own(also, name)));
  const cell = ({ also, missing }: Row): ComponentChildren => {
    const value = own(also, name);
    return value !== undefined ? written(value) : <Reason text={own(missing, name)} />;
  };
  return { column: `also.${name}`, heading, cell };
}

function paramColumn(name: string, rows: Row[]): Shown {
  const lineOf = ({ written, params }: Row): string => valueLine(name, written, params);
  const abridge = abridger(rows.map(lineOf), VALUE_LENGTH);
  const cell = (row: Row): JSX.Element => (
    <Value name={name} text={own(row.params, name) ?? ''} shown={abridge(lineOf(row))} />
  );
  return { column: `params.${name}`, heading: name, cell };
}

/** A click keeps the rows that have the same value. A keyboard has the filter for that, and is spared the stops. */
function Value({ name, text, shown }: { name: string; text: string; shown: string }): JSX.Element {
  const canAsk = /^\S(.{0,300}\S)?$/.test(text) && !/[!=<>]/.test(name);
  return (
    <a
      class="code value"
      title={text}
      href={canAsk ? linkAdding(`${name}=${text}`) : undefined}
      tabindex={canAsk ? -1 : undefined}
    >
      {shown}
    </a>
  );
}

function Reason({ text }: { text: string | undefined }): JSX.Element {
  return (
    <span class="muted reason" title={text}>
      {text}
    </span>
  );
}
