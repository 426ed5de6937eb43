import { workspaceAt } from '../core/base/site.ts';
import { studioLink, type WorkspaceId } from '../core/base/workspace-id.ts';
import type { ItemView } from '../core/views/types.ts';
import { cloudOf, PUBLIC_CLOUD } from './transport/cloud.ts';

/** Where Azure ML Studio is. `endpoint` is Resource Manager's address, where that is set. */
export const studioOf = (endpoint = ''): string =>
  ((URL.canParse(endpoint) && cloudOf(new URL(endpoint))) || PUBLIC_CLOUD).studio;

/** The item with each job's page in Studio, where its workspace has one. */
export function withStudioLinks(item: ItemView, workspace: WorkspaceId, endpoint?: string): ItemView {
  const attempts = item.attempts.map((attempt) => {
    const studio = attempt.job && studioLink(studioOf(endpoint), workspaceAt(attempt.site, workspace), attempt.job);
    return studio ? { ...attempt, studio } : attempt;
  });
  return { ...item, attempts };
}
