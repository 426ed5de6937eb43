import { isOutOfAttempts } from '../attempts/retry-policy.ts';
import type { Grant, Head, Order } from './head.ts';
import { type Item, liveAttempt, nextJobName, THEN_ITEM } from './item.ts';
import type { Manifest } from './then.ts';

export const PAGE_SIZE = 250;

/** As many attempts share a tag as one page of Azure's listings holds. */
const ATTEMPTS_PER_TAG = 50;

/** A run of consecutive items. It is the unit of storage and of work: one activity handles one page. */
export interface Page {
  number: number;
  items: Item[];
  /** How many of the head's orders it has carried out. */
  orders: number;
  /** The number of the last grant that it spent. */
  grant: number;
  /** While the batch is on hold: the only items that may start. */
  only?: number[];
  /** On the merge's page. */
  manifest?: Manifest;
  /** Items were ready at its last grant, and found no seat on these computes. It asks again after `until`. */
  crowded?: { computes: string[]; until: number };
}

/** Which attempts may be recorded, where computes have limits. */
export interface Placement {
  /** By job name: the compute on which it has a seat, or undefined if it needs none. */
  computes: Map<string, string | undefined>;
  crowded?: Page['crowded'];
}

export const pageOf = (item: number): number => Math.floor(item / PAGE_SIZE);
export const THEN_PAGE = pageOf(THEN_ITEM);
export const countPages = (total: number): number => Math.ceil(total / PAGE_SIZE);
export const pageLength = (page: number, total: number): number =>
  page === THEN_PAGE ? 1 : Math.min(PAGE_SIZE, total - page * PAGE_SIZE);

export function makePage(number: number, total: number, itemAt: (item: number) => Item): Page {
  const items = Array.from({ length: pageLength(number, total) }, (_, at) => itemAt(number * PAGE_SIZE + at));
  return { number, items, orders: 0, grant: 0 };
}

/** Carries out the orders that the page has not seen. A page made late catches up on all of them. */
export function catchUp(page: Page, orders: Order[]): void {
  for (const order of orders.slice(page.orders)) {
    const named = order.items && new Set(order.items);
    const items = page.items.filter((item) => named?.has(item.number) ?? true);
    switch (order.kind) {
      case 'cancel':
        for (const item of items) stopItem(item, 'canceled');
        break;
      case 'retry':
        for (const item of items) reopenItem(item, order);
        if (page.number === THEN_PAGE) page.items.forEach(withdrawManifest);
        delete page.only;
        break;
      case 'hold':
        page.only = items.map((item) => item.number);
        break;
      case 'release':
        delete page.only;
        break;
    }
    page.orders++;
  }
}

export function stopItem(item: Item, as: 'canceled' | 'stopped'): void {
  if (item.state === 'waiting') item.state = as;
  const attempt = liveAttempt(item);
  if (!attempt) return;
  item.stopAs = as;
  if (attempt.resend && !attempt.cancel) attempt.resend.at = 0;
  attempt.cancel ??= { why: 'order', sends: 0, nextAt: 0 };
}

function reopenItem(item: Item, order: Order): void {
  // Its metric may be readable now, and reading it again costs no job.
  if (item.reading?.refusal) delete item.reading;
  const fellShort = item.state === 'failed' || item.state === 'canceled' || item.stopAs === 'canceled';
  const isDone = item.state === 'succeeded' || item.state === 'stopped';
  if (isDone ? !order.items : !fellShort) return;
  // A job that is still live keeps its place. It is replaced only once it has ended.
  item.state = liveAttempt(item) ? 'active' : 'waiting';
  item.budgetFrom = item.attempts.length;
  delete item.stopAs;
  delete item.readyAt;
  if (order.revised) delete item.overrides;
}

/** The items may now change, so the merge must wait for a new one. */
function withdrawManifest(merge: Item): void {
  if (merge.state !== 'succeeded') merge.undecided = true;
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
 * Records new attempts, no more than the page's grant allows. This is the only way that an
 * attempt comes to be, and each grant is spent once, so no number of drivers can exceed the batch's concurrency.
 */
export function spendGrant(page: Page, head: Head, grant: Grant, now: number, placement?: Placement): void {
  // A page ahead of `head` shows that this reading of the head is out of date.
  if (grant.number <= page.grant || page.orders > head.orders.length) return;
  page.grant = grant.number;
  if (head.paused) return;

  for (const item of startable(page)) if (isOutOfAttempts(item, head.policy)) item.state = 'failed';
  page.crowded = placement?.crowded;
  const ready = readyItems(page, now).filter((item) => placement?.computes.has(nextJobName(head.id, item)) ?? true);
  let recorded = page.items.reduce((sum, item) => sum + item.attempts.length, 0);
  for (const item of ready.slice(0, grant.slots)) {
    const job = nextJobName(head.id, item);
    item.state = 'active';
    delete item.readyAt;
    item.attempts.push({
      job,
      tag: `amlherd-${head.id}-${page.number}-${Math.floor(recorded++ / ATTEMPTS_PER_TAG)}`,
      revision: head.revision,
      overrides: item.overrides,
      compute: placement?.computes.get(job),
      recordedAt: now,
      resend: { failures: 0, at: now },
    });
  }
}
