// A seat is the right to one live job on a target that has a limit. All batches take theirs from one record for each
// target, before they record an attempt, so that together they never exceed the limit.

import { batchIdOf, parseJobName } from '../batch/ids.ts';
import type { Page } from '../state/page.ts';
import { liveJobs } from '../state/page-jobs.ts';
import type { Target } from '../state/target.ts';

export interface Seating {
  /** By job name: the grant under which the seat was taken. */
  seats: Record<string, number>;
  /** When Azure was last asked about the jobs of batches that do not watch their own. */
  checkedAt?: number;
  /** By batch: who was turned away, and is expected back until `until`. */
  queue: Record<string, { wanted: number; since: number; until: number }>;
}

export interface SeatRequest {
  /** A batch's stages take their seats as one. */
  batch: string;
  grant: number;
  jobs: string[];
  /** The most seats for this batch, and for all together. */
  slots: number;
  cap: number;
  /** By when the batch will have asked again, if it is turned away. */
  until: number;
}

/** Whether a job that was seated under a grant still needs its seat. `isThere` says if a target is the seat's. */
export type SeatTest = (job: string, grant: number, isThere: (target: Target) => boolean) => boolean;

/**
 * Any reading of the page will do, however old: a page spends each grant once, and an ended attempt stays ended.
 * A stray loses its seat, or one job that Azure never cancels could hold up every batch for good.
 */
export function seatTestOf(page: Page): SeatTest {
  const byJob = new Map(liveJobs(page).map((live) => [live.attempt.job, live]));
  return (job, grant, isThere) => {
    const live = byJob.get(job);
    return page.grant < grant || (live?.item.state === 'active' && isThere(live.attempt.target));
  };
}

/** Gives the jobs that got a seat. */
export function takeSeats({ seats, queue }: Seating, request: SeatRequest, now: number): string[] {
  const { batch, grant, jobs, slots, cap, until } = request;
  for (const [other, waiting] of Object.entries(queue)) if (waiting.until < now) delete queue[other];
  const holders = Object.keys(seats).map((job) => batchIdOf(parseJobName(job)?.batch ?? ''));
  const held = (by: string): number => holders.filter((holder) => holder === by).length;

  const fresh = jobs.filter((job) => !(job in seats)).slice(0, Math.max(0, slots - held(batch)));
  const since = queue[batch]?.since ?? now;
  const others = Object.entries(queue).filter(([other]) => other !== batch);
  const own = { held: held(batch), wanted: fresh.length, since };
  deal(cap - holders.length, [...others.map(([other, waiting]) => ({ ...waiting, held: held(other) })), own]);

  const seated = [...jobs.filter((job) => job in seats), ...fresh.slice(0, fresh.length - own.wanted)];
  for (const job of seated) seats[job] = Math.max(seats[job] ?? 0, grant);
  if (own.wanted === 0) delete queue[batch];
  else queue[batch] = { wanted: own.wanted, since: own.wanted < fresh.length ? now : since, until };
  return seated;
}

/** Deals seats singly, to the batch that has the fewest and then to the longest waiting, so that a small one gets in. */
function deal(free: number, batches: { held: number; wanted: number; since: number }[]): void {
  for (let left = free; left > 0; left--) {
    const [next] = batches.filter(({ wanted }) => wanted > 0).sort((a, b) => a.held - b.held || a.since - b.since);
    if (!next) return;
    next.held++;
    next.wanted--;
  }
}
