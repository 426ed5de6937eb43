/** A workspace's identity. A batch pins this, never an address. */
export interface WorkspaceId {
  subscriptionId: string;
  resourceGroup: string;
  name: string;
}

export function workspacePath({ subscriptionId, resourceGroup, name }: WorkspaceId): string {
  const [subscription, group, workspace] = [subscriptionId, resourceGroup, name].map(encodeURIComponent);
  return `/subscriptions/${subscription}/resourceGroups/${group}/providers/Microsoft.MachineLearningServices/workspaces/${workspace}`;
}

/** A job's page in Studio, or the list of all jobs. Studio opens only a workspace whose subscription id is a GUID. */
export function studioLink(studio: string, workspace: WorkspaceId, job?: string): string | undefined {
  if (!/^[\da-f-]{36}$/i.test(workspace.subscriptionId)) return undefined;
  return `${studio}/runs${job ? `/${encodeURIComponent(job)}` : ''}?wsid=${workspacePath(workspace)}`;
}
