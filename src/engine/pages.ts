// Pages are made when they are first needed, from the batch's source.

import type { Batch } from '../core/batch/batch.ts';
import { isUnlisted, itemAt, unreadRows, withFiles } from '../core/batch/layout.ts';
import type { Head } from '../core/state/head.ts';
import type { Item } from '../core/state/item.ts';
import { catchUp, makePage, type Page, THEN_PAGE } from '../core/state/page.ts';
import { newThenItem } from '../core/state/then.ts';
import type { Ledger, ResolvedSource } from '../ledger/ledger.ts';
import { withColumnNames } from '../spec/rows/column-names.ts';
import { noSuchBatch } from './lookup.ts';

export async function readSpec(ledger: Ledger, batch: string, revision: string): Promise<Batch> {
  const spec = await ledger.specs(batch).read(revision);
  if (!spec) throw noSuchBatch(batch);
  return asResolved(ledger, batch, spec);
}

/** The spec with the files and rows that the workspace listed for this batch, once it has. */
export async function asResolved(ledger: Ledger, batch: string, spec: Batch): Promise<Batch> {
  const resolved = isUnlisted(spec) && (await ledger.resolvedSources.read(batch));
  return resolved ? withResolved(spec, resolved) : spec;
}

export function withResolved(spec: Batch, { files, rows }: ResolvedSource): Batch {
  return withFiles(rows && unreadRows(spec) ? withColumnNames({ ...spec, rows }) : spec, files);
}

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
  const page = stored ?? makePage(number, head.total, await sourceOf(ledger, head, number));
  catchUp(page, head.orders);
  return page;
}

/** A deleted batch has no source, so an activity that outlives it cannot make its pages again. */
async function sourceOf(ledger: Ledger, head: Head, page: number): Promise<(number: number) => Item> {
  const spec = await readSpec(ledger, head.id, head.revision);
  if (page === THEN_PAGE) return newThenItem;
  if (!spec.adopt) return (number) => ({ number, ...itemAt(spec, number), state: 'waiting', attempts: [] });

  const adopted = (await ledger.resolvedSources.read(head.id))?.jobs;
  const tag = 'tag' in spec.adopt ? spec.adopt.tag.split('=')[0] : undefined;
  return (number) => {
    const found = adopted?.[number];
    if (!found) throw noSuchBatch(head.id);
    const { job, status, params } = found;
    const attempt = {
      job,
      tag,
      revision: head.revision,
      recordedAt: head.createdAt,
      status,
      statusAt: head.opening.at,
    };
    return { number, params, template: 0, state: 'active', attempts: [attempt] };
  };
}
