// One turn of a batch's loop, decided from its head alone: take in what the last wave found, then choose the next.

import { durationToMs, MINUTE } from '../base/time.ts';
import { noteChange, steerDueAt } from '../results/steering.ts';
import type { Head, Setback, TaskName, Verdict } from '../state/head.ts';
import { PAGE_SIZE, pageLength, pageOf, THEN_PAGE } from '../state/page.ts';
import { type Counts, countItemStates, sum, sumTallies, type Tally, untouchedState } from '../state/tally.ts';
import { countOpen, lacksThen, pagesInPlay, seal, talliesInPlay } from '../state/then.ts';
import { summarize } from '../views/summary.ts';
import { DRIVER_GRACE_MS, halt } from './control.ts';
import { deadlineAt, enforceLimits, failFast, toleratedItems } from './safeguards.ts';

/** Bounds a wave, and with it the orchestration's history. */
const MAX_PAGES_PER_WAVE = 64;
const MAX_SLOTS_PER_WAVE = 200;

/** With this many PUTs unanswered, Azure is in trouble, and each further attempt is only more to settle later. */
const MAX_UNANSWERED = 64;

const MIN_PAUSE_MS = 200;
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
  /** After a look: how long Azure's read budget needs to recover. */
  restMs?: number;
}

export type NextStep = { kind: 'work'; tasks: Task[] } | { kind: 'wait'; ms: number } | { kind: 'done' };

export interface News {
  outcomes: Outcome[];
  pages: { number: number; tally: Tally; setbacks: Setback[] }[];
  /** Pages with a job that an event has named. */
  hinted: number[];
}

export function nextStep(head: Head, news: News, now: number): NextStep {
  takeIn(head, news, now);
  const step = head.end ? undefined : advance(head, news.hinted, now);
  head.driver.hasRun = true;
  head.driver.dueAt = now + (step?.kind === 'wait' ? step.ms : 0) + DRIVER_GRACE_MS;
  if (head.outbox.length > 0 && (!step || !news.outcomes.some(({ name }) => name === 'announce'))) {
    return { kind: 'work', tasks: [{ name: 'announce' }, ...(step?.kind === 'work' ? step.tasks : [])] };
  }
  return step ?? { kind: 'done' };
}

function takeIn(head: Head, { outcomes, pages }: News, now: number): void {
  const progress = (): number => sumTallies(head, (tally) => tally.jobs + tally.endedJobs + tally.orders);
  const before = progress();
  for (const compute of Object.values(head.tallies).flatMap((tally) => tally.busy ?? [])) head.busyAt[compute] = now;
  takeInPages(head, pages);

  const setbacks = [...head.setbacks, ...pages.flatMap((page) => page.setbacks)];
  const distinct = new Map(setbacks.map((setback) => [`${setback.item}/${setback.attempt}`, setback]));
  head.setbacks = [...distinct.values()].sort((a, b) => a.at - b.at).slice(-SETBACKS_KEPT);

  for (const { name } of outcomes) delete head.troubles[name];
  for (const { name, trouble } of outcomes) if (trouble) head.troubles[name] = trouble;
  schedulePoll(head, outcomes, progress() > before, now);
}

export function takeInPages(head: Head, pages: News['pages']): void {
  for (const { number, tally } of pages) {
    if (tally.version >= (head.tallies[number]?.version ?? 0)) {
      noteChange(head, head.tallies[number], tally);
      head.tallies[number] = tally;
    }
    if (tally.grant >= (head.grants[number]?.number ?? 0)) delete head.grants[number];
  }
}

/** What counts as soon grows with the batch's age. */
export function soonMs({ policy, opening }: Head, now: number): number {
  return Math.round(Math.min(durationToMs(policy.poll) / 2, Math.max(MIN_PAUSE_MS, (now - opening.at) / 200)));
}

/** Soon after a change, then backing off to `poll`. */
function schedulePoll(head: Head, outcomes: Outcome[], hasChanged: boolean, now: number): void {
  const { look } = head;
  const pollMs = durationToMs(head.policy.poll);
  const looks = outcomes.flatMap(({ restMs }) => restMs ?? []);
  if (hasChanged) look.pauseMs = soonMs(head, now);
  else if (looks.length > 0) look.pauseMs = Math.min(pollMs, Math.max(soonMs(head, now), look.pauseMs * 1.5));
  else return;
  if (looks.length > 0) look.restUntil = now + Math.min(pollMs, Math.max(...looks));
  look.at = Math.min(look.at, Math.max(now + Math.round(look.pauseMs), look.restUntil));
}

