// Where a batch's items come from.

import type { Adoption, Batch } from '../../core/batch/batch.ts';
import { withChunk } from '../../core/batch/given-files.ts';
import { itemAt } from '../../core/batch/layout.ts';
import type { Job } from '../../core/job/job.ts';
import type { Head } from '../../core/state/head.ts';
import type { Item } from '../../core/state/item.ts';
import { DEFAULT_TARGET } from '../../core/state/target.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { noSuchBatch } from '../heads/lookup.ts';
import { rowReader } from './stored-rows.ts';

/** What an item's attempts run: a job that the batch holds, or the definition of one that already ran. */
type Work = { job: Job; checkpoint: string[] } | { rerun: string };

interface Source {
  /** These items as they are before anything has happened to them. The same numbers always give the same items. */
  items(numbers: number[]): Promise<Item[]>;
  workOf(item: Item): Work;
}

export function sourceOf(ledger: Ledger, head: Head, spec: Batch): Source {
  return spec.adopt ? adoptedJobs(ledger, head, spec.adopt) : space(ledger, head, spec);
}

/** The batch's jobs, crossed with its rows and the points of its search. */
const space = (ledger: Ledger, { id }: Head, spec: Batch): Source => ({
  async items(numbers) {
    const withCells = spec.rows && 'records' in spec.rows ? rowReader(ledger, id, spec.rows) : undefined;
    const items: Item[] = [];
    for (const number of numbers) {
      const { params, ...rest } = itemAt(spec, number);
      items.push({
        number,
        params: withCells ? await withCells(params) : params,
        ...rest,
        state: 'waiting',
        attempts: [],
      });
    }
    return items;
  },
  workOf({ template }) {
    const job = spec.jobs[template] as Job;
    return { job: spec.chunk ? withChunk(job, id) : job, checkpoint: spec.checkpoint ?? [] };
  },
});

/** Each job that existed before the batch is the first attempt of an item. */
const adoptedJobs = (ledger: Ledger, head: Head, adoption: Adoption): Source => ({
  async items(numbers) {
    const adopted = (await ledger.resolvedSources.read(head.id))?.jobs;
    const tag = 'tag' in adoption ? adoption.tag.split('=')[0] : undefined;
    const { revision, createdAt: recordedAt, opening } = head;
    return numbers.map((number) => {
      const found = adopted?.[number];
      if (!found) throw noSuchBatch(head.id);
      const { job, status, params } = found;
      const attempt = { job, tag, revision, target: DEFAULT_TARGET, recordedAt, status, statusAt: opening.at };
      return { number, params, template: 0, state: 'active', attempts: [attempt] };
    });
  },
  workOf: ({ attempts }) => ({ rerun: attempts[0]?.job ?? '' }),
});
