// How a page spends the slots that it was granted.

import { isOutOfAttempts } from '../attempts/retry-policy.ts';
import { takeCorrection } from '../state/corrections.ts';
import type { Grant, Head } from '../state/head.ts';
import { type Attempt, type Item, nextJobName } from '../state/item.ts';
import type { Pack } from '../state/pack.ts';
import type { Page } from '../state/page.ts';
import { jobsOn } from '../state/page-jobs.ts';
import { DEFAULT_TARGET } from '../state/target.ts';

/** As many attempts share a tag as one page of Azure's listings holds. */
const ATTEMPTS_PER_TAG = 50;

/** Which attempts may be recorded, where targets have limits. */
export interface Placement {
  /** By job name. */
  seats: Map<string, Pick<Attempt, 'target' | 'sites'>>;
  crowded?: Page['crowded'];
}

/** Fewer packs than this are fetched by name, which is never behind. */
const PACKS_WORTH_A_TAG = 5;

/** A pack that is yet to be recorded. */
export interface PlannedPack {
  job: string;
  rules: Pack['rules'];
  members: { item: Item; outputs?: Record<string, string> }[];
}

/** The items that will start when they have a slot and their pause is over. */
export function startable(page: Page): Item[] {
  return page.items.filter(
    (item) => item.state === 'waiting' && !item.undecided && (page.only?.includes(item.number) ?? true),
  );
}

export function readyItems(page: Page, now: number): Item[] {
  return startable(page).filter(({ readyAt = 0 }) => readyAt <= now);
}

/**
 * Records new attempts, in no more jobs than the page's grant allows. This is the only way that an attempt comes to be,
 * and each grant is spent once, so no number of drivers can exceed the batch's concurrency.
 */
export function spendGrant(
  page: Page,
  head: Head,
  grant: Grant,
  now: number,
  { placement, packs }: { placement?: Placement; packs?: PlannedPack[] } = {},
): void {
  // A page ahead of `head` shows that this reading of the head is out of date.
  if (grant.number <= page.grant || page.orders > head.lastOrder) return;
  page.grant = grant.number;
  if (head.paused) return;

  for (const item of startable(page)) if (isOutOfAttempts(item, head)) item.state = 'failed';
  page.crowded = placement?.crowded;
  const isPlaced = (job: string): boolean => placement?.seats.has(job) ?? true;
  let recorded = jobsOn(page).length;
  const newJob = (job: string): NewAttempt => ({
    job,
    tag: `amlherd-${head.id}-${page.number}-${Math.floor(recorded++ / ATTEMPTS_PER_TAG)}`,
    ...(placement?.seats.get(job) ?? { target: DEFAULT_TARGET }),
    recordedAt: now,
    resend: { failures: 0, at: now },
  });

  if (!packs) {
    const ready = readyItems(page, now).filter((item) => isPlaced(nextJobName(head.id, item)));
    for (const item of ready.slice(0, grant.slots)) recordAttempt(item, head, newJob(nextJobName(head.id, item)));
    return;
  }
  for (const planned of packs.filter(({ job }) => isPlaced(job))) {
    const job = newJob(planned.job);
    if (packs.length < PACKS_WORTH_A_TAG) delete job.tag;
    recordPack(page, head, planned, job);
  }
}

type NewAttempt = Omit<Attempt, 'revision' | 'overrides'>;

export function recordAttempt(item: Item, { revision }: Head, fields: NewAttempt): Attempt {
  takeCorrection(item);
  item.state = 'active';
  delete item.readyAt;
  const attempt = { ...fields, revision, overrides: item.overrides };
  item.attempts.push(attempt);
  return attempt;
}

/** The plan was made from an earlier reading of the page, so it holds only for the items that are still ready. */
function recordPack(page: Page, head: Head, { rules, members }: PlannedPack, fields: NewAttempt): void {
  const { job, target, sites, recordedAt } = fields;
  const planned = new Map(members.map((member) => [member.item.number, member]));
  const ready = readyItems(page, recordedAt).filter(({ number }) => planned.has(number));
  if (!ready[0]) return;
  for (const item of ready) {
    const packed = { item: item.number, outputs: planned.get(item.number)?.outputs };
    recordAttempt(item, head, { job, target, ...(sites && { sites }), recordedAt, packed });
  }
  const attempts: Pack['attempts'] = [{ ...fields, revision: head.revision }];
  page.packs ??= [];
  page.packs.push({
    number: ready[0].number,
    params: {},
    template: 0,
    state: 'active',
    attempts,
    size: ready.length,
    rules,
  });
}
