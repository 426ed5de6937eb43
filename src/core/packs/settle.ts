// What becomes of a pack's members, from its runner's reports and from the fate of its job.
//
//   queued ──began──▶ running ──ended──▶ succeeded or failed, as its own job would have
//     │                  └──the job ends or restarts first──▶ interrupted
//     └──closed, or the job ends first──▶ withdrawn: the attempt never was
//
// A member is given up only on a reading of the journal that began after the job had ended. So an item whose end was
// reported never runs again, however late we learn of it.

import { readLog } from '../attempts/causes/logs.ts';
import { diagnose } from '../attempts/diagnose.ts';
import { type Circumstances, endAttempt } from '../attempts/retry-policy.ts';
import { redact } from '../base/redact.ts';
import { MINUTE, msToWords } from '../base/time.ts';
import { type End, type Failure, type Live, liveAttempt } from '../state/item.ts';
import type { Pack } from '../state/pack.ts';
import type { Page } from '../state/page.ts';
import { membersByPack } from '../state/page-jobs.ts';
import { type Ended, ITEM_LOG, type Report } from './protocol.ts';

/** How long a journal is waited for that lacks what a completed job must have written, or that holds up a cancel. */
const JOURNAL_WAIT_MS = 2 * MINUTE;

/** How many packs with one first item may lose their nodes before they begin anything, at no cost to that item. */
const FREE_LOSSES = 3;

/** The reports between two places in a pack's journal. */
export interface JournalReading {
  from: number;
  to: number;
  reports: Report[];
  /** The job had ended before the reading began, and nothing is left to read. */
  isFinal: boolean;
}

/** `readings` are by job name. Call it whenever a page's packs have changed, with readings or without. */
export function settlePacks(
  page: Page,
  readings: ReadonlyMap<string, JournalReading>,
  circumstances: Circumstances,
  now: number,
): void {
  const all = membersByPack(page);
  for (const pack of page.packs ?? []) {
    const [{ job, status, end }] = pack.attempts;
    const members = all.get(job);
    if (!members) continue;
    const left = (): Live[] => members.filter(({ item, attempt }) => liveAttempt(item) === attempt);
    // Another driver may have read further in the meantime.
    const reading = readings.get(job)?.from === (pack.readTo ?? 0) ? readings.get(job) : undefined;
    if (status) for (const { attempt } of members) attempt.status ??= 'Queued';
    if (reading) takeReports(pack, members, reading, circumstances, now);

    if (!end) giveUpOnStray(pack, left());
    else if (!status || reading?.isFinal) release(page, pack, left(), end, circumstances, now);
    else if (now - end.at >= JOURNAL_WAIT_MS) {
      for (const member of left()) if (member.item.stopAs) finish(member, now, CANCELED, circumstances);
    }
  }
}

const CANCELED: Failure = { cause: 'canceled', message: 'Canceled on request.' };
const RESTARTED: Failure = { cause: 'preempted', message: 'Azure restarted the job while the item was running.' };

function takeReports(
  pack: Pack,
  members: Live[],
  { to, reports }: JournalReading,
  circumstances: Circumstances,
  now: number,
): void {
  const [job] = pack.attempts;
  const open = new Map(members.map((member) => [member.item.number, member]));
  pack.readTo = to;
  for (const report of reports) {
    const at = Math.min(now, Math.max(job.recordedAt, report.at));
    const member = 'item' in report ? open.get(report.item) : undefined;
    if (report.event === 'opened') {
      pack.pace ??= { items: 0, ms: 0, lanes: report.lanes, startMs: at - job.recordedAt };
    } else if (report.event === 'closed') {
      for (const each of open.values()) if (!hasBegun(each) && open.delete(each.item.number)) withdraw(each);
    } else if (member && report.event === 'began') {
      pack.hasBegun = true;
      Object.assign(member.attempt, { status: 'Running', startedAt: at });
    } else if (member && report.event === 'interrupted') {
      open.delete(report.item);
      cutOff(member, at, RESTARTED, circumstances);
    } else if (member && report.event === 'ended') {
      open.delete(report.item);
      takeEnd(pack, member, report, at, circumstances);
    }
  }
}

function takeEnd({ pace }: Pack, member: Live, report: Ended, at: number, circumstances: Circumstances): void {
  const { attempt } = member;
  if (pace && report.ms !== undefined) Object.assign(pace, { items: pace.items + 1, ms: pace.ms + report.ms });
  if (attempt.packed) attempt.packed.run = report.run;
  if (report.exitCode !== 0 || report.trouble !== undefined) {
    finish(member, at, failureIn(member, report), circumstances);
    return;
  }
  attempt.status = 'Completed';
  endAttempt(member.item, attempt, { at, outputs: attempt.packed?.outputs }, circumstances);
  delete attempt.packed?.outputs;
}

