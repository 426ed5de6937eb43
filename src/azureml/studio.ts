import type { ItemView } from '../core/views.ts';
import { type WorkspaceId, workspacePath } from '../core/workspace-id.ts';
import { cloudOf, PUBLIC_CLOUD } from './cloud.ts';

/** The item with each job's page in Azure ML Studio. `endpoint` is Resource Manager's address, where that is set. */
export function withStudioLinks(item: ItemView, workspace: WorkspaceId, endpoint = ''): ItemView {
  const { studio } = (URL.canParse(endpoint) && cloudOf(new URL(endpoint))) || PUBLIC_CLOUD;
  const link = (job: string): string => `${studio}/runs/${encodeURIComponent(job)}?wsid=${workspacePath(workspace)}`;
  return { ...item, attempts: item.attempts.map((each) => (each.job ? { ...each, studio: link(each.job) } : each)) };
}
