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
