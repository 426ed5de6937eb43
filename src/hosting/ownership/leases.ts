// A lease is the ledger's record of which process drives a batch. That process renews it for as long as it drives.
import { SECOND } from '../../core/base/time.ts';
import type { Services } from '../../engine/services.ts';
import type { Lease } from '../../ledger/records.ts';

export const LEASE_MS = 20 * SECOND;

export async function isLeased({ ledger, clock }: Pick<Services, 'ledger' | 'clock'>, batch: string): Promise<boolean> {
  return ((await ledger.leases.read(batch))?.until ?? 0) > clock.now();
}

/** Release 0.1.0 does not say who it is. */
export const nameOf = (lease: Lease | undefined): string =>
  lease?.pid ? `process ${lease.pid} on ${lease.host}` : 'another process';
