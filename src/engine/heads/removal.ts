// Removes a batch's records, which takes many writes. One conditional write decides: the one that sets `deleted` in its
// head. Whoever finds such a head may finish the work, and the head goes last, so a crash leaves nothing unexplained.

import { FIRST_REVISION, type Head } from '../../core/state/head.ts';
import { batchOfMarker, type Ledger } from '../../ledger/ledger.ts';

export async function finishRemoval(ledger: Ledger, { id, claim }: Pick<Head, 'id' | 'claim'>): Promise<void> {
  // The key may already stand for a new batch.
  if (claim) await ledger.claims.deleteIf(claim, (found) => !found || found.head.id === id);
  await ledger.clearContents(id);
  for (const marker of await ledger.markers.list())
    if (batchOfMarker(marker) === id) await ledger.markers.delete(marker);
  await ledger.heads.delete(id);
}

/**
 * Stores a batch's first head unless it has one, and gives the head as it stands. Gives undefined if the batch has been
 * deleted since its claim was read, which shows in its first spec being gone.
 */
export async function createHead(ledger: Ledger, first: Head): Promise<Head | undefined> {
  const head = await ledger.heads.create(first.id, first);
  if (!(await isRemoved(ledger, head))) return head;
  await finishRemoval(ledger, head);
  return undefined;
}

export const isRemoved = async (ledger: Ledger, head: Head): Promise<boolean> =>
  head.deleted === true || (!head.prepared && !(await ledger.specs(head.id).list()).includes(FIRST_REVISION));
