// Records what each item's data is, before the item has a job. An ETag changes with every write, so a later batch that
// sees the same names and ETags knows that the job read those very blobs, whenever it ran.

import { BlobSurvey } from '../../azureml/storage/blob-survey.ts';
import type { Connection } from '../../azureml/transport/connection.ts';
import type { Item } from '../../core/state/item.ts';
import type { WhyNotReused } from '../../core/state/not-reused.ts';
import { pageOf } from '../../core/state/page.ts';
import type { Table } from '../../ledger/table.ts';
import { digest } from '../../support/digest.ts';
import { hasData, stampKey, stampOfAddresses, type Work } from './work.ts';

/** What an earlier job must have to stand for an item. */
export interface Wanted {
  fingerprint: string;
  /** Any one of these. */
  stamps: string[];
}

/** Stamps items of one page that have not started. Gives, by item number, what each wants or why it must run. */
type Stamper = (works: [Item, Work][]) => Promise<Map<number, Wanted | WhyNotReused>>;

/** The stamp of data that could not be listed. It matches none. */
const UNKNOWN = '';

export function stamperOf(connection: Connection, table: Table<Record<string, string>>): Stamper {
  // Each upload writes all its files anew, so only their content tells that they are the same.
  const uploads = new BlobSurvey(connection, ({ contentDigest }) => contentDigest);
  const datastores = new BlobSurvey(connection, ({ etag }) => etag);

  return async (works) => {
    const seen = new Map([
      ...(await uploads.look(works.flatMap(([, { uploaded }]) => uploaded))),
      ...(await datastores.look(works.flatMap(([, { stored }]) => stored))),
    ]);
    const stamped = works.map(([item, work]) => {
      const found = [...work.uploaded, ...work.stored].map((address) => {
        const surveyed = seen.get(address);
        return typeof surveyed === 'object' ? surveyed.digest : address;
      });
      const trouble = work.stored.map((address) => seen.get(address)).find((each) => typeof each === 'string');
      return { item, work, trouble, key: stampKey(item, work), stamp: trouble ? UNKNOWN : digest(...found) };
    });

    const fresh = stamped.filter(({ work }) => hasData(work));
    const entries = Object.fromEntries(fresh.map(({ key, stamp }) => [key, stamp]));
    // The first stamp stands, since a rival driver may have submitted the item since.
    const recorded =
      fresh[0] && (await table.update(String(pageOf(fresh[0].item.number)), (first) => ({ ...entries, ...first })));

    return new Map(
      stamped.map(({ item, work, trouble, key, stamp }): [number, Wanted | WhyNotReused] => {
        if (trouble) return [item.number, trouble];
        // Later batches will take a reused job for one that read what is recorded here.
        if (work.stored.length > 0 && recorded?.[key] !== stamp) return [item.number, 'changed'];
        return [item.number, { fingerprint: work.fingerprint, stamps: [stamp, stampOfAddresses(work) ?? stamp] }];
      }),
    );
  };
}
