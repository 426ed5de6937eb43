// How pages carry out the orders in their batch's head.

import type { Head, Order } from './head.ts';
import type { Item } from './item.ts';
import { liveAttempt, stopItem } from './item.ts';
import type { Page } from './page.ts';
import { pageLength, pageOf, THEN_PAGE } from './page.ts';
import { pagesWhere } from './then.ts';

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
      default:
        throw new Error(`An order of the kind ${order.kind satisfies never} cannot be carried out`);
    }
    page.orders++;
  }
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

/** The items may now change, so the `then` job must wait for a new one. */
function withdrawManifest(then: Item): void {
  if (then.state !== 'succeeded') then.undecided = true;
}

/** The pages with orders to carry out. One that is unmade, or all succeeded, is spared the orders that name no item. */
export function pagesBehind(head: Head): number[] {
  const lastNamedBy = new Map<number, number>();
  head.orders.forEach(({ items = [] }, at) => {
    for (const item of items) lastNamedBy.set(pageOf(item), at + 1);
  });
  return pagesWhere(head, (tally, page) => {
    const isDone = tally?.counts.succeeded === pageLength(page, head.total) && !tally.refusals?.metric;
    const isSpared = tally ? isDone : !head.adopts;
    if (!tally && !isSpared) return true;
    return (tally?.orders ?? 0) < (isSpared ? (lastNamedBy.get(page) ?? 0) : head.orders.length);
  });
}
