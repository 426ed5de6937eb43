// One turn of a batch's loop, decided from its head alone: take in what the last wave found, then choose the next.

import { grantSlots, nextAdmissionAt } from '../admission/admission.ts';
import { sum } from '../base/objects.ts';
import { durationToMs, MINUTE, NEVER } from '../base/time.ts';
import { changesOf, noteChange, steerDueAt } from '../results/steering.ts';
import type { Head, Setback, TaskName, Verdict } from '../state/head.ts';
import { forgetOrders, pagesBehind } from '../state/orders.ts';
import { THEN_PAGE } from '../state/page.ts';
import { isShelved } from '../state/shelves.ts';
import { isOpen, type Tally } from '../state/tally.ts';
import { countOpen, lacksThen, pagesWhere, seal, talliesInPlay } from '../state/then.ts';
import { type Counts, countItemStates, sumTallies } from '../state/totals.ts';
import { summarize } from '../views/summary.ts';
import { DRIVER_GRACE_MS, followClock, halt } from './control.ts';
import { shortestPauseMs } from './polling.ts';
import { deadlineAt, enforceLimits, failFast, toleratedItems } from './safeguards.ts';
import { markUnreadable, noteUnrecordedCancels, noteUnrecordedSpending, type Spending } from './unreadable-pages.ts';

/** Bounds a wave, and with it the orchestration's history. */
const MAX_PAGES_PER_WAVE = 64;

const MAX_WAIT_MS = 5 * MINUTE;
const SETBACKS_KEPT = 20;

export interface Task {
  name: TaskName;
  page?: number;
}

/** What a task reports. Counts are not in it: they are read from the ledger. */
export interface Outcome extends Task {
  /** Why it got nowhere, for `status` to show. */
  trouble?: string;
  /** It must not be repeated at once. */
  failed?: true;
  /** After a poll: how long Azure's read budget needs to recover. */
  restMs?: number;
  /** The poll found Azure closed to us altogether, so a cancel would not get through either. */
  isCutOff?: true;
  /** The jobs that were canceled without their page's record, and have yet to end. */
  leftLive?: string[];
  /** What Azure says that the jobs of an unreadable page have spent. */
  spending?: Spending;
}

export type NextStep = { kind: 'work'; tasks: Task[] } | { kind: 'wait'; ms: number } | { kind: 'done' };

export interface News {
  outcomes: Outcome[];
  pages: { number: number; tally: Tally; setbacks: Setback[] }[];
  unreadable: { number: number; problem: string }[];
  /** Pages with a job that an event has named. */
  hinted: number[];
}

export function nextStep(head: Head, news: News, now: number): NextStep {
  followClock(head, now);
  takeIn(head, news, now);
  const step = head.end ? undefined : advance(head, news.hinted, now);
  head.driver.hasRun = true;
  head.driver.dueAt = now + (step?.kind === 'wait' ? step.ms : 0) + DRIVER_GRACE_MS;
  if (head.outbox.length > 0 && (!step || !news.outcomes.some(({ name }) => name === 'announce'))) {
    return { kind: 'work', tasks: [{ name: 'announce' }, ...(step?.kind === 'work' ? step.tasks : [])] };
  }
  return step ?? { kind: 'done' };
}

