/**
 * Limits on a compute: a batch's own `targets`, and the operator's caps across all batches. Both are kept by seats. An
 * attempt takes a seat in the compute's record before it is recorded in its page, and the seat is free again once that
 * page shows that the attempt has ended or will never be. Nobody has to give a seat back, so no crash can lose one.
 */
import type { Batch, Overrides } from '../batch/batch.ts';
import { computeName, demandsOf, renderJob } from '../job/job.ts';
import { type Attempt, type Item, liveAttempt, parseJobName, THEN_ITEM } from '../state/item.ts';
import type { Page } from '../state/page.ts';

export interface Seating {
  /** By job name: the grant under which the seat was taken. */
  seats: Record<string, number>;
  /** By batch: who was turned away, and is expected back until `until`. */
  queue: Record<string, { wanted: number; since: number; until: number }>;
}

export interface SeatRequest {
  batch: string;
  grant: number;
  jobs: string[];
  /** The most seats for this batch, and for all together. */
  slots: number;
  cap: number;
  /** When it will have asked again, if it is turned away. */
  until: number;
}

/** Azure's resource names ignore case. */
export const seatName = (compute: string): string => (computeName(compute) ?? compute).toLowerCase();

/** How an attempt's job differs from its template: by its target, and by any retry rule. */
export function overridesOf({ compute, overrides }: Attempt, { targets }: Batch): Overrides | undefined {
  const target = targets?.find((each) => seatName(each.compute) === compute);
  return target ? { compute: target.compute, ...overrides } : overrides;
}

/** Where an item's next attempt may run, in order of preference. Empty if that is no named compute. */
export function computesFor(item: Item, { jobs, then, targets = [] }: Batch): string[] {
  const isThen = item.number === THEN_ITEM;
  const template = isThen ? then : jobs[item.template];
  if (targets.length === 0 || isThen || item.overrides?.compute || !template) {
    const compute = template && demandsOf(renderJob(template, item.params, item.overrides)).compute;
    return compute ? [seatName(compute)] : [];
  }
  const names = targets.map(({ compute }) => seatName(compute));
  const last = item.attempts.at(-1);
  const mustMove = /^(stuck|preempted)$/.test(last?.end?.failure?.cause ?? '') && names.length > 1;
  return names.filter((name) => !mustMove || name !== last?.compute);
}

/**
 * Any reading of the page will do, however old: a page spends each grant once, and an ended attempt stays ended.
 * A stray loses its seat, or one job that Azure never cancels could hold up every batch for good.
 */
export function isSeatTaken(page: Page, compute: string, job: string, grant: number): boolean {
  const item = page.items.find(({ number }) => number === parseJobName(job)?.item);
  const attempt = item?.state === 'active' ? liveAttempt(item) : undefined;
  return page.grant < grant || (attempt?.job === job && attempt.compute === compute);
}

/** Gives the jobs that got a seat. */
export function takeSeats({ seats, queue }: Seating, request: SeatRequest, now: number): string[] {
  const { batch, grant, jobs, slots, cap, until } = request;
  for (const [other, waiting] of Object.entries(queue)) if (waiting.until < now) delete queue[other];
  const holders = Object.keys(seats).map((job) => parseJobName(job)?.batch);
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

/** One seat at a time, to whoever has the fewest and then to whoever has waited longest. So a small batch gets in. */
function deal(free: number, batches: { held: number; wanted: number; since: number }[]): void {
  for (let left = free; left > 0; left--) {
    const [next] = batches.filter(({ wanted }) => wanted > 0).sort((a, b) => a.held - b.held || a.since - b.since);
    if (!next) return;
    next.held++;
    next.wanted--;
  }
}
