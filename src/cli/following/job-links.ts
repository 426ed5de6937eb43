import type { Herd } from '../../batches/herd.ts';
import { nameOfItem } from '../../core/batch/ids.ts';
import type { Summary } from '../../core/views/types.ts';
import { note } from '../output.ts';
import { paint } from '../show/text.ts';

/**
 * How many items get their links printed, since more would bury the progress. `status` and `results --json` have every
 * link.
 */
const ITEMS_LINKED = 10;

/** Gives a function that prints the Studio link of each job of the first items, once. */
export function linkPrinter(herd: Herd): (summary: Summary) => Promise<void> {
  const printed = new Set<string>();
  let jobs = 0;
  return async ({ id, attempts }) => {
    if (attempts === jobs) return;
    // A link that cannot be fetched is no reason to stop following the batch.
    const slice = await herd.items(id, { limit: ITEMS_LINKED }).catch(() => undefined);
    if (slice) jobs = attempts;
    for (const { attempts, ...item } of slice?.value ?? []) {
      const link = attempts.at(-1)?.studio;
      if (!link || printed.has(link)) continue;
      printed.add(link);
      note([paint('dim', `item ${nameOfItem(item)}, attempt ${attempts.length}: ${link}`)]);
    }
  };
}