function takeIn(head: Head, { outcomes, pages, unreadable }: News, now: number): void {
  const progress = (): number => sumTallies(head, (tally) => tally.jobs + tally.endedJobs + tally.orders);
  const before = progress();
  for (const target of Object.values(head.tallies).flatMap((tally) => tally.busy ?? [])) head.busyAt[target] = now;
  takeInPages(head, pages);
  for (const { number, problem } of unreadable) markUnreadable(head, number, problem, now);
  for (const { page = 0, leftLive, spending } of outcomes) {
    if (leftLive) noteUnrecordedCancels(head, page, leftLive, now);
    if (spending && head.tallies[page]?.unreadable) noteUnrecordedSpending(head, page, spending);
  }
  if (head.look.left.length === 0 && outcomes.some((outcome) => movesMeter(head, outcome))) head.meteredAt = now;
  // A batch that is being ended does not wait for a ranking that cannot be made.
  if (head.halt && head.steering && outcomes.some(({ name, failed }) => name === 'steer' && failed)) {
    head.steering.done.changes = changesOf(head);
  }

  const setbacks = [...head.setbacks, ...pages.flatMap((page) => page.setbacks)];
  const distinct = new Map(setbacks.map((setback) => [`${setback.item}/${setback.attempt}`, setback]));
  head.setbacks = [...distinct.values()].sort((a, b) => a.at - b.at).slice(-SETBACKS_KEPT);

  delete head.troubles.aggregate;
  for (const { name } of outcomes) delete head.troubles[name];
  for (const { name, trouble } of outcomes) if (trouble) head.troubles[name] = trouble;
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
    if (isShelved(head, number)) continue;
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

/** Gives no step if the batch has just ended. */
function advance(head: Head, hinted: number[], now: number): NextStep | undefined {
  enforceLimits(head, now);
  if (!head.prepared && !head.halt) return { kind: 'work', tasks: [{ name: 'prepare' }] };

  const isSettled = (): boolean => pagesBehind(head).length === 0 && Object.keys(head.grants).length === 0;
  if (isSettled()) {
    forgetOrders(head);
    failFast(head, countItemStates(head));
    giveUpOnStrays(head, countOpen(head));
  }
  const { waiting, active } = countOpen(head);
  if (isSettled() && waiting + active + sum(talliesInPlay(head), (tally) => tally.unread) === 0) {
    if (steerDueAt(head) < NEVER) return { kind: 'work', tasks: [{ name: 'steer' }] };
    if (isTolerable(head) && seal(head)) return { kind: 'work', tasks: [{ name: 'manifest', page: THEN_PAGE }] };
    finish(head, now);
    return undefined;
  }

  const behind = pagesBehind(head);
  grantSlots(head, now);
  const submit = pagesWhere(head, (tally, page) => page in head.grants || (tally?.unanswered?.at ?? NEVER) <= now);
  const visiting = [...new Set([...behind, ...pagesToPoll(head, now)])].slice(0, MAX_PAGES_PER_WAVE);
  head.look = { ...head.look, visiting, left: head.look.left.filter((page) => !visiting.includes(page)) };
  const named = pagesWhere(head, (_, page) => hinted.includes(page));
  const observe = [...new Set([...visiting, ...named])].slice(0, MAX_PAGES_PER_WAVE);
  const tasks: Task[] = [
    ...submit.slice(0, MAX_PAGES_PER_WAVE).map((page) => ({ name: 'submit' as const, page })),
    ...observe.map((page) => ({ name: 'observe' as const, page })),
    // While the batch is being ended, nothing may hold up its cancels.
    ...(!head.halt && steerDueAt(head) <= now ? [{ name: 'steer' as const }] : []),
  ];
  return tasks.length > 0 ? { kind: 'work', tasks } : { kind: 'wait', ms: nextDueAt(head, now) - now };
}

function pagesToPoll(head: Head, now: number): number[] {
  const { look } = head;
  if (look.left.length === 0 && look.at <= now) {
    look.left = pagesWhere(head, (tally) => tally && needsPolling(tally));
    // In case this poll's outcome never comes back.
    look.at = now + durationToMs(head.policy.poll);
  }
  return look.left;
}

/** A page that cannot be read is tried again, in case it has been restored. */
const needsPolling = (tally: Tally): boolean =>
  (tally.live ?? 0) > (tally.unanswered?.count ?? 0) || Boolean(tally.unread || (tally.unreadable && isOpen(tally)));

/** When there is next something to do, if no event comes first. */
function nextDueAt(head: Head, now: number): number {
  const times = talliesInPlay(head).flatMap((tally) => [
    tally.live || needsPolling(tally) ? head.look.at : NEVER,
    tally.unanswered?.at ?? NEVER,
  ]);
  if (!head.halt) times.push(deadlineAt(head), steerDueAt(head));
  return Math.max(now + 1, Math.min(now + MAX_WAIT_MS, nextAdmissionAt(head), ...times));
}

/** Strays keep their slots, since they may still be running. If they hold them all, nothing can ever start. */
function giveUpOnStrays(head: Head, counts: Pick<Counts, 'waiting' | 'active'>): void {
  const strays = sumTallies(head, (tally) => tally.strays?.length);
  if (head.halt || counts.active > 0 || counts.waiting === 0 || strays < head.policy.concurrency) return;
  halt(head, { reason: 'Every slot is held by a job that Azure does not cancel.' });
}

function finish(head: Head, now: number): void {
  head.end = { at: now, verdict: verdict(head, countItemStates(head)) };
  head.paused = false;
  head.troubles = {};
  delete head.hold;
  head.outbox.push({ opening: head.opening.number, summary: summarize(head) });
}

function verdict(head: Head, { failed, stopped, succeeded, total }: Counts): Verdict {
  const cutShort = succeeded + failed + stopped < total || !head.prepared || lacksThen(head);
  if (head.halt?.verdict === 'failed' || (head.halt && cutShort && head.halt.verdict)) return head.halt.verdict;
  return isTolerable(head) && !lacksThen(head) ? 'succeeded' : 'failed';
}

function isTolerable(head: Head): boolean {
  const { failed, canceled } = countItemStates(head);
  return head.prepared && failed + canceled <= toleratedItems(head);
}
