/** Every local workspace has this identity, so that nothing stored depends on a port or a folder. */
export const WORKSPACE = {
  subscriptionId: '00000000-0000-0000-0000-000000000000',
  resourceGroup: 'local',
  name: 'local',
} as const;

export const REGION = 'local';
export const STORAGE_ACCOUNT = 'localstorage';

const PROVIDER = 'providers/Microsoft.MachineLearningServices';
const SUBSCRIPTION = `/subscriptions/${WORKSPACE.subscriptionId}`;

/** The workspace's Resource Manager id, which starts the id of every job and asset. */
export const WORKSPACE_PATH = `${SUBSCRIPTION}/resourceGroups/${WORKSPACE.resourceGroup}/${PROVIDER}/workspaces/${WORKSPACE.name}`;
export const OPERATIONS_PATH = `${SUBSCRIPTION}/${PROVIDER}/locations/${REGION}/mfeOperationResults`;
export const MLFLOW_PATH = `/mlflow/v1.0${WORKSPACE_PATH}`;
export const RESOURCE_TYPE = 'Microsoft.MachineLearningServices/workspaces';

/** Azure names MLflow's address with a scheme of its own, which the client replaces. */
export const trackingUri = (origin: string): string => origin.replace(/^https?/, 'azureml') + MLFLOW_PATH;

/** `codes/a/versions/1` for the id of something in this workspace. Resource Manager ignores case in the prefix. */
export function withinWorkspace(id: string): string | undefined {
  const path = id.replace(/^azureml:/, '');
  const prefix = `${WORKSPACE_PATH}/`;
  return path.slice(0, prefix.length).toLowerCase() === prefix.toLowerCase() ? path.slice(prefix.length) : undefined;
}
