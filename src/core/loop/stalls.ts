// A batch has stalled when it is on hold, or has waited a while on a fault. Each such spell is announced once.

import { MINUTE, NEVER } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import { isOpen } from '../state/tally.ts';
import { sumTallies } from '../state/totals.ts';
import { summarize } from '../views/summary.ts';

const PATIENCE_MS = 15 * MINUTE;

export function watchForStall(head: Head, now: number): void {
  if (!head.hold && !hasFault(head)) {
    if (!isTryingQuota(head)) delete head.stall;
    return;
  }
  if (!head.stall || hasOutlastedQuota(head)) head.stall = { since: now };
  if (isOutOfQuota(head)) head.stall.succeeded = succeeded(head);
  if (head.stall.isAnnounced || (!head.hold && now < stallDueAt(head))) return;
  head.stall.isAnnounced = true;
  head.outbox.push({ opening: head.opening.number, stalledAt: head.stall.since, summary: summarize(head) });
}

export const stallDueAt = (head: Head): number =>
  head.stall && !head.stall.isAnnounced && hasFault(head) ? head.stall.since + PATIENCE_MS : NEVER;

const hasFault = (head: Head): boolean =>
  Object.keys(head.troubles).some((task) => task !== 'announce') ||
  Object.values(head.tallies).some((tally) => tally.unreadable && isOpen(tally)) ||
  isOutOfQuota(head);

const succeeded = (head: Head): number => sumTallies(head, (tally) => tally.counts.succeeded);

const isAtWork = (head: Head): boolean => sumTallies(head, (tally) => tally.running) > 0;

/** A batch that fills its quota with running jobs is only slower than it might be. */
const isOutOfQuota = (head: Head): boolean =>
  !head.paused && !isAtWork(head) && Object.values(head.tallies).some((tally) => tally.quota);

const hasOutlastedQuota = (head: Head): boolean => succeeded(head) > (head.stall?.succeeded ?? NEVER);

/** Only a job can find out whether there is quota again, so a spell goes on while one is on its way. */
const isTryingQuota = (head: Head): boolean =>
  head.stall?.succeeded === succeeded(head) && !head.paused && !isAtWork(head);
