// Opening a local workspace starts its queued jobs, and it must be opened before it can be sent a cancel. So it first asks
// the ledger, or canceling an interrupted batch would start that batch's commands.
import { parseJobName } from '../../core/batch/ids.ts';
import { canceledByName } from '../../core/state/orders.ts';
import { parsePackName } from '../../core/state/page-jobs.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';

export async function wasCanceled(ledger: Ledger, job: string): Promise<boolean> {
  const named = parseJobName(job);
  const head = named && (await ledger.heads.read(named.batch).catch(skipUnreadable));
  if (!named || !head) return false;
  // A pack is named for its page's first item, which need not be in it.
  return head.halt !== undefined || (!parsePackName(job) && canceledByName(head).has(named.item));
}
