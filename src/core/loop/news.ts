// The first half of a round: what the last wave of tasks found, and how the head takes it in.

import { type Knocks, noteKnocks } from '../admission/silence.ts';
import { durationToMs } from '../base/time.ts';
import { changesOf, noteChange } from '../results/steering.ts';
import type { Head, Setback, TaskName } from '../state/head.ts';
import { countPages } from '../state/page.ts';
import { isShelved } from '../state/shelves.ts';
import type { Tally } from '../state/tally.ts';
import { sumTallies } from '../state/totals.ts';
import { restFromGlances } from './glances.ts';
import { shortestPauseMs } from './polling.ts';
import { markUnreadable, noteUnrecordedCancels, noteUnrecordedSpending, type Spending } from './unreadable-pages.ts';

const SETBACKS_KEPT = 20;

export interface Task {
  name: TaskName;
  /** The id of the stage's run that the task is for. Absent for the batch itself. */
  run?: string | undefined;
  page?: number;
}

/** What a task reports. Counts are not in it: they are read from the ledger. */
export interface Outcome extends Task {
  /** Why it got nowhere, for `status` to show. */
  trouble?: string;
  /** It must not be repeated at once. */
  failed?: true;
  /** It failed on a record that cannot be read, and so would fail again. */
  metDamage?: true;
  /** After a poll: how long Azure's read budget needs to recover. */
  restMs?: number;
  /** The poll found Azure closed to us altogether, so a cancel would not get through either. */
  isCutOff?: true;
  /** What the task learned of whether the batch's workspaces answer. */
  knocks?: Knocks | undefined;
  /** A glance came to nothing, because Run History or Resource Manager did not answer. */
  isBlind?: true;
  /** The jobs that were canceled without their page's record, and have yet to end. */
  leftLive?: string[];
  /** What Azure says that the jobs of an unreadable page have spent. */
  spending?: Spending;
}

export interface News {
  outcomes: Outcome[];
  pages: { number: number; tally: Tally; setbacks: Setback[] }[];
  unreadable: { number: number; problem: string }[];
  /** Pages with a job that an event has named. */
  hinted: number[];
}

export function takeIn(head: Head, { outcomes, pages, unreadable }: News, now: number): void {
  const progress = (): number =>
    sumTallies(head, (tally) => tally.jobs + tally.endedJobs + tally.orders + (tally.pace?.items ?? 0));
  const before = progress();
  for (const target of Object.values(head.tallies).flatMap((tally) => tally.busy ?? [])) head.busyAt[target] = now;
  takeInPages(head, pages);
  // A shelf's sum stands for many pages, and the loop needs nothing from them until an order takes them off it.
  for (const { number, problem } of unreadable)
    if (!isShelved(head, number)) markUnreadable(head, number, problem, now);
  for (const { page = 0, leftLive, spending } of outcomes) {
    if (leftLive) noteUnrecordedCancels(head, page, leftLive, now);
    if (spending && head.tallies[page]?.unreadable) noteUnrecordedSpending(head, page, spending);
  }
  if (head.look.left.length === 0 && outcomes.some((outcome) => movesMeter(head, outcome))) head.meteredAt = now;
  // A batch that is being ended does not wait for a ranking that cannot be made.
  if (head.halt && head.steering && outcomes.some(({ name, metDamage }) => name === 'steer' && metDamage)) {
    head.steering.done.changes = changesOf(head);
  }

  const setbacks = [...head.setbacks, ...pages.flatMap((page) => page.setbacks)];
  const distinct = new Map(setbacks.map((setback) => [`${setback.item}/${setback.attempt}`, setback]));
  head.setbacks = [...distinct.values()].sort((a, b) => a.at - b.at).slice(-SETBACKS_KEPT);

  delete head.troubles.aggregate;
  for (const { name } of outcomes) delete head.troubles[name];
  for (const { name, trouble } of outcomes) if (trouble) head.troubles[name] = trouble;
  for (const { knocks } of outcomes) if (knocks) noteKnocks(head, knocks, now);
  if (outcomes.some(({ isBlind }) => isBlind)) restFromGlances(head, now);
  schedulePoll(head, outcomes, progress() > before, now);
}

/**
 * Jobs count as running until a poll shows otherwise, also when polls keep failing. The exception is an Azure that is
 * closed to us: its jobs may long have ended, and ending the batch for them would stop no spending.
 */
const movesMeter = ({ troubles }: Head, { name, restMs, isCutOff, failed, trouble }: Outcome): boolean =>
  name === 'observe' && (failed ? trouble === troubles.observe : restMs !== undefined && !isCutOff);

export function takeInPages(head: Head, pages: News['pages']): void {
  for (const { number, tally } of pages) {
    // A page on a shelf changes only by an order, and that takes it off the shelf first.
    if (isShelved(head, number) || number >= countPages(head.total)) continue;
    if (tally.version >= (head.tallies[number]?.version ?? 0)) {
      noteChange(head, head.tallies[number], tally);
      head.tallies[number] = tally;
    }
    if (tally.grant >= (head.grants[number]?.number ?? 0)) delete head.grants[number];
  }
}

/** The next poll comes after the shortest pause if something has changed, and otherwise ever later, up to `poll`. */
function schedulePoll(head: Head, outcomes: Outcome[], hasChanged: boolean, now: number): void {
  const { look } = head;
  const pollMs = durationToMs(head.policy.poll);
  const rests = outcomes.flatMap(({ restMs }) => restMs ?? []);
  if (hasChanged) look.pauseMs = shortestPauseMs(head, now);
  else if (rests.length > 0) look.pauseMs = Math.min(pollMs, Math.max(shortestPauseMs(head, now), look.pauseMs * 1.5));
  else return;
  if (rests.length > 0) look.restUntil = now + Math.min(pollMs, Math.max(...rests));
  look.at = Math.min(look.at, Math.max(now + Math.round(look.pauseMs), look.restUntil));
}
