// Pages are made when they are first needed, from the batch's source.

import { batchIdOf, isThenId, shownNumber } from '../../core/batch/ids.ts';
import { targetName } from '../../core/batch/targets.ts';
import type { News } from '../../core/loop/news.ts';
import { setbacksOf, tallyPage, tallyThen } from '../../core/loop/tally-page.ts';
import { tallySigns } from '../../core/loop/tally-targets.ts';
import type { Head } from '../../core/state/head.ts';
import { type Item, type Live, liveAttempts } from '../../core/state/item.ts';
import { catchUp } from '../../core/state/orders.ts';
import { PAGE_SIZE, type Page, pageLength } from '../../core/state/page.ts';
import { THEN_PAGE_1, thenPageFromFormat1 } from '../../ledger/format-1.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Versioned } from '../../ledger/table.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import type { Services } from '../services.ts';
import { readSpec } from '../specs/revisions.ts';
import { sourceOf } from '../specs/sources.ts';
import { setPrices } from '../targets/pricing.ts';

/** The page as it stands under the head's orders, whether or not it has been stored. */
export async function readPage(ledger: Ledger, head: Head, number: number): Promise<Page> {
  return upToDate(ledger, head, number, await ledger.pages(head.id).read(String(number)));
}

/** Stores what `change` does to the page. After a conflict it runs again, on the newer page. */
export function changePage(ledger: Ledger, head: Head, number: number, change: (page: Page) => void): Promise<Page> {
  return ledger.pages(head.id).update(String(number), async (stored) => {
    const page = await upToDate(ledger, head, number, stored);
    change(page);
    return page;
  });
}

async function upToDate(ledger: Ledger, head: Head, number: number, stored: Page | undefined): Promise<Page> {
  const page = stored ?? (await makePage(ledger, head, number));
  catchUp(page, head);
  return page;
}

/** A deleted batch has no spec, so an activity that outlives it cannot make its pages again. */
export async function makePage(ledger: Ledger, head: Head, number: number): Promise<Page> {
  const source = sourceOf(ledger, head, await readSpec(ledger, head.id, head.revision));
  const earlier =
    isThenId(head.id) && (await ledger.pages(batchIdOf(head.id)).read(String(THEN_PAGE_1)).catch(skipUnreadable));
  if (earlier) return thenPageFromFormat1(earlier);
  const numbers = Array.from({ length: pageLength(number, head.total) }, (_, at) => number * PAGE_SIZE + at);
  return { number, items: await source.items(numbers), orders: 0, grant: 0 };
}

/** Does what `changePage` does, and logs what became of the live attempts once that is stored. */
export async function changeAttempts(
  { ledger, log, prices }: Services,
  head: Head,
  number: number,
  change: (page: Page) => void,
): Promise<Page> {
  let before: (Live & { status: string | undefined })[] = [];
  const page = await changePage(ledger, head, number, (page) => {
    before = liveAttempts(page.items).map((live) => ({ ...live, status: live.attempt.status }));
    const attempts = liveAttempts([...page.items, ...(page.packs ?? [])]).map(({ attempt }) => attempt);
    change(page);
    setPrices({ prices }, head, page, attempts);
  });
  for (const { item, attempt, status: earlier } of before) {
    const { job, status, end } = attempt;
    const about = {
      batch: batchIdOf(head.id),
      stage: head.stage?.name,
      item: shownNumber(head.id, item.number),
      attempt: item.attempts.length,
      job,
      status,
    };
    if (end) log?.({ event: 'attempt.ended', ...about, cause: end.failure?.cause });
    else if (status !== earlier) log?.({ event: 'job.changed', ...about });
  }
  return page;
}

export async function readStoredPages(ledger: Ledger, batch: string, numbers: number[]): Promise<Versioned<Page>[]> {
  const stored = await Promise.all(
    [...new Set(numbers)].map((page) => ledger.pages(batch).readVersioned(String(page))),
  );
  return stored.flatMap((record) => record ?? []);
}

export function newsOf(stored: Versioned<Page>[], { id, steering, policy }: Head, now: number): News['pages'] {
  const targets = policy.targets?.map(targetName);
  return stored.map(({ value: page, version }) => ({
    number: page.number,
    tally: {
      ...tallyPage(page, version, now, steering),
      ...(targets && { signs: tallySigns(page, targets, now) }),
      ...(isThenId(id) && { then: tallyThen(page.items[0] as Item) }),
    },
    setbacks: setbacksOf(page),
  }));
}
