// What `results` lists: items, configurations or comparisons.

import type { Herd } from '../../batches/herd.ts';
import { pagesOf } from '../../client/pages.ts';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import type { ItemState } from '../../core/state/item.ts';
import { type Part, partsIn } from '../../core/views/parts.ts';
import type { Summary } from '../../core/views/types.ts';
import { warn } from '../output.ts';
import type { Column } from '../show/columns.ts';
import { comparisonForPeople, comparisonForPrograms, comparisonInWords } from '../show/comparison.ts';
import {
  columnsForPeople,
  columnsForPrograms,
  groupColumnsForPeople,
  groupColumnsForPrograms,
  type Names,
  type Result,
  type Row,
  remarkOn,
  toResult,
} from '../show/results.ts';
import { type Comparison, compare, type Entry, withoutLineage } from './compare.ts';
import { type Configuration, configurationsIn } from './groups.ts';

import type { Options } from './options.ts';

/**
 * How many items are read at once. Each slice reads the batch's head, and a slice of a ranking reads pages from all
 * over the batch, so long slices cost less.
 */
export const SLICE = 10_000;

/** The rows that `results` prints, which are items, configurations or comparisons, and how to show them. */
export interface RowSource<T extends Row> {
  /** `limit` is how many rows are worth asking for at once. */
  read(order: Options['order'], state: ItemState | undefined, limit: number): AsyncIterable<T[]>;
  forPeople(names: Names): Column<T>[];
  forPrograms(names: Names): Column<T>[];
  /** What the rows come to, in a sentence. */
  upshot?: string;
}

export function itemsOf(herd: Herd, summary: Part, { links = false }: Options): RowSource<Result> {
  return {
    async *read(order, state, limit) {
      for await (const items of pagesOf((cursor) =>
        herd.items(summary.id, { stage: summary.stage, state, order, cursor, limit }),
      ))
        yield items.map((item) => toResult(item, Date.now()));
    },
    forPeople: (names) => columnsForPeople(summary, names, links),
    forPrograms: (names) => columnsForPrograms(summary, names),
  };
}

export function groupsOf(herd: Herd, summary: Part): RowSource<Configuration> {
  const { id, stage, metric } = summary;
  const over = metric?.mean_over;
  if (!over?.length) {
    const message = `${id} has no groups, since it has no metric with "mean_over".`;
    throw new Problem('invalid', { code: 'no_groups', place: '--groups', message, remedy: 'Leave --groups out.' });
  }
  return {
    async *read(order) {
      const ranked = configurationsIn(
        pagesOf((cursor) => herd.items(id, { stage, order: 'rank', cursor, limit: SLICE })),
        over,
      );
      if (order === 'rank') return yield* ranked;
      const slices: Configuration[][] = [];
      for await (const slice of ranked) slices.push(slice);
      yield slices.flat().sort((a, b) => a.item - b.item);
    },
    forPeople: (names) => groupColumnsForPeople(summary, names),
    forPrograms: (names) => groupColumnsForPrograms(summary, names),
  };
}

export async function comparisonOf(
  herd: Herd,
  summary: Part,
  earlier: Summary,
  options: Options,
): Promise<RowSource<Comparison>> {
  if (earlier.id === summary.id) {
    const message = `${summary.id} would be compared with itself.`;
    const remedy = 'Name both, the later first: amlherd results LATER --compare EARLIER.';
    throw new Problem('invalid', { code: 'same_batch', place: '--compare', message, remedy });
  }
  const name = summary.metric?.name;
  const entriesOf = async (batch: Part): Promise<Entry[]> => {
    const source = options.groups ? groupsOf(herd, batch) : itemsOf(herd, batch, options);
    const entries: Entry[] = [];
    for await (const rows of source.read('item', undefined, SLICE)) {
      for (const row of rows) {
        const { item, jobLabel, state } = row;
        const params = batch.stage === undefined ? row.params : withoutLineage(row.params);
        const metric = name === batch.metric?.name ? row.metric : (own(row.also, name ?? '') ?? null);
        entries.push({ item, jobLabel, params, state, metric, remark: 'attempts' in row ? remarkOn(row) : undefined });
      }
    }
    return entries;
  };
  const other = counterpart(earlier, summary);
  const before = other ? await entriesOf(other) : [];
  if (name && before.length > 0 && before.every(({ metric }) => metric === null))
    warn(`${earlier.id} has no value of ${name}.`);
  const compared = compare(await entriesOf(summary), before, summary.metric?.goal);
  const number = ({ item }: Comparison): number => item ?? Number.MAX_SAFE_INTEGER;
  if (options.order === 'item') compared.rows.sort((a, b) => number(a) - number(b));
  return {
    async *read() {
      for (let at = 0; at < compared.rows.length; at += SLICE) yield compared.rows.slice(at, at + SLICE);
    },
    forPeople: (names) => comparisonForPeople(summary, names),
    forPrograms: (names) => comparisonForPrograms(summary, names),
    upshot: comparisonInWords(compared, earlier.id),
  };
}

/**
 * A stage is compared with the stage of its name, and a batch without stages with the other's last. Undefined if the
 * stage is new.
 */
const counterpart = (earlier: Summary, { stage }: Part): Part | undefined =>
  partsIn(earlier).findLast((part) => stage === undefined || stage === (part.stage ?? stage));
