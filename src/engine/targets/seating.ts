// Finds seats for the attempts that a page is about to record. `core/admission/seats.ts` explains them.

import { factsOf } from '../../azureml/jobs/jobs.ts';
import { type Placement, type PlannedPack, readyItems } from '../../core/admission/grants.ts';
import { slotsByHealth } from '../../core/admission/health.ts';
import { type Seating, type SeatRequest, type SeatTest, seatTestOf, takeSeats } from '../../core/admission/seats.ts';
import { identityOf, limitedTargets, targetsFor } from '../../core/admission/targets.ts';
import { type Site, siteOf } from '../../core/base/site.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import { batchIdOf, parseJobName } from '../../core/batch/ids.ts';
import { DRIVER_GRACE_MS } from '../../core/loop/control.ts';
import { shortestPauseMs } from '../../core/loop/polling.ts';
import type { Grant, Head } from '../../core/state/head.ts';
import { type Attempt, type Item, isTerminal, nextJobName } from '../../core/state/item.ts';
import { type Page, pageOf } from '../../core/state/page.ts';
import { jobsOn } from '../../core/state/page-jobs.ts';
import { DEFAULT_TARGET, type Target } from '../../core/state/target.ts';
import { choiceIn, choiceOf } from '../../core/state/targets.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { digest } from '../../support/digest.ts';
import { readPage } from '../pages/pages.ts';
import type { Services } from '../services.ts';
import { readSpec } from '../specs/revisions.ts';
import { sourceOf } from '../specs/sources.ts';

/** What keeps a page's jobs from some of its batch's workspaces. */
export interface Bounds {
  /** Where an item's data and checkpoint let it run. Undefined for anywhere. */
  sitesFor(item: Item): Site[] | undefined;
  /** How many jobs a workspace can be sent just now. */
  roomIn(site: Site): number;
}

/** Undefined where no target has a limit, and any item may start. */
export async function place(
  services: Services,
  head: Head,
  number: number,
  { number: grant, slots: room }: Grant,
  { sitesFor, roomIn }: Bounds,
  packs?: PlannedPack[],
): Promise<Placement | undefined> {
  const { ledger, clock, caps } = services;
  const limited = limitedTargets(head, caps);
  if (limited.size === 0 || head.paused) return undefined;

  const spec = await readSpec(ledger, head.id, head.revision);
  const page = await readPage(ledger, head, number);
  const [source, choice] = [sourceOf(ledger, head, spec), choiceOf(head)];
  // The members of a pack are alike in where they may run, so the first speaks for all.
  const ready =
    packs?.flatMap(({ job, members: [first] }) => (first ? { job, item: first.item } : [])) ??
    readyItems(page, clock.now()).map((item) => ({ job: nextJobName(head.id, item), item }));
  const wishes = (page.grant < grant ? ready : []).map(({ job, item }) => {
    const [work, sites] = [source.workOf(item), sitesFor(item)];
    const wanted = targetsFor(item, 'job' in work ? work.job : undefined, spec, choice && choiceIn(sites, choice));
    return { job, sites, wanted };
  });
  const pauseMs = Math.round(Math.max(shortestPauseMs(head, clock.now()), head.look.pauseMs));
  const seats: Placement['seats'] = new Map();
  let isPaced = false;

  for (const [target, { slots, cap }] of limited) {
    const limits = { slots: Math.min(slots, slotsByHealth(head, target, clock.now())), cap };
    const unplaced = wishes.filter(({ job, wanted }) => !seats.has(job) && wanted.includes(target));
    const sent = [...seats.values()].filter((seat) => siteOf(seat.target) === siteOf(target)).length;
    const asking = unplaced.slice(0, Math.min(room - seats.size, roomIn(siteOf(target)) - sent));
    if (asking.length === 0 || limits.slots === 0) continue;
    const request = {
      batch: batchIdOf(head.id),
      grant,
      jobs: asking.map(({ job }) => job),
      ...limits,
      until: clock.now() + 2 * pauseMs + 10 * SECOND,
    };
    const seated = new Set(await askForSeats(services, head, target, request));
    for (const { job, sites } of asking) if (seated.has(job)) seats.set(job, { target, ...(sites && { sites }) });
    isPaced ||= seated.size === asking.length && asking.length < unplaced.length;
  }
  for (const { job, wanted } of wishes) {
    if (seats.size < room && !wanted.some((target) => limited.has(target))) seats.set(job, { target: DEFAULT_TARGET });
  }
  const turnedAway = seats.size < room && !isPaced ? wishes.find(({ job }) => !seats.has(job)) : undefined;
  return { seats, crowded: turnedAway && { targets: turnedAway.wanted, until: clock.now() + pauseMs } };
}

