// Finds seats for the attempts that a page is about to record. `core/seats.ts` explains them.

import { digest } from '../batches/intake/intake.ts';
import {
  computesFor,
  isSeatTaken,
  type Seating,
  type SeatRequest,
  seatName,
  takeSeats,
} from '../core/admission/seats.ts';
import { SECOND } from '../core/base/time.ts';
import { workspacePath } from '../core/base/workspace-id.ts';
import { soonMs } from '../core/loop/round.ts';
import type { Grant, Head } from '../core/state/head.ts';
import { nextJobName, parseJobName } from '../core/state/item.ts';
import { type Page, type Placement, pageOf, readyItems } from '../core/state/page.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { readPage, readSpec } from './pages.ts';
import type { Services } from './services.ts';

/** Undefined where no compute has a limit, and any item may start. */
export async function place(
  services: Services,
  head: Head,
  number: number,
  { number: grant, slots: room }: Grant,
): Promise<Placement | undefined> {
  const { ledger, clock, caps = new Map<string, number>() } = services;
  const slots = new Map(head.policy.targets?.map(({ compute, slots }) => [seatName(compute), slots]));
  const limited = new Set([...slots.keys(), ...caps.keys()]);
  if (limited.size === 0 || head.paused) return undefined;

  const spec = await readSpec(ledger, head.id, head.revision);
  const page = await readPage(ledger, head, number);
  const ready = page.grant < grant ? readyItems(page, clock.now()) : [];
  const wishes = ready.map((item) => ({ job: nextJobName(head.id, item), computes: computesFor(item, spec) }));
  const pauseMs = Math.round(Math.max(soonMs(head, clock.now()), head.look.pauseMs));
  const computes = new Map<string, string | undefined>();

  for (const compute of limited) {
    const unplaced = wishes.filter(({ job, computes: wanted }) => !computes.has(job) && wanted.includes(compute));
    const jobs = unplaced.slice(0, room - computes.size).map(({ job }) => job);
    if (jobs.length === 0) continue;
    const limits = { slots: slots.get(compute) ?? Infinity, cap: caps.get(compute) ?? Infinity };
    const request = { batch: head.id, grant, jobs, ...limits, until: clock.now() + 2 * pauseMs + 10 * SECOND };
    for (const job of await askForSeats(services, head, compute, request)) computes.set(job, compute);
  }
  for (const { job, computes: wanted } of wishes) {
    if (computes.size < room && !wanted.some((compute) => limited.has(compute))) computes.set(job, undefined);
  }
  const turnedAway = computes.size < room ? wishes.find(({ job }) => !computes.has(job)) : undefined;
  return { computes, crowded: turnedAway && { computes: turnedAway.computes, until: clock.now() + pauseMs } };
}

async function askForSeats(services: Services, head: Head, compute: string, request: SeatRequest): Promise<string[]> {
  const { ledger, clock } = services;
  let seated: string[] = [];
  await ledger.seatings.update(digest(workspacePath(head.workspace).toLowerCase(), compute), async (stored) => {
    const seating = stored ?? { seats: {}, queue: {} };
    await freeSeats(ledger, seating, compute);
    seated = takeSeats(seating, request, clock.now());
    return seating;
  });
  return seated;
}

async function freeSeats(ledger: Ledger, { seats }: Seating, compute: string): Promise<void> {
  const pages = new Map<string, Page | undefined>();
  for (const [job, grant] of Object.entries(seats)) {
    const { batch = '', item = 0 } = parseJobName(job) ?? {};
    const key = `${batch}/${pageOf(item)}`;
    if (!pages.has(key)) pages.set(key, await ledger.pages(batch).read(String(pageOf(item))));
    const page = pages.get(key);
    // With no page, the batch has either been deleted or is just about to make it.
    const isTaken = page ? isSeatTaken(page, compute, job, grant) : await ledger.heads.read(batch);
    if (!isTaken) delete seats[job];
  }
}
