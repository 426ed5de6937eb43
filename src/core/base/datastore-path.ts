// The address of a file or folder in a workspace's datastore: `azureml://datastores/NAME/paths/PATH`.

import { type Site, wholeSite } from './site.ts';

export interface DatastorePath {
  datastore: string;
  /** As it is written, with the slash that may end a folder's. Empty for the whole datastore. */
  path: string;
  /** The name in storage, which has no such slash. */
  blob: string;
  /** The workspace, if the address names one. */
  site?: Site;
}

/**
 * Azure gives addresses back in a long form, which starts with the workspace
 * (https://learn.microsoft.com/azure/machine-learning/how-to-access-data-interactive). That of a job's own artifacts
 * lacks `paths`.
 */
const ANY_FORM =
  /^azureml:\/\/(?:subscriptions\/([^/]+)\/resourcegroups\/([^/]+)\/(?:providers\/[^/]+\/)?workspaces\/([^/]+)\/)?datastores\/([^/]+)(?:\/paths(?=\/|$))?\/?(.*)$/is;

const SHORT_FORM = /^azureml:\/\/datastores\/[^/]+\/paths(\/.*)?$/;

export function readDatastorePath(address: string): DatastorePath | undefined {
  const [, subscriptionId = '', resourceGroup = '', name, datastore, path = ''] = ANY_FORM.exec(address) ?? [];
  if (!datastore) return undefined;
  const site = name && wholeSite({ subscriptionId, resourceGroup, name });
  return { datastore, path, blob: path.replace(/\/$/, ''), ...(site && { site }) };
}

/** Whether it has the short form, which surely means a datastore of the workspace at hand. */
export const isDatastorePath = (address: string): boolean => SHORT_FORM.test(address);

export const datastorePath = (datastore: string, path = ''): string =>
  `azureml://datastores/${datastore}/paths/${path}`;

/** An address that a workspace gave of its own datastore, as users write it. */
export function inShortForm(address: string): string {
  const place = readDatastorePath(address);
  return place?.site ? datastorePath(place.datastore, place.path) : address;
}
