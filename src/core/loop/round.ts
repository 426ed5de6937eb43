// One turn of a batch's loop, decided from its head alone: take in what the last wave found, then choose the next.

import { grantSlots, nextAdmissionAt } from '../admission/admission.ts';
import { judgeTargets } from '../admission/health.ts';
import { planMoves } from '../admission/moves.ts';
import { knockDueAt } from '../admission/silence.ts';
import { sum } from '../base/objects.ts';
import { durationToMs, MINUTE, NEVER } from '../base/time.ts';
import { steerDueAt } from '../results/steering.ts';
import type { Head, StagePhase, Verdict } from '../state/head.ts';
import { forgetOrders, pagesBehind } from '../state/orders.ts';
import { pagesWhere } from '../state/shelves.ts';
import { isSealed, namedStages, openRuns, shareControl } from '../state/stages.ts';
import { isOpen, type Tally } from '../state/tally.ts';
import { countItemStates, slotsTaken } from '../state/totals.ts';
import { summarize } from '../views/summary.ts';
import { DRIVER_GRACE_MS, followClock, halt } from './control.ts';
import { glanceDueAt, planGlance } from './glances.ts';
import { type News, type Task, takeIn } from './news.ts';
import { deadlineAt, enforceLimits, failFast, giveUpOnStrays } from './safeguards.ts';
import { hasCaughtUp, hasOpenItems, hasSettled, isTolerable, mustPrepare } from './settling.ts';
import { stagesShort, updatePhases } from './stages.ts';
import { stallDueAt, watchForStall } from './stalls.ts';

/** Bounds a wave, and with it the orchestration's history. */
const MAX_PAGES_PER_WAVE = 64;

const MAX_WAIT_MS = 5 * MINUTE;

export type NextStep = { kind: 'work'; tasks: Task[] } | { kind: 'wait'; ms: number } | { kind: 'done' };

/** `newsOf` gives the news of the batch's own head, and of each run of a stage. */
export function nextStep(head: Head, newsOf: (head: Head) => News, now: number): NextStep {
  shareControl(head);
  for (const each of [head, ...openRuns(head)]) {
    followClock(each, now);
    takeIn(each, newsOf(each), now);
  }
  const step = head.end ? undefined : advance(head, newsOf, now);
  if (step) watchForStall(head, now);
  head.driver.hasRun = true;
  head.driver.dueAt = now + (step?.kind === 'wait' ? step.ms : 0) + DRIVER_GRACE_MS;
  if (head.outbox.length > 0 && (!step || !newsOf(head).outcomes.some(({ name }) => name === 'announce'))) {
    return { kind: 'work', tasks: [{ name: 'announce' }, ...(step?.kind === 'work' ? step.tasks : [])] };
  }
  return step ?? { kind: 'done' };
}

/** Gives no step if the batch has just ended. */
function advance(head: Head, newsOf: (head: Head) => News, now: number): NextStep | undefined {
  applySafeguards(head, now);
  advanceStages(head, now);
  const busy = [...(isSealed(head) || hasSettled(head) ? [] : [head]), ...openRuns(head)];
  const mustLaunch = !head.halt && head.stages?.some(({ phase }) => phase === 'due');
  if (!mustLaunch) delete head.troubles.launch;
  if (busy.length === 0 && !mustLaunch) return void finish(head, now);

  const tasks: Task[] = mustLaunch ? [{ name: 'launch' }] : [];
  const inTurn = busy.toSorted((a, b) => slotsTaken(a) - slotsTaken(b));
  for (const [at, each] of inTurn.entries()) {
    const stage = head.stages?.find(({ run }) => run === each);
    if (stage) each.room = stage.phase === 'running' ? roomFor(head, inTurn, at) : 0;
    tasks.push(...tasksOf(each, newsOf(each).hinted, now).map((task) => (stage ? { ...task, run: each.id } : task)));
  }
  if (tasks.length > 0) return { kind: 'work', tasks };
  const times = [now + MAX_WAIT_MS, head.halt ? NEVER : deadlineAt(head), stallDueAt(head), ...busy.map(nextDueAt)];
  return { kind: 'wait', ms: Math.max(1, Math.min(...times) - now) };
}

/** Free slots go first to the stage that has the fewest. It leaves each that comes after it an even share, if it wants one. */
function roomFor(head: Head, inTurn: Head[], at: number): number {
  const free = head.policy.concurrency - slotsTaken(head);
  const even = Math.floor(head.policy.concurrency / inTurn.length);
  const claimOf = (run: Head): number =>
    Math.max(0, Math.min(countItemStates(run).waiting, Math.min(even, run.policy.concurrency) - slotsTaken(run)));
  return Math.max(Math.min(free, 1), free - sum(inTurn.slice(at + 1), claimOf));
}

