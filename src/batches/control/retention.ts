// How long a service keeps its batches.
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import { listBatchIds, timeOf } from '../../engine/heads/lookup.ts';
import type { Services } from '../../engine/services.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { deleteBatch } from './delete.ts';

/** A backlog is worked off over many sweeps, so that none is late. */
const TURN_MS = 20 * SECOND;

/** Deletes the records of batches that ended too long ago, the oldest first. Jobs stay, and so does what cannot be read. */
export async function expireBatches(services: Services): Promise<void> {
  const { ledger, clock, keepMs, log } = services;
  if (keepMs === undefined) return;
  const began = clock.now();
  for (const id of (await listBatchIds(ledger)).reverse()) {
    if (timeOf(id) > began - keepMs || clock.now() - began > TURN_MS) return;
    const head = await ledger.heads.read(id).catch(skipUnreadable);
    if (!head?.end || head.end.at > began - keepMs) continue;
    try {
      await deleteBatch(services, id, {});
      log?.({ event: 'batch.expired', batch: id });
    } catch (error) {
      // Someone has just retried it, or deleted it.
      if (!(error instanceof Problem) || !['conflict', 'not_found'].includes(error.kind)) throw error;
    }
  }
}
