// Items as rows: of a table for a terminal, of Markdown, and of CSV.

import { headline } from '../../core/attempts/causes/headline.ts';
import { keysIn, own, sum } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { msToWords, SECOND } from '../../core/base/time.ts';
import { moneyInWords } from '../../core/batch/prices.ts';
import { type ItemState, ranWith } from '../../core/state/item.ts';
import { tidyMoney } from '../../core/views/money.ts';
import type { ItemView, Summary } from '../../core/views/types.ts';
import { clean } from '../../support/printable.ts';
import type { Configuration } from '../results/groups.ts';
import { paintState } from './batch.ts';
import { type Column, field, present } from './columns.ts';
import { showValue } from './item.ts';
import { showMean, showNumber } from './leaders.ts';
import { uncolored } from './text.ts';

/** An item, with what `results` works out about its last attempt. */
export interface Result extends ItemView {
  seconds?: number | undefined;
  /** Of all its attempts. */
  cost?: number | null;
  studio?: string | undefined;
}

/** The names that a batch's items have between them. */
export interface Names {
  params: string[];
  also: string[];
  /** Whether the items say which of several jobs they run. */
  hasJobLabels: boolean;
}

/** What an item, a configuration and a comparison all have. */
export interface Row extends Omit<Configuration, 'items' | 'item' | 'state' | 'jobLabel'> {
  stage?: string | undefined;
  item: number | null;
  state: ItemState | null;
  jobLabel?: string | undefined;
}

export function toResult(item: ItemView, now: number): Result {
  const last = item.attempts.at(-1);
  const ms = last && (last.endedAt ? Date.parse(last.endedAt) : now) - Date.parse(last.startedAt ?? last.submittedAt);
  return {
    ...item,
    seconds: ms === undefined ? undefined : Math.max(0, ms) / SECOND,
    cost: item.attempts.some(({ cost }) => cost === null)
      ? null
      : tidyMoney(sum(item.attempts, ({ cost }) => cost ?? 0)),
    studio: last?.studio,
  };
}

export function namesIn(items: Row[], known: Names = { params: [], also: [], hasJobLabels: false }): Names {
  const union = (names: string[], records: object[]): string[] => [...new Set([...names, ...keysIn(records)])];
  return {
    params: union(
      known.params,
      items.map(({ params }) => params),
    ),
    also: union(
      known.also,
      items.map(({ also }) => also ?? {}),
    ),
    hasJobLabels: known.hasJobLabels || items.some(({ jobLabel }) => jobLabel !== undefined),
  };
}

export function remarkOn({ attempts, state, noMetric }: Result): string | undefined {
  const last = attempts.at(-1);
  if (state === 'stopped') return last ? 'stopped early' : 'never run';
  if (last?.cause) return `${last.cause}: ${headline({ message: '', ...last, cause: last.cause })}`;
  return state === 'succeeded' ? noMetric : (last?.status ?? undefined);
}

export function columnsForPeople({ metric, currency }: Summary, names: Names, withLinks: boolean): Column<Result>[] {
  const param = (name: string) => (result: Result) => {
    const [written, used] = [own(result.params, name), own(ranWith(result), name)];
    return [...new Set([written, used])].flatMap((value) => (value === undefined ? [] : showValue(value))).join('→');
  };
  const time = ({ attempts, seconds }: Result): string =>
    `${seconds === undefined ? '' : msToWords(seconds * SECOND)}${attempts.at(-1)?.reusedFrom ? ' (reused)' : ''}`;
  return present<Result>([
    ['ITEM', ({ item }) => String(item)],
    ['STATE', ({ state }) => paintState(state)],
    Boolean(metric?.mean_over?.length) && ['MEAN', ({ group }) => (group ? showMean(group) : '')],
    metric && [clean(metric.name), (result) => showNumber(result.metric)],
    ...alsoAndJob(names),
    ...names.params.map((name): Column<Result> => [clean(name), param(name), 'long']),
    ['ATTEMPTS', ({ attempts }) => String(attempts.length)],
    ['TIME', time],
    currency !== undefined && [`EST. ${currency}`, ({ cost }) => (typeof cost === 'number' ? moneyInWords(cost) : '')],
    withLinks && ['STUDIO', ({ studio }) => studio ?? ''],
    ['OUTPUT OR CAUSE', (result) => clean(remarkOn(result) ?? Object.values(result.outputs).map(nearby).join(' '))],
  ]);
}

export function groupColumnsForPeople({ metric }: Summary, names: Names): Column<Configuration>[] {
  return present<Configuration>([
    ['ITEM', ({ item }) => String(item)],
    ['STATE', ({ state }) => paintState(state)],
    metric && [clean(metric.name), ({ group }) => (group ? showMean(group) : '')],
    ...alsoAndJob(names),
    ...paramColumns(names),
    ['ITEMS', ({ items }) => String(items.length)],
  ]);
}

