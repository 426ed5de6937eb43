// Which pages may start attempts. The grants, the timer and what `status` says all follow from one list of gates.

import { NEVER } from '../base/time.ts';
import { sizePacks } from '../packs/sizing.ts';
import type { Head } from '../state/head.ts';
import { pageLength } from '../state/page.ts';
import { unshelvedPages } from '../state/shelves.ts';
import { untouchedState } from '../state/totals.ts';
import type { Gate, Limit } from './gate.ts';
import { backoff } from './gates/backoff.ts';
import { concurrency } from './gates/concurrency.ts';
import { ending } from './gates/ending.ts';
import { firstPacks } from './gates/first-packs.ts';
import { hold } from './gates/hold.ts';
import { orders } from './gates/orders.ts';
import { paused } from './gates/paused.ts';
import { quota } from './gates/quota.ts';
import { seats } from './gates/seats.ts';
import { strict } from './gates/strict.ts';
import { targets } from './gates/targets.ts';
import { unanswered } from './gates/unanswered.ts';
import { unreadable } from './gates/unreadable.ts';

/** Where several gates give a reason, the first is shown. */
const GATES: Gate[] = [
  ending,
  unreadable,
  paused,
  strict,
  orders,
  concurrency,
  unanswered,
  targets,
  quota,
  seats,
  hold,
  firstPacks,
  backoff,
];

/** Bounds a wave, and with it the orchestration's history. */
const MAX_SLOTS_PER_WAVE = 200;

const limitsOf = (head: Head): Limit[] => GATES.flatMap((gate) => gate(head));

/** A page with items to start, and the limits that apply to it alone. */
interface Applicant {
  page: number;
  wanted: number;
  limits: Limit[];
}

/** Earlier pages come first, and so retries come before items that have not been tried. */
function applicants(head: Head): { shared: Limit[]; pages: Applicant[] } {
  const limits = new Map<Limit['on'], Limit[]>();
  for (const limit of limitsOf(head)) limits.set(limit.on, [...(limits.get(limit.on) ?? []), limit]);
  const isUntouchedWanted = untouchedState(head.orders) === 'waiting';
  const pages = unshelvedPages(head).flatMap((page) => {
    const tally = head.tallies[page];
    const wanted = tally ? tally.startable?.count : isUntouchedWanted && pageLength(page, head.total);
    return wanted && !(page in head.grants) ? { page, wanted, limits: limits.get(tally ? page : 'unmade') ?? [] } : [];
  });
  return { shared: limits.get(undefined) ?? [], pages };
}

/**
 * Turns what pages want from items into jobs. Items too few to fill a pack wait for those that their page's live packs
 * may yet return, unless there are slots to spare.
 */
function inJobs(head: Head, pages: Applicant[]): Applicant[] {
  if (!head.policy.pack) return pages;
  const size = sizePacks(head, head.policy.pack).items;
  const canWait = ({ page, wanted }: Applicant): number => Number(wanted < size && Boolean(head.tallies[page]?.live));
  return pages
    .sort((a, b) => canWait(a) - canWait(b))
    .map((applicant) => ({ ...applicant, wanted: Math.max(1, Math.floor(applicant.wanted / size)) }));
}

const roomUnder = (limits: Limit[], now: number): number =>
  Math.min(...limits.map(({ room, until = NEVER }) => (until > now ? room : Infinity)));

const opensAt = (limits: Limit[]): number =>
  Math.max(0, ...limits.map(({ room, until = NEVER }) => (room > 0 ? 0 : until)));

export function grantSlots(head: Head, now: number): void {
  const { shared, pages } = applicants(head);
  let free = Math.min(MAX_SLOTS_PER_WAVE, roomUnder(shared, now));
  for (const { page, wanted, limits } of inJobs(head, pages)) {
    const slots = Math.min(free, wanted, roomUnder(limits, now));
    if (slots <= 0) continue;
    head.grants[page] = { number: ++head.lastGrant, slots };
    free -= slots;
  }
}

/** When a page can next be granted slots, if nothing changes but the time. */
export function nextAdmissionAt(head: Head): number {
  const { shared, pages } = applicants(head);
  return Math.max(opensAt(shared), Math.min(...pages.map(({ limits }) => opensAt(limits))));
}

export const whyHeldBack = (head: Head): string | undefined => limitsOf(head).find(({ reason }) => reason)?.reason;
