// How pages carry out the orders in their batch's head.

import { rewindPage } from './clock-step.ts';
import { correctItem } from './corrections.ts';
import type { Head, Order } from './head.ts';
import { type Item, liveAttempt, stopItem } from './item.ts';
import { type Page, pageOf } from './page.ts';
import { forwardCancels } from './page-jobs.ts';
import { pagesWhere } from './shelves.ts';
import { isOpen, type Tally } from './tally.ts';

export function giveOrder(head: Head, order: Omit<Order, 'number'>): void {
  head.orders.push({ number: ++head.lastOrder, ...order });
}

/** Carries out the orders that the page has not seen. A page made late catches up on all that still stand. */
export function catchUp(page: Page, { orders, lastOrder }: Head): void {
  for (const order of orders.filter(({ number }) => number > page.orders)) {
    const named = order.items && new Set(order.items.filter((item) => pageOf(item) === page.number));
    const items = page.items.filter((item) => named?.has(item.number) ?? true);
    switch (order.kind) {
      case 'cancel':
        for (const item of items) cancelItem(item);
        forwardCancels(page, !named);
        break;
      case 'retry':
        for (const item of page.items) {
          const params = order.corrections?.[item.number];
          if (params) correctItem(item, params);
        }
        for (const item of items) reopenItem(item, order);
        delete page.only;
        break;
      case 'hold':
        page.only = items.map((item) => item.number);
        break;
      case 'release':
        delete page.only;
        break;
      case 'rewind':
        if (order.step) rewindPage(page, order.step);
        break;
      default:
        throw new Error(`An order of the kind ${order.kind satisfies never} cannot be carried out`);
    }
  }
  page.orders = Math.max(page.orders, lastOrder);
}

/** A cancel that is ordered again goes out at once, however often it has failed. */
function cancelItem(item: Item): void {
  stopItem(item, 'canceled');
  const { cancel, resend } = liveAttempt(item) ?? {};
  if (cancel) cancel.nextAt = 0;
  if (resend) resend.at = 0;
}

function reopenItem(item: Item, order: Order): void {
  // Its metric may be readable now, and reading it again costs no job.
  if (item.reading?.refusal) delete item.reading;
  const fellShort = item.state === 'failed' || item.state === 'canceled' || item.stopAs === 'canceled';
  const isDone = item.state === 'succeeded' || item.state === 'stopped';
  if (isDone ? !order.items : !fellShort) return;
  // A job that is still live keeps its place. It is replaced only once it has ended.
  const live = liveAttempt(item);
  item.state = live ? 'active' : 'waiting';
  // A stray is waited for afresh, or the item would be given up on again at once.
  if (live?.cancel) live.cancel = { ...live.cancel, firstSentAt: undefined, nextAt: 0 };
  item.budgetFrom = item.attempts.length;
  delete item.stopAs;
  delete item.readyAt;
  if (order.revised) delete item.overrides;
}

/**
 * Tells whether a page with that tally has an order to carry out now. Any other order would change nothing on it, and
 * can wait until it is visited for another reason. So a command costs what it touches, and not the batch's size.
 */
export function concernsOf(head: Head): (page: number, tally: Tally | undefined) => boolean {
  const lastNaming = new Map<number, number>();
  let [lastForAll, lastRetryOfAll] = [0, 0];
  for (const { number, kind, items, corrections = {} } of head.orders) {
    for (const item of Object.keys(corrections)) lastNaming.set(pageOf(Number(item)), number);
    for (const item of items ?? []) lastNaming.set(pageOf(item), number);
    if (!items || kind === 'hold') lastForAll = number;
    if (kind === 'retry' && !items) lastRetryOfAll = number;
  }
  return (page, tally) => {
    if (!tally) return head.adopts === true || lastNaming.has(page);
    const fellShort = tally.counts.failed || tally.counts.canceled || tally.refusals?.metric || tally.unreadable;
    const concerning = [lastNaming.get(page), isOpen(tally) && lastForAll, fellShort && lastRetryOfAll];
    return concerning.some((number) => number && number > tally.orders);
  };
}

/** The items that a standing order names to be canceled, and no later one to be retried. */
export function canceledByName({ orders }: Head): Set<number> {
  const canceled = new Set<number>();
  for (const { kind, items } of orders) {
    if (kind === 'cancel') for (const item of items ?? []) canceled.add(item);
    if (kind === 'retry') for (const item of items ?? canceled) canceled.delete(item);
  }
  return canceled;
}

export function pagesBehind(head: Head): number[] {
  const concerns = concernsOf(head);
  return pagesWhere(head, (tally, page) => concerns(page, tally));
}

/**
 * Call it when no page is behind. What remains is for the pages that have not been made: the orders for the whole batch
 * since its last retry, which leaves an untouched item as it was at first.
 */
export function forgetOrders(head: Head): void {
  if (Object.values(head.tallies).some((tally) => tally.unreadable)) return;
  const standing = head.orders.filter(({ kind, items }) => (items ? kind === 'hold' : kind !== 'rewind'));
  const since = standing.slice(standing.findLastIndex(({ kind }) => kind === 'retry') + 1);
  const cancel = since.findLast(({ kind }) => kind === 'cancel');
  const hold = head.hold === undefined ? undefined : since.findLast(({ kind }) => kind === 'hold');
  head.orders = since.filter((order) => order === cancel || order === hold);
}
