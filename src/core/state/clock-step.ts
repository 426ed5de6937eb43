// When the clock is set back, every stored time lies too late: nothing would come due for as long as the step was, and
// deadlines and budgets would stretch. So the stored times are set back too, and whatever was waited for is due at once.

import { MINUTE } from '../base/time.ts';
import { type ClockStep, firstPoll, type Head } from './head.ts';
import { liveAttempt } from './item.ts';
import type { Page } from './page.ts';

/** Machines that share a ledger may disagree by this much. A smaller step costs no more than it is long. */
const TOLERANCE_MS = MINUTE;

export function clockStepAt(head: Head, now: number): ClockStep | undefined {
  return head.roundAt - now > TOLERANCE_MS ? { at: now, ms: head.roundAt - now } : undefined;
}

/** A time from just before the step was noticed has been read from the new clock. */
const setBack = (time: number, { at, ms }: ClockStep): number =>
  time <= at && time > at - TOLERANCE_MS ? time : Math.min(at, time - ms);

function setBackFields<Key extends string>(
  holder: Partial<Record<Key, number>> | undefined,
  keys: Key[],
  step: ClockStep,
): void {
  for (const key of keys) if (holder?.[key] !== undefined) holder[key] = setBack(holder[key], step);
}

export function rewindHead(head: Head, step: ClockStep): void {
  head.createdAt -= step.ms;
  head.opening.at -= step.ms;
  head.meteredAt -= step.ms;
  setBackFields(head.stall, ['since'], step);
  for (const health of Object.values(head.health ?? {})) {
    setBackFields(health, ['since'], step);
    setBackFields(health.fault, ['until'], step);
  }
  head.look = firstPoll(step.at);
  if (head.steering) head.steering.done.restUntil = 0;
  setBackFields(head.busyAt, Object.keys(head.busyAt), step);
  for (const { meter, unreadable } of Object.values(head.tallies)) {
    if (meter) meter.at -= step.ms;
    setBackFields(unreadable, ['quietAt', 'canceledAt'], step);
  }
}

/** An attempt that has ended keeps its times, as it keeps everything. */
export function rewindPage(page: Page, step: ClockStep): void {
  delete page.crowded;
  for (const pack of page.packs ?? []) delete pack.lookAt;
  for (const item of [...page.items, ...(page.packs ?? [])]) {
    if (item.readyAt !== undefined) item.readyAt = 0;
    setBackFields(item.reading?.provisional, ['since', 'changedAt', 'readAt'], step);
    setBackFields(item.curve, ['readAt'], step);
    const attempt = liveAttempt(item);
    setBackFields(attempt, ['recordedAt', 'statusAt', 'fetchedAt', 'startedAt'], step);
    setBackFields(attempt?.resend, ['at', 'doubtAt'], step);
    setBackFields(attempt?.cancel, ['firstSentAt', 'nextAt'], step);
    setBackFields(attempt?.missing, ['since'], step);
  }
}