function applySafeguards(head: Head, now: number): void {
  enforceLimits(head, now);
  if (mustPrepare(head)) return;
  judgeTargets(head, now);
  if (!isSealed(head) && hasCaughtUp(head)) {
    forgetOrders(head);
    failFast(head, countItemStates(head));
  }
  giveUpOnStrays(head);
}

const UNWANTED: Partial<Record<StagePhase, string>> = {
  stale: 'The results that it was started on have changed.',
  skipped: 'A stage that it needs did not succeed.',
  gated: 'Its condition no longer holds.',
  failed: 'A value that it needs is missing.',
};

/** Ends the runs that have settled, and halts those that are no longer wanted. Each end may lead to another. */
function advanceStages(head: Head, now: number): void {
  for (let isChanged = true; isChanged; ) {
    isChanged = false;
    updatePhases(head);
    for (const { run, phase } of head.stages ?? []) {
      if (!run || run.end) continue;
      const reason = UNWANTED[phase];
      if (reason && !run.halt) halt(run, { reason, verdict: 'canceled' });
      // Its deadline runs only while its items may start.
      if (phase === 'waiting' || phase === 'due') run.opening.at = now;
      applySafeguards(run, now);
      if (!hasSettled(run)) continue;
      end(run, now);
      isChanged = true;
    }
  }
}

/** The next wave of one head's own items. */
function tasksOf(head: Head, hinted: number[], now: number): Task[] {
  if (mustPrepare(head)) return [{ name: 'prepare' }];
  if (!hasOpenItems(head)) return [{ name: 'steer' }];

  const behind = pagesBehind(head);
  grantSlots(head, now);
  head.moves = planMoves(head, now);
  const submit = pagesWhere(head, (tally, page) => page in head.grants || (tally?.unanswered?.at ?? NEVER) <= now);
  const visiting = [...new Set([...behind, ...pagesToPoll(head, now)])].slice(0, MAX_PAGES_PER_WAVE);
  head.look = { ...head.look, visiting, left: head.look.left.filter((page) => !visiting.includes(page)) };
  const named = pagesWhere(head, (_, page) => hinted.includes(page));
  const observe = [...new Set([...visiting, ...named, ...planGlance(head, now)])].slice(0, MAX_PAGES_PER_WAVE);
  return [
    ...(knockDueAt(head) <= now ? [{ name: 'prepare' as const }] : []),
    ...submit.slice(0, MAX_PAGES_PER_WAVE).map((page) => ({ name: 'submit' as const, page })),
    ...observe.map((page) => ({ name: 'observe' as const, page })),
    // While the batch is being ended, nothing may hold up its cancels.
    ...(!head.halt && steerDueAt(head) <= now ? [{ name: 'steer' as const }] : []),
  ];
}

function pagesToPoll(head: Head, now: number): number[] {
  const { look } = head;
  if (look.left.length === 0 && look.at <= now) {
    look.left = pagesWhere(
      head,
      (tally) => tally && needsPolling(tally) && (tally.unread || (tally.lookAt ?? 0) <= now),
    );
    // In case this poll's outcome never comes back.
    look.at = now + durationToMs(head.policy.poll);
  }
  return look.left;
}

/** A page that cannot be read is tried again, in case it has been restored. */
const needsPolling = (tally: Tally): boolean =>
  (tally.live ?? 0) > (tally.unanswered?.count ?? 0) || Boolean(tally.unread || (tally.unreadable && isOpen(tally)));

/** When there is next something to do, if no event comes first. */
function nextDueAt(head: Head): number {
  const times = Object.values(head.tallies).flatMap((tally) => [
    tally.live || needsPolling(tally) ? head.look.at : NEVER,
    tally.unanswered?.at ?? NEVER,
  ]);
  if (!head.halt) times.push(deadlineAt(head), glanceDueAt(head), steerDueAt(head));
  return Math.min(nextAdmissionAt(head), knockDueAt(head), ...times);
}

function finish(head: Head, now: number): void {
  for (const stage of head.stages ?? [])
    if (stage.phase === 'waiting' || stage.phase === 'due') stage.phase = 'skipped';
  end(head, now);
  head.outbox.push({ opening: head.opening.number, summary: summarize(head) });
}

function end(head: Head, now: number): void {
  head.end = { at: now, verdict: verdict(head) };
  head.paused = false;
  head.troubles = {};
  delete head.hold;
  delete head.stall;
}

function verdict(head: Head): Verdict {
  const { failed, stopped, succeeded, total } = countItemStates(head);
  const short = stagesShort(head);
  // A stage that has run all its items and failed was not cut short, as a batch would not be.
  const isStageCut = short.some(({ phase }) => phase !== 'failed' || namedStages(head).length === 0);
  const cutShort = succeeded + failed + stopped < total || !head.prepared || isStageCut;
  if (head.halt?.verdict === 'failed' || (head.halt && cutShort && head.halt.verdict)) return head.halt.verdict;
  return isTolerable(head) && short.length === 0 ? 'succeeded' : 'failed';
}
