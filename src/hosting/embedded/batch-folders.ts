// A local batch has a workspace to itself, unless it reuses jobs: then it shares that of an earlier batch.
import { isDeepStrictEqual } from 'node:util';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Batch } from '../../core/batch/batch.ts';
import type { Head } from '../../core/state/head.ts';
import type { Mounts } from '../../emulator/runner/mounts.ts';
import { listBatchIds } from '../../engine/heads/lookup.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { isLocalWorkspace, type LocalFolders } from './folders.ts';

/** That of the last local batch of this name, or else of the last to have ended, if it has these datastores. */
export async function workspaceToReuse(
  ledger: Ledger,
  folders: LocalFolders,
  { name, reuse, stages = {} }: Batch,
  mounts: Mounts,
): Promise<WorkspaceId | undefined> {
  let latest: WorkspaceId | undefined;
  for (const id of reuse || Object.values(stages).some((stage) => stage.reuse) ? await listBatchIds(ledger) : []) {
    const head = await ledger.heads.read(id).catch(skipUnreadable);
    if (!head || !isLocalWorkspace(head.workspace) || !folders.has(head.workspace)) continue;
    if (!isDeepStrictEqual(folders.mountsOf(head.workspace), mounts)) continue;
    if (head.name === name) return head.workspace;
    if (head.end) latest ??= head.workspace;
  }
  return latest;
}

/** Removes a deleted batch's workspace, if no other batch is in it. */
export async function removeIfLast(ledger: Ledger, folders: LocalFolders, { id, workspace }: Head): Promise<void> {
  for (const other of await ledger.heads.list()) {
    if ((await ledger.heads.read(other).catch(skipUnreadable))?.workspace.name === workspace.name) return;
  }
  await ledger.tombstones.delete(id);
  await folders.remove(workspace);
}
