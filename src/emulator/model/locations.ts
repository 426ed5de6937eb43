// Where things are in the workspace's storage account, as blob names.

export const DEFAULT_DATASTORE = 'workspaceblobstore';
export const ARTIFACT_DATASTORE = 'workspaceartifactstore';

export function containerOf(datastore: string): string {
  if (datastore === ARTIFACT_DATASTORE) return 'azureml';
  return datastore === DEFAULT_DATASTORE ? 'azureml-blobstore' : `datastore-${datastore}`;
}

/** A job's logs, and the `outputs` and `logs` folders of its working directory. */
export const artifactsOf = (job: string): string => `${containerOf(ARTIFACT_DATASTORE)}/ExperimentRun/dcid.${job}`;

export const MAIN_LOG = 'user_logs/std_log.txt';
