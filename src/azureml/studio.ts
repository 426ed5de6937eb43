import type { ItemView } from '../core/views.ts';
import { type WorkspaceId, workspacePath } from '../core/workspace-id.ts';
import { cloudOf, PUBLIC_CLOUD } from './cloud.ts';

/** Where Azure ML Studio is. `endpoint` is Resource Manager's address, where that is set. */
export const studioOf = (endpoint = ''): string =>
  ((URL.canParse(endpoint) && cloudOf(new URL(endpoint))) || PUBLIC_CLOUD).studio;

/** The item with each job's page in Studio. */
export function withStudioLinks(item: ItemView, workspace: WorkspaceId, endpoint = ''): ItemView {
  const studio = studioOf(endpoint);
  const link = (job: string): string => `${studio}/runs/${encodeURIComponent(job)}?wsid=${workspacePath(workspace)}`;
  return { ...item, attempts: item.attempts.map((each) => (each.job ? { ...each, studio: link(each.job) } : each)) };
}
