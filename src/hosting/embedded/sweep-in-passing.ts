import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Services } from '../../engine/services.ts';
import { isLocalWorkspace } from './folders.ts';

/** With nothing deployed no timer runs the sweeper, so commands do. What fails is left for the next command. */
export async function sweepInPassing(services: Services, inUse: WorkspaceId): Promise<void> {
  const { runSweeper } = await import('../../batches/sweeper.ts');
  // A local workspace closes with its batch's driver.
  await runSweeper(services, { inUse, isClosed: isLocalWorkspace }).catch(() => {});
}
