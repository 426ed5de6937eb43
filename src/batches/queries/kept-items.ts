// The dashboard asks for every item, again and again. So a page is kept in memory, pared down, for as long as the head
// shows that it has not changed. Any process can do without that memory.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { headline } from '../../core/attempts/causes/headline.ts';
import type { Head } from '../../core/state/head.ts';
import type { Attempt } from '../../core/state/item.ts';
import { countPages, type Page } from '../../core/state/page.ts';
import { talliedPages, tallyOf } from '../../core/state/shelves.ts';
import { type Content, type Field, fieldOf } from '../../core/views/overview/entries.ts';
import { MOST_CURVES } from '../../core/views/overview/plots.ts';
import { sample } from '../../core/views/overview/sample.ts';
import { readPage } from '../../engine/pages/pages.ts';
import type { Ledger } from '../../ledger/ledger.ts';

export const READS_AT_ONCE = 16;
/** How much is kept of the batches that were asked for last. The very last is kept whatever its size. */
const PAGES_KEPT = 1000;

interface Kept {
  pages: Map<number, { stamp: string; content: Promise<Content> }>;
  /** The ranking of all the items, and the pages that it was made from. */
  whole?: { pages: Content[]; field: Field };
}
const keptBy = new WeakMap<Ledger, LRUCache<string, Kept>>();

/** Every item of a batch or a stage's run, ranked. */
export async function readAllItems(ledger: Ledger, head: Head): Promise<Field> {
  const kept = keptOf(ledger, head.id);
  const numbers = Array.from({ length: countPages(head.total) }, (_, page) => page);
  const pages = await readPages(ledger, head, kept, numbers);
  if (kept.whole?.pages.length !== pages.length || pages.some((page, at) => page !== kept.whole?.pages[at])) {
    kept.whole = { pages, field: fieldOf(pages, head.steering) };
  }
  return kept.whole.field;
}

/** Leaves out the pages that have not been made, unless a configuration may have folds on them. */
export async function readBegunItems(ledger: Ledger, head: Head): Promise<Field> {
  const numbers = talliedPages(head);
  if (head.steering?.metric.mean_over || numbers.length === countPages(head.total)) return readAllItems(ledger, head);
  return fieldOf(await readPages(ledger, head, keptOf(ledger, head.id), numbers), head.steering);
}

function readPages(ledger: Ledger, head: Head, { pages }: Kept, numbers: number[]): Promise<Content[]> {
  const limit = pLimit(READS_AT_ONCE);
  const read = (number: number): Promise<Content> => {
    const stamp = `${tallyOf(head, number)?.shelf ?? tallyOf(head, number)?.version} ${head.lastOrder} ${head.revision} ${head.prepared}`;
    const known = pages.get(number);
    if (known?.stamp === stamp) return known.content;
    const content = limit(async () => pare(await readPage(ledger, head, number)));
    pages.set(number, { stamp, content });
    content.catch(() => pages.delete(number));
    return content;
  };
  return Promise.all(numbers.map(read));
}

function keptOf(ledger: Ledger, id: string): Kept {
  const batches = keptBy.get(ledger) ?? new LRUCache<string, Kept>({ maxSize: PAGES_KEPT, sizeCalculation });
  const kept = batches.get(id) ?? { pages: new Map() };
  // The cache measures a batch only when it is added, and its pages have grown since.
  batches.delete(id);
  keptBy.set(ledger, batches.set(id, kept));
  return kept;
}

const sizeCalculation = ({ pages }: Kept): number => Math.min(pages.size + 1, PAGES_KEPT);

/** A curve keeps its marks only if it is in its page's sample, as it must be to be in the batch's. */
function pare({ items, packs = [] }: Page): Content {
  const withCurves = items.filter(({ curve }) => curve);
  const drawn = new Set(sample(withCurves, MOST_CURVES));
  const pared = items.map((item) => {
    const { number, params, template, state, attempts, budgetFrom, undecided, reading } = item;
    const curve = !item.curve || drawn.has(item) ? item.curve : { ...item.curve, marks: [] };
    return {
      number,
      params,
      template,
      state,
      attempts: attempts.map(pareAttempt),
      budgetFrom,
      undecided,
      reading,
      curve,
    };
  });
  return { items: pared, packs: packs.map(({ attempts: [job], size }) => ({ ...pareAttempt(job), size })) };
}

/** The ends of logs and the outputs' addresses are most of a page. */
function pareAttempt(attempt: Attempt): Attempt {
  const { job, revision, target, recordedAt, startedAt, nodes, overrides, stuck, cancel, reusedFrom } = attempt;
  const failure = attempt.end?.failure && {
    cause: attempt.end.failure.cause,
    message: '',
    reason: headline(attempt.end.failure),
  };
  const end = attempt.end && { at: attempt.end.at, failure };
  const packed = attempt.packed && { item: attempt.packed.item };
  return { job, revision, target, recordedAt, startedAt, nodes, overrides, stuck, cancel, reusedFrom, packed, end };
}
