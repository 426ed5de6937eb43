// Turns the addresses of a job's inputs and outputs into the names of blobs.

import { isSafeBlobName } from '../model/blob-store.ts';
import { missingData, unsupported } from '../model/failures.ts';
import { identityOf, withinWorkspace } from '../model/identity.ts';
import type { Job } from '../model/job.ts';
import { ARTIFACT_DATASTORE, artifactsOf, containerOf, DEFAULT_DATASTORE } from '../model/locations.ts';
import { accountOf, ownerOf, type Service } from '../model/service.ts';
import { type Place, storageAddress } from '../model/storage-address.ts';
import { findAsset, versionsOf } from '../routes/assets.ts';
import { JobError } from './job-error.ts';

const DATASTORE_PATH =
  /^azureml:\/\/(?:subscriptions\/([^/]+)\/resourcegroups\/([^/]+)\/workspaces\/([^/]+)\/)?datastores\/([^/]+)\/?(?:paths(?:\/|$))?(.*)$/is;
const JOB_OUTPUT = /^azureml:\/\/jobs\/([^/]+)\/outputs\/([^/]+)\/?(?:paths(?:\/|$))?(.*)$/s;
const NAMED_DATA = /^azureml:([^/:@]+)(?::([^/]+)|@latest)$/;
const DEFAULT_OUTPUT = 'azureml://datastores/${{default_datastore}}/paths/azureml/${{name}}/${{output_name}}/';

/** Where a job's output goes. `default` and `artifacts` name its artifacts, unless the job places them elsewhere. */
export function outputUri({ name, body }: Job, output: string, datastore = DEFAULT_DATASTORE): string {
  const declared = body.outputs?.[output];
  if (!declared && (output === 'default' || output === 'artifacts')) {
    return `azureml://datastores/${ARTIFACT_DATASTORE}/paths/${artifactsOf(name).replace(/^.*?\//, '')}`;
  }
  const values: Record<string, string> = { name, output_name: output, default_datastore: datastore };
  const uri = declared?.uri || DEFAULT_OUTPUT;
  return uri.replace(/\$\{\{\s*(name|output_name|default_datastore)\s*\}\}/g, (_, key: string) => values[key] ?? '');
}

/** The blob, or folder of blobs, that a URI or an asset's id names. It may not exist yet. */
export function locate(service: Service, uri: string): Place {
  const place = resolve(service, uri, new Set());
  const blob = place.blob.replace(/\/+/g, '/').replace(/\/$/, '');
  if (!isSafeBlobName(blob)) throw new JobError(unsupported(`The path ${uri} is not valid.`));
  return { ...place, blob };
}

function resolve(service: Service, uri: string, seen: Set<string>): Place {
  if (seen.has(uri)) throw new JobError(missingData(uri));
  seen.add(uri);

  const [, subscriptionId = '', resourceGroup = '', name, named, path] = DATASTORE_PATH.exec(uri) ?? [];
  if (named) {
    // It is not known that Azure follows a long address into another workspace.
    const owner = name && ownerOf(service, identityOf({ subscriptionId, resourceGroup, name }).account);
    if (owner && owner !== service) throw new JobError(missingData(uri));
    const datastore = named.replace('${{default_datastore}}', DEFAULT_DATASTORE);
    return { account: accountOf(service, datastore), blob: `${containerOf(datastore)}/${path}` };
  }

  const stored = storageAddress(uri);
  if (stored && ownerOf(service, stored.account)) return stored;

  const [, jobName, output = '', inside] = JOB_OUTPUT.exec(uri) ?? [];
  if (jobName) {
    const job = service.records.find(jobName);
    if (!job) throw new JobError(missingData(uri));
    const { account, blob } = resolve(service, outputUri(job, output), seen);
    return { account, blob: `${blob}/${inside}` };
  }
  return resolve(service, assetUri(service, uri), seen);
}

function assetUri(service: Service, id: string): string {
  const [, name, version] = NAMED_DATA.exec(id) ?? [];
  const path = name ? `data/${name}/versions/${version}` : withinWorkspace(service.identity, id);
  if (!path) {
    // The query is left out of the message, since it may hold a signature.
    const address = id.split('?')[0];
    throw new JobError(
      unsupported(
        `The local workspace cannot reach ${address}, because it uses no network. Give the job a local copy.`,
      ),
    );
  }
  const asset = name && !version ? versionsOf(service, `data/${name}`)[0] : findAsset(service, path);
  const uri = asset?.properties.dataUri ?? asset?.properties.modelUri ?? asset?.properties.codeUri;
  if (typeof uri !== 'string') throw new JobError(missingData(id));
  return uri;
}
