// One turn of a batch's loop, decided from its head alone: take in what the last wave found, then choose the next.

import { grantSlots, nextAdmissionAt } from '../admission/admission.ts';
import { sum } from '../base/objects.ts';
import { durationToMs, MINUTE, NEVER } from '../base/time.ts';
import { steerDueAt } from '../results/steering.ts';
import type { Head, Verdict } from '../state/head.ts';
import { forgetOrders, pagesBehind } from '../state/orders.ts';
import { THEN_PAGE } from '../state/page.ts';
import { isOpen, type Tally } from '../state/tally.ts';
import { countOpen, lacksThen, pagesWhere, seal, talliesInPlay } from '../state/then.ts';
import { type Counts, countItemStates, sumTallies } from '../state/totals.ts';
import { summarize } from '../views/summary.ts';
import { DRIVER_GRACE_MS, followClock, halt } from './control.ts';
import { type News, type Task, takeIn } from './news.ts';
import { deadlineAt, enforceLimits, failFast, toleratedItems } from './safeguards.ts';
import { stallDueAt, watchForStall } from './stalls.ts';

/** Bounds a wave, and with it the orchestration's history. */
const MAX_PAGES_PER_WAVE = 64;

const MAX_WAIT_MS = 5 * MINUTE;

export type NextStep = { kind: 'work'; tasks: Task[] } | { kind: 'wait'; ms: number } | { kind: 'done' };

export function nextStep(head: Head, news: News, now: number): NextStep {
  followClock(head, now);
  takeIn(head, news, now);
  const step = head.end ? undefined : advance(head, news.hinted, now);
  if (step) watchForStall(head, now);
  head.driver.hasRun = true;
  head.driver.dueAt = now + (step?.kind === 'wait' ? step.ms : 0) + DRIVER_GRACE_MS;
  if (head.outbox.length > 0 && (!step || !news.outcomes.some(({ name }) => name === 'announce'))) {
    return { kind: 'work', tasks: [{ name: 'announce' }, ...(step?.kind === 'work' ? step.tasks : [])] };
  }
  return step ?? { kind: 'done' };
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
  return Math.max(now + 1, Math.min(now + MAX_WAIT_MS, nextAdmissionAt(head), stallDueAt(head), ...times));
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
  delete head.stall;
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
