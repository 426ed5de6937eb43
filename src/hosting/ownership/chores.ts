// What a command does in passing, since with nothing deployed there is no sweeper and a driver may be long gone.
import { tendTombstone } from '../../batches/control/delete.ts';
import { type WorkspaceId, workspacePath } from '../../core/base/workspace-id.ts';
import type { Head } from '../../core/state/head.ts';
import type { Services } from '../../engine/services.ts';
import { observe } from '../../engine/tasks/observe.ts';
import { isLocalWorkspace } from '../embedded/folders.ts';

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
  const withoutPoll = { ...head, look: { ...head.look, visiting: [] } };
  for (const page of pages) {
    if (page in head.grants || head.tallies[page]?.live) await observe(services, withoutPoll, page);
  }
}
