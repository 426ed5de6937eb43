// What people are told of a batch, as plain text. Each chat service puts it in a form of its own.

import type { ProblemReport } from '../base/problem-report.ts';
import { redact } from '../base/redact.ts';
import { msToWords } from '../base/time.ts';
import { nameOfItem } from '../batch/ids.ts';
import { ITEM_STATES } from '../state/item.ts';
import { moneyLine } from './money.ts';
import { partsIn } from './parts.ts';
import { type FailureGroup, isFinished, type Summary } from './types.ts';

export const FAILURES_TOLD = 5;
const MAX_LINE_LENGTH = 500;

/** The data of an event that goes to a channel: a batch's news, or why a schedule or a trigger started none. */
export type Told = (BatchNews | { subject: string; problem: ProblemReport }) & { link?: string | undefined };

interface BatchNews extends Summary {
  /** The largest few groups, once the batch has ended. */
  failures?: FailureGroup[] | undefined;
}

export interface Message {
  title: string;
  isGood: boolean;
  /** They may hold anything that a user or a job wrote, and must be shown as text. */
  lines: string[];
  link?: string | undefined;
}

export function messageOf(told: Told): Message {
  const { title, isGood, lines } = 'problem' in told ? refusalOf(told.subject, told.problem) : newsOf(told);
  return { title, isGood, lines: lines.filter(Boolean).map(fitted), link: told.link };
}

const refusalOf = (subject: string, { place, detail, remedy }: ProblemReport): Message => ({
  title: `${subject} could not start its batch`,
  isGood: false,
  lines: [place ? `${place}: ${detail}` : detail, remedy],
});

function newsOf(news: BatchNews): Message {
  const { id, name, state, counts, reason, waitingOn, failures = [], then, stages = [], strays } = news;
  const states = ITEM_STATES.flatMap((each) => (counts[each] ? `${figure(counts[each])} ${each}` : []));
  const lines = [
    reason ?? '',
    waitingOn ? `Waiting on: ${waitingOn}` : '',
    ...failures.map(
      ({ stage, count, cause, message }) =>
        `${counted(count, 'item')}${stage ? ` of ${stage}` : ''}, ${cause}: ${message}`,
    ),
    then?.state === 'failed' ? `The "then" job, ${then.cause}: ${then.message}` : '',
    strays ? `These jobs would not be canceled, and may still be running: ${strays.join(', ')}` : '',
    `${counted(counts.total, 'item')}${states.length > 0 ? `: ${states.join(', ')}` : ''}`,
    stages.map(({ name, state }) => `${name}: ${state}`).join(', '),
    ...partsIn(news).map(({ best, metric }) =>
      best && metric ? `Best: item ${nameOfItem(best)}, with ${metric.name} ${best.metric}` : '',
    ),
    `Cost: ${costOf(news)}${news.endedAt ? `, in ${msToWords(Date.parse(news.endedAt) - Date.parse(news.createdAt))}` : ' so far'}`,
    `Started by ${news.owner}. To see more: amlherd status ${id}`,
  ];
  return { title: `${name} ${isFinished(state) ? VERBS[state] : 'has stalled'}`, isGood: state === 'succeeded', lines };
}

const VERBS = { succeeded: 'succeeded', failed: 'failed', canceled: 'was canceled' };

const costOf = (summary: Summary): string =>
  [`${figure(summary.nodeHours)} node-hours`, moneyLine(summary)].filter(Boolean).join(', ');

const figure = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: 2 });

const counted = (count: number, noun: string): string => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;

function fitted(text: string): string {
  const characters = [...redact(text).replace(/\s+/g, ' ')];
  return characters.length > MAX_LINE_LENGTH
    ? `${characters.slice(0, MAX_LINE_LENGTH).join('')}...`
    : characters.join('');
}