/** A batch that was abandoned may have lost the seat of an attempt that had no job yet. Says whether it has one now. */
export async function regainSeat(
  services: Services,
  head: Head,
  { job, target, recordedAt }: Attempt,
): Promise<boolean> {
  const limits = limitedTargets(head, services.caps).get(target);
  const now = services.clock.now();
  if (!limits || now - recordedAt < DRIVER_GRACE_MS) return true;
  const request = { batch: batchIdOf(head.id), grant: 0, jobs: [job], ...limits, until: now + 2 * MINUTE };
  return (await askForSeats(services, head, target, request)).length > 0;
}

async function askForSeats(services: Services, head: Head, target: Target, request: SeatRequest): Promise<string[]> {
  let seated: string[] = [];
  await services.ledger.seatings.update(digest(...identityOf(head, target)), async (stored) => {
    const seating = stored ?? { seats: {}, queue: {} };
    await freeSeats(services, head, seating, target);
    seated = takeSeats(seating, request, services.clock.now());
    return seating;
  });
  return seated;
}

/** A batch that is this late for its round is not watching its jobs. */
const LATE_MS = 10 * SECOND;

/** Azure is asked about an unwatched seat no more often than this, and about ten a second in all. */
const CHECK_PAUSE_MS = { least: 3 * SECOND, perSeat: 100 };

/** A seat's page says when it is free. If that page is damaged, or nobody drives its batch, Azure is asked instead. */
async function freeSeats(
  { ledger, clock, connect }: Services,
  asker: Head,
  seating: Seating,
  target: Target,
): Promise<void> {
  const pages = new Map<string, (Page & { isTaken: SeatTest }) | undefined | 'unreadable'>();
  const heads = new Map<string, Head | undefined | 'unreadable'>([[asker.id, asker]]);
  const orUnreadable = (error: unknown): 'unreadable' => skipUnreadable(error) ?? 'unreadable';
  const read = async (batch: string, number: number) => {
    const page = await ledger.pages(batch).read(String(number));
    return page && { ...page, isTaken: seatTestOf(page) };
  };
  const isSame = (head: Head, other: Target): boolean =>
    identityOf(head, other).join() === identityOf(asker, target).join();
  const unwatched: { job: string; isAbandoned: boolean }[] = [];

  for (const [job, grant] of Object.entries(seating.seats)) {
    const { batch = '', item = 0 } = parseJobName(job) ?? {};
    const key = `${batch}/${pageOf(item)}`;
    if (!pages.has(key)) pages.set(key, await read(batch, pageOf(item)).catch(orUnreadable));
    if (!heads.has(batch)) heads.set(batch, await ledger.heads.read(batch).catch(orUnreadable));
    const [page, head] = [pages.get(key), heads.get(batch)];
    if (page === 'unreadable' || head === 'unreadable') unwatched.push({ job, isAbandoned: true });
    // With no page, the batch is just about to make it.
    else if (!head || (page && !page.isTaken(job, grant, (other) => isSame(head, other)))) delete seating.seats[job];
    else if (head !== asker && clock.now() > head.driver.dueAt - DRIVER_GRACE_MS + LATE_MS) {
      // An attempt this young would be sent with no second look at its seat: see `regainSeat`.
      const { recordedAt = 0 } = (page && jobsOn(page).find((attempt) => attempt.job === job)) ?? {};
      unwatched.push({ job, isAbandoned: clock.now() > Math.max(head.driver.dueAt, recordedAt + DRIVER_GRACE_MS) });
    }
  }

  const pauseMs = Math.max(CHECK_PAUSE_MS.least, CHECK_PAUSE_MS.perSeat * unwatched.length);
  if (unwatched.length === 0 || Math.abs(clock.now() - (seating.checkedAt ?? 0)) < pauseMs) return;
  seating.checkedAt = clock.now();
  const { jobs } = (await connect(asker.workspace)).at(siteOf(target));
  await Promise.all(
    unwatched.map(async ({ job, isAbandoned }) => {
      const found = await jobs.get(job);
      if (found.kind === 'found' ? isTerminal(factsOf(found).status) : found.kind === 'missing' && isAbandoned)
        delete seating.seats[job];
    }),
  );
}