/** Gives no step if the batch has just ended. */
function advance(head: Head, hinted: number[], now: number): NextStep | undefined {
  enforceLimits(head, now);
  if (!head.prepared && !head.halt) return { kind: 'work', tasks: [{ name: 'prepare' }] };

  const isSettled = (): boolean => pagesBehind(head).length === 0 && Object.keys(head.grants).length === 0;
  if (isSettled()) {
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
  if (behind.length === 0) grantSlots(head, now);
  const submit = pagesWhere(head, (tally, page) => page in head.grants || (tally?.unanswered?.at ?? NEVER) <= now);
  const visiting = [...new Set([...behind, ...pagesToPoll(head, now)])].slice(0, MAX_PAGES_PER_WAVE);
  head.look = { ...head.look, visiting, left: head.look.left.filter((page) => !visiting.includes(page)) };
  const named = pagesWhere(head, (_, page) => hinted.includes(page));
  const observe = [...new Set([...visiting, ...named])].slice(0, MAX_PAGES_PER_WAVE);
  const tasks: Task[] = [
    ...submit.slice(0, MAX_PAGES_PER_WAVE).map((page) => ({ name: 'submit' as const, page })),
    ...observe.map((page) => ({ name: 'observe' as const, page })),
    ...(steerDueAt(head) <= now ? [{ name: 'steer' as const }] : []),
  ];
  return tasks.length > 0 ? { kind: 'work', tasks } : { kind: 'wait', ms: nextDueAt(head, now) - now };
}

const NEVER = Number.POSITIVE_INFINITY;

function pagesWhere(head: Head, test: (tally: Tally | undefined, page: number) => unknown): number[] {
  return pagesInPlay(head).filter((page) => test(head.tallies[page], page));
}

/** The pages with orders to carry out. One that is unmade, or all succeeded, is spared the orders that name no item. */
function pagesBehind(head: Head): number[] {
  const lastNamedBy = new Map<number, number>();
  head.orders.forEach(({ items = [] }, at) => {
    for (const item of items) lastNamedBy.set(pageOf(item), at + 1);
  });
  return pagesWhere(head, (tally, page) => {
    const isDone = tally?.counts.succeeded === pageLength(page, head.total) && !tally.refusals?.metric;
    const isSpared = tally ? isDone : !head.adopts;
    if (!tally && !isSpared) return true;
    return (tally?.orders ?? 0) < (isSpared ? (lastNamedBy.get(page) ?? 0) : head.orders.length);
  });
}

function pagesToPoll(head: Head, now: number): number[] {
  const { look } = head;
  if (look.left.length === 0 && look.at <= now) {
    look.left = pagesWhere(head, (tally) => (tally?.live ?? 0) > (tally?.unanswered?.count ?? 0) || tally?.unread);
    // In case this look's outcome never comes back.
    look.at = now + durationToMs(head.policy.poll);
  }
  return look.left;
}

function freeSlots(head: Head): number {
  if (head.paused || sum(talliesInPlay(head), (tally) => tally.unanswered?.count) >= MAX_UNANSWERED) return 0;
  const granted = sum(Object.values(head.grants), (grant) => grant.slots);
  return head.policy.concurrency - sumTallies(head, (tally) => tally.live) - granted;
}

/** A job that failed for want of quota holds back the whole batch, since any other would fare the same. */
function quotaWaitEndsAt(head: Head): number {
  return Math.max(0, ...Object.values(head.tallies).flatMap((tally) => tally.quota?.until ?? []));
}

/** Earlier pages come first, and so retries come before items that have not been tried. */
function grantSlots(head: Head, now: number): void {
  let free = quotaWaitEndsAt(head) > now ? 0 : Math.min(freeSlots(head), MAX_SLOTS_PER_WAVE);
  // Items that wait for a seat may be overtaken by others, but looking further than a page ahead would make every page.
  const turnedAway = sumTallies(head, (tally) => tally.crowded && tally.startable?.count);
  const mayMakePages = turnedAway < PAGE_SIZE / 2 && !head.hold && untouchedState(head.orders) === 'waiting';
  for (const page of pagesInPlay(head)) {
    if (free <= 0) return;
    const tally = head.tallies[page];
    const unmade = mayMakePages ? { count: pageLength(page, head.total), at: 0 } : undefined;
    const wanted = tally ? tally.startable : unmade;
    if (!wanted || wanted.at > now || page in head.grants) continue;
    const slots = Math.min(free, wanted.count);
    head.grants[page] = { number: ++head.lastGrant, slots };
    free -= slots;
  }
}

function nextDueAt(head: Head, now: number): number {
  const tallies = talliesInPlay(head);
  const hasSlots = freeSlots(head) > 0;
  const quotaAt = quotaWaitEndsAt(head);
  const times = tallies.flatMap(({ live, unread, unanswered, startable }) => [
    live || unread ? head.look.at : NEVER,
    unanswered?.at ?? NEVER,
    hasSlots && startable ? Math.max(startable.at, quotaAt) : NEVER,
  ]);
  return Math.max(
    now + 1,
    Math.min(now + MAX_WAIT_MS, head.halt ? NEVER : deadlineAt(head), steerDueAt(head), ...times),
  );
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
