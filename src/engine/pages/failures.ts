import type { Head } from '../../core/state/head.ts';
import { catchUp } from '../../core/state/orders.ts';
import { countPages } from '../../core/state/page.ts';
import { tallyOf } from '../../core/state/shelves.ts';
import { resultHeads } from '../../core/state/stages.ts';
import type { Tally } from '../../core/state/tally.ts';
import { groupFailure } from '../../core/views/item.ts';
import type { FailureGroup } from '../../core/views/types.ts';
import type { Ledger } from '../../ledger/ledger.ts';

/** The largest group first. */
export async function groupFailures(ledger: Ledger, head: Head): Promise<FailureGroup[]> {
  const groups: FailureGroup[] = [];
  for (const each of resultHeads(head)) {
    const stage = each.stage && { stage: each.stage.name };
    groups.push(...(await groupsOf(ledger, each)).map((group) => ({ ...stage, ...group })));
  }
  return groups.sort((a, b) => b.count - a.count);
}

async function groupsOf(ledger: Ledger, head: Head): Promise<FailureGroup[]> {
  const groups = new Map<string, FailureGroup>();
  for (let number = 0; number < countPages(head.total); number++) {
    const tally = tallyOf(head, number);
    const page = tally && mayHaveFailures(tally) && (await ledger.pages(head.id).read(String(number)));
    if (!page) continue;
    catchUp(page, head);
    for (const item of page.items) groupFailure(groups, item);
  }
  return [...groups.values()];
}

const mayHaveFailures = ({ unreadable, counts, endedJobs, reused = 0 }: Tally): boolean =>
  !unreadable && Boolean(counts.failed || endedJobs + reused > (counts.succeeded ?? 0));