export const paramColumns = ({ params }: Names): Column<Row>[] =>
  params.map((name) => [clean(name), (row) => [own(row.params, name) ?? []].flat().map(showValue).join(), 'long']);

export const alsoAndJob = ({ also, hasJobLabels }: Names): (Column<Row> | false)[] => [
  ...also.map((name): Column<Row> => [clean(name), (row) => showNumber(own(row.also, name))]),
  hasJobLabels && ['JOB', ({ jobLabel = '' }) => clean(jobLabel), 'long'],
];

/** A path below the working directory is shorter from there. */
function nearby(place: string): string {
  const here = process.cwd();
  return place.startsWith(here) && /[/\\]/.test(place.charAt(here.length)) ? place.slice(here.length + 1) : place;
}

export const columnsForPrograms = (summary: Summary, names: Names): Column<Result>[] =>
  fields<Result>(summary, names, ranWith, [
    field('attempts', ({ attempts }) => attempts.length),
    field('seconds', ({ seconds }) => seconds),
    field('job', ({ attempts }) => attempts.at(-1)?.job),
    field('reused_from', ({ attempts }) => attempts.at(-1)?.reusedFrom),
    field('outputs', ({ outputs }) => Object.values(outputs).join(' ')),
    field('studio', ({ studio }) => studio),
    field('remark', remarkOn),
    ...(summary.currency ? [field<Result>('estimated_cost', ({ cost }) => cost)] : []),
  ]);

export const groupColumnsForPrograms = (summary: Summary, names: Names): Column<Configuration>[] =>
  fields<Configuration>(summary, names, ({ params }) => params, [field('items', ({ items }) => items.join(' '))]);

export function fields<T extends Row>(
  { metric, stages }: Pick<Summary, 'metric' | 'stages'>,
  names: Names,
  paramsOf: (row: T) => Params,
  rest: Column<T>[],
): Column<T>[] {
  const ofGroup = (['mean', 'spread', 'count', 'of'] as const).map((key) =>
    field<T>(`group_${key}`, ({ group }) => group?.[key]),
  );
  const first = [
    ...(stages ? [field<T>('stage', ({ stage }) => stage)] : []),
    field<T>('item', ({ item }) => item),
    field<T>('state', ({ state }) => state),
  ];
  const last = [...(metric?.mean_over?.length ? ofGroup : []), ...rest];
  // Readers find columns by name, so no two share one.
  const taken = new Set([...first, ...last].map(([heading]) => heading));
  const unique = (scope: string, name: string): string => {
    const heading = taken.has(name) ? `${scope}.${name}` : name;
    taken.add(heading);
    return heading;
  };
  return [
    ...first,
    ...(metric ? [field<T>(unique('metrics', metric.name), (row) => row.metric)] : []),
    ...names.also.map((name) => field<T>(unique('metrics', name), ({ also }) => own(also, name))),
    ...names.params.map((name) => field<T>(unique('params', name), (row) => own(paramsOf(row), name))),
    ...last,
    ...(names.hasJobLabels ? [field<T>(unique('amlherd', 'job_label'), ({ jobLabel }) => jobLabel)] : []),
  ];
}

export const rawCsvLine = (cells: string[]): string =>
  // A line with nothing on it is no row to most readers.
  cells.map((cell) => (/[",;\s]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)).join(',') || '""';

/** A spreadsheet runs a cell that starts as a formula does, quoted or not. An apostrophe keeps it text. */
export function csvLine(cells: string[]): string {
  const isFormula = (cell: string): boolean =>
    /^\s*[-+=@]|^[\t\r]/.test(cell) && !/^[-+](\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(cell);
  return rawCsvLine(cells.map((cell) => (isFormula(cell) ? `'${cell}` : cell)));
}

export const asMarkdown = (text: string): string => uncolored(text).replace(/[\\`*[\]<>|&~$]|\b_|_\b/g, '\\$&');

export const markdownLine = (cells: string[]): string => `| ${cells.map(asMarkdown).join(' | ')} |`;

/** What the table cannot show. A job summary is read alone, and every row may have succeeded in a batch that failed. */
export function markdownVerdict({ state, reason, stages = [], then }: Summary): string[] {
  const notRun = stages.filter(({ state }) => state === 'skipped').map(({ name }) => `The stage ${name}: skipped.`);
  const remarks = [reason, ...notRun, then && `The "then" job: ${then.state}.`].flatMap((text) => text ?? []);
  return remarks.length > 0 ? ['', `Batch: **${state}**. ${asMarkdown(clean(remarks.join(' ')))}`] : [];
}
