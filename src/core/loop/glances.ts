// A slot stays empty until its job's end is noticed, and a listing shows that half a minute late. Where jobs are short
// and many, the batch therefore also asks Run History, which tells of many jobs at once and spends none of Resource
// Manager's budget. Such a *glance* does what an event does: it has the jobs that it names fetched.

import { durationToMs, MINUTE, NEVER, SECOND } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import { sumTallies } from '../state/totals.ts';
import { HANDFUL } from './polling.ts';

/** With so many glances in a job's time, waiting for the next costs a slot about 1%. */
const GLANCES_PER_JOB = 60;

/** Run History publishes no limit, so it is asked about 200 jobs a second at most. */
const PAUSE_MS = { least: 2 * SECOND, perJob: 5 };

/** How long a Run History that did not answer is left alone. */
const BLIND_MS = 10 * MINUTE;

/** The pause between glances, which is `NEVER` where polls do well enough. */
function pauseMs(head: Head): number {
  const live = sumTallies(head, (tally) => tally.live);
  if (live <= HANDFUL || head.halt || head.adopts || head.policy.pack) return NEVER;
  const jobMs = sumTallies(head, (tally) => tally.nodeMs) / sumTallies(head, (tally) => tally.endedJobs);
  const ms = Math.round(Math.max(PAUSE_MS.least, PAUSE_MS.perJob * live, jobMs / GLANCES_PER_JOB));
  return ms <= durationToMs(head.policy.poll) / 2 ? ms : NEVER;
}

export const glanceDueAt = (head: Head): number => (pauseMs(head) < NEVER ? (head.look.glance?.at ?? 0) : NEVER);

/** Gives the pages to glance at in this wave, and notes them in the head. */
export function planGlance(head: Head, now: number): number[] {
  const { look, tallies } = head;
  if (glanceDueAt(head) <= now) {
    const pages = Object.entries(tallies).flatMap(([page, { live }]) => (live ? Number(page) : []));
    look.glance = { at: now + pauseMs(head), pages };
  } else if (look.glance) look.glance.pages = [];
  return look.glance?.pages ?? [];
}

export function restFromGlances({ look }: Head, now: number): void {
  look.glance = { at: now + BLIND_MS, pages: [] };
}
