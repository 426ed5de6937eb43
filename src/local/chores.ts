// What a command does in passing, since with nothing deployed there is no sweeper and a driver may be long gone.
import { tendTombstone } from '../batches/delete.ts';
import { observe } from '../batches/observe.ts';
import type { Services } from '../batches/services.ts';
import type { Head } from '../core/head.ts';
import { type WorkspaceId, workspacePath } from '../core/workspace-id.ts';
import { isLocalWorkspace } from './folders.ts';

/** Only the workspace that the command is using anyway is contacted. What fails is left for the next command. */
export async function tendTombstones(services: Services, inUse: WorkspaceId): Promise<void> {
  const { tombstones } = services.ledger;
  const tend = async (batch: string): Promise<void> => {
    const tombstone = await tombstones.read(batch);
    if (!tombstone) return;
    // A local workspace closes with its batch's driver, and nothing lands in it after that.
    const jobs = isLocalWorkspace(tombstone.workspace) ? [] : tombstone.jobs;
    if (jobs.length > 0 && workspacePath(tombstone.workspace) !== workspacePath(inUse)) return;
    await tendTombstone(services, batch, { ...tombstone, jobs });
  };
  for (const batch of await tombstones.list().catch(() => [])) await tend(batch).catch(() => {});
}

/** Sends a halted batch's cancels without waiting for its lease to lapse. Its driver finds what was done in the pages. */
export async function hurryCancels(services: Services, head: Head): Promise<void> {
  const pages = Object.keys({ ...head.tallies, ...head.grants }).map(Number);
  const withoutLook = { ...head, look: { ...head.look, visiting: [] } };
  for (const page of pages) {
    if (page in head.grants || head.tallies[page]?.live) await observe(services, withoutLook, page);
  }
}
