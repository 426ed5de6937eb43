// One item in words: its history as a timeline.

import type { Params } from '../../core/base/params.ts';
import { msToWords, SECOND } from '../../core/base/time.ts';
import { itemInWords, nameOfItem } from '../../core/batch/ids.ts';
import type { AttemptView, ItemView } from '../../core/views/types.ts';
import { clean, cleanLines } from '../../support/printable.ts';
import { paintState } from './batch.ts';
import { indent, paint, paragraphs, table, timeOfDay, wrap } from './text.ts';

/** Where a timeline's text begins, after its indent and its times. */
const GUTTER = 12;

function between(from: string, to: string | number): string {
  const ms = new Date(to).getTime() - Date.parse(from);
  return ms < SECOND ? '<1s' : msToWords(ms);
}

/** A value that is empty or has spaces is quoted, so that its ends can be seen. */
export const showValue = (value: string): string => (/^$|\s/.test(value) ? `"${clean(value)}"` : clean(value));

export function showParams(params: Params): string {
  return Object.entries(params)
    .map(([name, value]) => `${clean(name)}=${showValue(value)}`)
    .join(' ');
}

/** What sets an item apart: its job, if the batch has several, and its parameters. */
export const showChoice = (jobLabel: string | undefined, params: Params): string =>
  [jobLabel && clean(jobLabel), showParams(params)].filter(Boolean).join('  ');

export function timelineLines(view: ItemView, now: number, width: number): string[] {
  const { state, params, attempts, outputs, readyAt, metric, noMetric } = view;
  const isWaiting = readyAt && Date.parse(readyAt) > now;
  const wait = isWaiting ? `The next attempt starts at ${timeOfDay(readyAt)}.` : 'It starts when the batch has a slot.';
  const places = Object.entries(outputs).map(([name, place]) => [clean(name), clean(place)]);
  return paragraphs(
    [
      `${paint('bold', itemInWords(nameOfItem(view)))} ${paintState(state)}  ${showChoice(view.jobLabel, params)}`.trimEnd(),
    ],
    ...attempts.map((attempt, at) => [
      attemptTitle(attempt, at + 1),
      ...indent(attempt.studio ? [paint('dim', attempt.studio)] : []),
      ...indent(events(attempt, attempts[at - 1], now, width)),
    ]),
    state === 'waiting' ? [wait] : [],
    [...(metric === null ? [] : [`${paint('bold', 'Metric')}  ${metric}`]), ...(noMetric ? [clean(noMetric)] : [])],
    places.length > 0 ? [paint('bold', 'Outputs'), ...indent(table(places))] : [],
  );
}

function attemptTitle({ job, submittedAt }: AttemptView, number: number): string {
  const day = new Date(submittedAt).toDateString();
  return `${paint('bold', `Attempt ${number}`)}  ${clean(job ?? 'no job')}  ${paint('dim', day)}`;
}

function events(attempt: AttemptView, previous: AttemptView | undefined, now: number, width: number): string[] {
  const { status, submittedAt, startedAt, endedAt, overrides, revision, reusedFrom, stuck, log, decision } = attempt;
  const { params, ...settings } = overrides ?? {};
  const changes = [
    previous && previous.revision !== revision && 'corrected code or settings',
    attempt.params && showParams(attempt.params),
    attempt.workspace && `workspace=${attempt.workspace}`,
    attempt.compute && !overrides?.compute && `compute=${attempt.compute}`,
    overrides && showParams({ ...settings, ...params }),
  ].filter(Boolean);
  const event = (time: string | undefined, text: string): string =>
    `${time ? paint('dim', timeOfDay(time)) : ' '.repeat(8)}  ${text}`;
  const detail = (text = '', mark = ''): string[] => {
    const lines = cleanLines(text).split('\n').filter(Boolean);
    return lines.flatMap((line) => wrap(line, width - GUTTER - 2)).map((line) => event(undefined, mark + line));
  };
  const present = `${clean(status ?? 'no answer from Azure')}, ${between(startedAt ?? submittedAt, now)} so far`;
  return [
    event(
      submittedAt,
      `submitted${reusedFrom ? ` by ${reusedFrom}` : ''}${changes.length > 0 ? `, with ${changes.join(', ')}` : ''}`,
    ),
    ...(startedAt ? [event(startedAt, `started after ${between(submittedAt, startedAt)}`)] : []),
    event(endedAt, endedAt ? ending(attempt, endedAt) : paint('cyan', present)),
    ...detail(attempt.message ?? (stuck && `Flagged as stuck: ${stuck}`)),
    ...detail(log, paint('dim', '│ ')),
    ...detail(decision && `→ ${decision}`),
  ];
}

function ending({ status, cause, exitCode, startedAt, submittedAt }: AttemptView, endedAt: string): string {
  const what = `${status ? clean(status).toLowerCase() : 'refused'} after ${between(startedAt ?? submittedAt, endedAt)}`;
  if (!cause) return paint('green', what);
  return `${paint('red', `${what}: ${cause}`)}${exitCode === undefined ? '' : `, exit status ${exitCode}`}`;
}
