import { createHash } from 'node:crypto';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';

/** The first workspace behind any endpoint has this id, so that nothing stored depends on a port or a folder. */
export const WORKSPACE = {
  subscriptionId: '00000000-0000-0000-0000-000000000000',
  resourceGroup: 'local',
  name: 'local',
} as const;

const PROVIDER = 'providers/Microsoft.MachineLearningServices';
export const RESOURCE_TYPE = 'Microsoft.MachineLearningServices/workspaces';

/** Finds a workspace's id in an address or in a longer id. Its groups are the subscription, the group and the name. */
export const ANY_WORKSPACE =
  /\/subscriptions\/([^/]+)\/resourceGroups\/([^/]+)\/providers\/Microsoft\.MachineLearningServices\/workspaces\/([^/?]+)/i;

/** Which workspace this is, and where. All of it follows from the id. */
export interface Identity {
  readonly id: WorkspaceId;
  /** The workspace's Resource Manager id, which starts the id of every job and asset. */
  readonly path: string;
  /** No two workspaces share a region. Its name has only small letters and digits. */
  readonly region: string;
  /** The name of its storage account. */
  readonly account: string;
}

const pathOf = ({ subscriptionId, resourceGroup, name }: WorkspaceId): string =>
  `/subscriptions/${subscriptionId}/resourceGroups/${resourceGroup}/${PROVIDER}/workspaces/${name}`;

/** Resource Manager ignores case in names and ids. */
export const isSame = (a: string, b: string): boolean => a === b || a.toLowerCase() === b.toLowerCase();

export function identityOf(id: WorkspaceId): Identity {
  const path = pathOf(id);
  const letters = id.name.toLowerCase().replace(/[^a-z\d]/g, '');
  // An account's name has at most 24 characters.
  const region = isSame(path, pathOf(WORKSPACE))
    ? 'local'
    : letters.slice(0, 11) + createHash('sha256').update(path.toLowerCase()).digest('hex').slice(0, 6);
  return { id, path, region, account: `${region}storage` };
}

export const FIRST = identityOf(WORKSPACE);

/** Reads `[[SUBSCRIPTION/]GROUP/]NAME`. What is left out is as in the first workspace. */
export function idNamed(text: string): WorkspaceId {
  const [name = '', resourceGroup = WORKSPACE.resourceGroup, subscriptionId = WORKSPACE.subscriptionId] = text
    .split('/')
    .reverse();
  return { subscriptionId, resourceGroup, name };
}

/** The id of the workspace's region, below which are its quotas and its operations. */
export const regionPath = ({ id, region }: Identity): string =>
  `/subscriptions/${id.subscriptionId}/${PROVIDER}/locations/${region}`;

export const mlflowRoot = ({ path }: Identity): string => `/mlflow/v1.0${path}`;

/** Azure names MLflow's address with a scheme of its own, which the client replaces. */
export const trackingUri = (identity: Identity, origin: string): string =>
  origin.replace(/^https?/, 'azureml') + mlflowRoot(identity);

/** `codes/a/versions/1` for the id of something in this workspace. */
export function withinWorkspace(identity: Identity, id: string): string | undefined {
  const path = id.replace(/^azureml:/, '');
  const prefix = `${identity.path}/`;
  return isSame(path.slice(0, prefix.length), prefix) ? path.slice(prefix.length) : undefined;
}
