// A batch has stalled when it is on hold, or has waited a while on a fault. Each such spell is announced once.

import { awaitedSites } from '../admission/silence.ts';
import { sum } from '../base/objects.ts';
import { MINUTE, NEVER } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import { openRuns, runsOf } from '../state/stages.ts';
import { isOpen, type Tally } from '../state/tally.ts';
import { choiceOf } from '../state/targets.ts';
import { summarize } from '../views/summary.ts';

const PATIENCE_MS = 15 * MINUTE;

export function watchForStall(head: Head, now: number): void {
  const isOnHold = headsOf(head).some(({ hold }) => hold);
  if (!isOnHold && !hasFault(head)) {
    if (!isTryingQuota(head)) delete head.stall;
    return;
  }
  if (!head.stall || hasOutlastedQuota(head)) head.stall = { since: now };
  if (isOutOfQuota(head)) head.stall.succeeded = succeeded(head);
  if (head.stall.isAnnounced || (!isOnHold && now < stallDueAt(head))) return;
  head.stall.isAnnounced = true;
  head.outbox.push({ opening: head.opening.number, stalledAt: head.stall.since, summary: summarize(head) });
}

export const stallDueAt = (head: Head): number =>
  head.stall && !head.stall.isAnnounced && hasFault(head) ? head.stall.since + PATIENCE_MS : NEVER;

const headsOf = (head: Head): Head[] => [head, ...openRuns(head)];
const talliesOf = (heads: Head[]): Tally[] => heads.flatMap(({ tallies }) => Object.values(tallies));

const hasFault = (head: Head): boolean =>
  headsOf(head).some(({ troubles }) => Object.keys(troubles).some((task) => task !== 'announce')) ||
  talliesOf(headsOf(head)).some((tally) => tally.unreadable && isOpen(tally)) ||
  (!head.paused && !isAtWork(head) && headsOf(head).some((each) => choiceOf(each)?.well.length === 0)) ||
  headsOf(head).some((each) => awaitedSites(each).length > 0) ||
  isOutOfQuota(head);

const succeeded = (head: Head): number => sum(talliesOf([head, ...runsOf(head)]), (tally) => tally.counts.succeeded);

const isAtWork = (head: Head): boolean => talliesOf(headsOf(head)).some((tally) => tally.running);

/** A batch that fills its quota with running jobs is only slower than it might be. */
const isOutOfQuota = (head: Head): boolean =>
  !head.paused && !isAtWork(head) && talliesOf(headsOf(head)).some((tally) => tally.quota);

const hasOutlastedQuota = (head: Head): boolean => succeeded(head) > (head.stall?.succeeded ?? NEVER);

/** Only a job can find out whether there is quota again, so a spell goes on while one is on its way. */
const isTryingQuota = (head: Head): boolean =>
  head.stall?.succeeded === succeeded(head) && !head.paused && !isAtWork(head);
