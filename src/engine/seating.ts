// Finds seats for the attempts that a page is about to record. `core/admission/seats.ts` explains them.

import type { Placement } from '../core/admission/grants.ts';
import { readyItems } from '../core/admission/grants.ts';
import type { Seating, SeatRequest } from '../core/admission/seats.ts';
import { isSeatTaken, takeSeats } from '../core/admission/seats.ts';
import { identityOf, limitedTargets, targetsFor } from '../core/admission/targets.ts';
import { SECOND } from '../core/base/time.ts';
import { shortestPauseMs } from '../core/loop/polling.ts';
import type { Grant, Head } from '../core/state/head.ts';
import { nextJobName, parseJobName } from '../core/state/item.ts';
import type { Page } from '../core/state/page.ts';
import { pageOf } from '../core/state/page.ts';
import type { Target } from '../core/state/target.ts';
import { DEFAULT_TARGET } from '../core/state/target.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { digest } from '../support/digest.ts';
import { readPage } from './pages.ts';
import { readSpec } from './revisions.ts';
import type { Services } from './services.ts';
import { sourceOf } from './sources.ts';

/** Undefined where no target has a limit, and any item may start. */
export async function place(
  { ledger, clock, caps }: Services,
  head: Head,
  number: number,
  { number: grant, slots: room }: Grant,
): Promise<Placement | undefined> {
  const limited = limitedTargets(head, caps);
  if (limited.size === 0 || head.paused) return undefined;

  const spec = await readSpec(ledger, head.id, head.revision);
  const page = await readPage(ledger, head, number);
  const source = sourceOf(ledger, head, spec, number);
  const wishes = (page.grant < grant ? readyItems(page, clock.now()) : []).map((item) => {
    const work = source.workOf(item);
    return { job: nextJobName(head.id, item), wanted: targetsFor(item, 'job' in work ? work.job : undefined, spec) };
  });
  const pauseMs = Math.round(Math.max(shortestPauseMs(head, clock.now()), head.look.pauseMs));
  const targets = new Map<string, Target>();

  for (const [target, limits] of limited) {
    const unplaced = wishes.filter(({ job, wanted }) => !targets.has(job) && wanted.includes(target));
    const jobs = unplaced.slice(0, room - targets.size).map(({ job }) => job);
    if (jobs.length === 0) continue;
    const request = { batch: head.id, grant, jobs, ...limits, until: clock.now() + 2 * pauseMs + 10 * SECOND };
    for (const job of await askForSeats({ ledger, clock }, head, target, request)) targets.set(job, target);
  }
  for (const { job, wanted } of wishes) {
    if (targets.size < room && !wanted.some((target) => limited.has(target))) targets.set(job, DEFAULT_TARGET);
  }
  const turnedAway = targets.size < room ? wishes.find(({ job }) => !targets.has(job)) : undefined;
  return { targets, crowded: turnedAway && { targets: turnedAway.wanted, until: clock.now() + pauseMs } };
}

async function askForSeats(
  { ledger, clock }: Pick<Services, 'ledger' | 'clock'>,
  head: Head,
  target: Target,
  request: SeatRequest,
): Promise<string[]> {
  let seated: string[] = [];
  await ledger.seatings.update(digest(...identityOf(head, target)), async (stored) => {
    const seating = stored ?? { seats: {}, queue: {} };
    await freeSeats(ledger, seating, target);
    seated = takeSeats(seating, request, clock.now());
    return seating;
  });
  return seated;
}

async function freeSeats(ledger: Ledger, { seats }: Seating, target: Target): Promise<void> {
  const pages = new Map<string, Page | undefined>();
  for (const [job, grant] of Object.entries(seats)) {
    const { batch = '', item = 0 } = parseJobName(job) ?? {};
    const key = `${batch}/${pageOf(item)}`;
    if (!pages.has(key)) pages.set(key, await ledger.pages(batch).read(String(pageOf(item))));
    const page = pages.get(key);
    // With no page, the batch has either been deleted or is just about to make it.
    const isTaken = page ? isSeatTaken(page, target, job, grant) : await ledger.heads.read(batch);
    if (!isTaken) delete seats[job];
  }
}