/** An item's exit status and log are judged as those of a job are. */
function failureIn({ attempt }: Live, { exitCode, limitMs, trouble, log: text }: Ended): Failure {
  if (trouble !== undefined) {
    return {
      cause: 'infrastructure',
      message: `The pack could not run the item, or keep its files. ${redact(trouble)}`,
    };
  }
  const message = `Execution failed. User process exited with status code ${exitCode}.`;
  const log = readLog(ITEM_LOG, text ?? '', message);
  if (limitMs === undefined) return diagnose(attempt, { complete: true, codes: [], message, log }, 0);
  attempt.limitMs = limitMs;
  const reached = `The item reached its time limit of ${msToWords(limitMs)}.`;
  return { cause: 'timeout', message: reached, log: log.excerpt || undefined };
}

/** Deals with the members that the job has left without an end. */
function release(page: Page, pack: Pack, members: Live[], end: End, circumstances: Circumstances, now: number): void {
  const [job] = pack.attempts;
  const { failure } = end;
  const failAll = (why: Failure): void => {
    for (const member of members) finish(member, end.at, why, circumstances);
  };
  if (!failure) {
    const message = 'The job completed, and its journal does not say what became of the item.';
    if (now - end.at >= JOURNAL_WAIT_MS) failAll({ cause: 'unknown', message });
    return;
  }
  const isOurCancel = failure.cause === 'canceled' && job.cancel !== undefined && !pack.stopAs;
  // Each of their own jobs would have ended so.
  if (failure.cause === 'canceled' ? !isOurCancel : failure.cause === 'invalid' && !pack.hasBegun) {
    failAll(failure);
    return;
  }
  const bearer = !isOurCancel && needsBearer(page, pack, failure) && members.find(({ attempt }) => !attempt.cancel);
  for (const member of members) {
    if (member === bearer) finish(member, end.at, failure, circumstances, end.refusal);
    else if (!hasBegun(member)) withdraw(member);
    else if (!isOurCancel) cutOff(member, end.at, pack.size > 1 ? asInterruption(failure) : failure, circumstances);
    else if (member.attempt.cancel) finish(member, end.at, CANCELED, circumstances);
    else spare(member, end.at);
  }
}

/**
 * Somebody must answer for a job that began nothing, or a fault that lasts would have such jobs sent for ever. The loss
 * of a node seldom lasts, so that is let pass a few times.
 */
function needsBearer({ packs = [] }: Page, pack: Pack, { cause, setUp, quota }: Failure): boolean {
  if (pack.hasBegun) return false;
  const isNodeLost = cause === 'preempted' || (cause === 'infrastructure' && !setUp && !quota);
  return (
    !isNodeLost || packs.filter(({ number, hasBegun }) => number === pack.number && !hasBegun).length > FREE_LOSSES
  );
}

/** Which of several items brought a node down, if any did, is not known. */
function asInterruption(failure: Failure): Failure {
  if (failure.cause === 'preempted') return failure;
  const message = `The pack's job ended while the item was running. ${failure.message}`;
  return { cause: 'infrastructure', message };
}

/** A job that ignores our cancel leaves its members as it would leave its own item. While it runs, it may yet report. */
function giveUpOnStray({ state, stopAs, attempts: [job] }: Pack, members: Live[]): void {
  if (state === 'active') return;
  for (const { item, attempt } of members) {
    if (!attempt.cancel && job.status === 'Running') continue;
    item.state = item.stopAs ?? stopAs ?? 'failed';
    attempt.stuck ??= job.stuck ?? "The pack's job would not be canceled.";
  }
}

const hasBegun = ({ attempt }: Live): boolean => attempt.startedAt !== undefined;

function finish(
  { item, attempt }: Live,
  at: number,
  failure: Failure,
  circumstances: Circumstances,
  refusal?: string,
): void {
  if (attempt.status) attempt.status = /^(canceled|timeout|stuck)$/.test(failure.cause) ? 'Canceled' : 'Failed';
  endAttempt(
    item,
    attempt,
    { at: Math.max(at, attempt.startedAt ?? at), failure: { ...failure }, refusal },
    circumstances,
  );
}

function cutOff(member: Live, at: number, failure: Failure, circumstances: Circumstances): void {
  if (member.attempt.packed) member.attempt.packed.wasCutOff = true;
  finish(member, at, failure, circumstances);
}

function spare({ item, attempt }: Live, at: number): void {
  const failure: Failure = {
    cause: 'canceled',
    message: 'Its job was canceled, to stop another item.',
    isSpared: true,
  };
  Object.assign(attempt, { status: 'Canceled', end: { at, failure, decision: 'retrying, which spends no try' } });
  item.state = 'waiting';
}

function withdraw({ item }: Live): void {
  item.attempts.pop();
  item.budgetFrom &&= Math.min(item.budgetFrom, item.attempts.length);
  item.state = item.stopAs ?? 'waiting';
}
