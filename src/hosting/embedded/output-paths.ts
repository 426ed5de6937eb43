import type { Connection } from '../../azureml/transport/connection.ts';
import { mapValues } from '../../core/base/objects.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { Job } from '../../core/job/job.ts';
import type { ItemView } from '../../core/views/types.ts';
import { FIRST, withinWorkspace } from '../../emulator/model/identity.ts';
import { containerOf, DEFAULT_DATASTORE } from '../../emulator/model/locations.ts';
import { blobPaths } from '../../emulator/runner/mounts.ts';

/** A local workspace's addresses mean nothing outside it, so its items show where their outputs are on disk. */
export function outputPathsIn(folder: string): <T extends Pick<ItemView, 'outputs'>>(item: T) => T {
  const pathOf = blobPaths(folder);
  const placeOf = (uri: string): string => {
    const blob = blobOf(uri);
    return blob ? pathOf(blob) : uri;
  };
  return (item) => ({ ...item, outputs: mapValues(item.outputs, placeOf) });
}

/** Likewise a job file, which then runs in any workspace: its code and data are named by their copies on disk. */
export async function withInputPaths(job: Job, folder: string, connection: Connection): Promise<Job> {
  const codeUri = async (id: string): Promise<string> => {
    const reply = await connection.call({ url: `/${withinWorkspace(FIRST, id)}` });
    return (reply.kind === 'accepted' && (reply.body as { properties: { codeUri?: string } }).properties.codeUri) || id;
  };
  for (const { kind, holder, key } of fileFieldsOf(job)) {
    const reference = holder[key];
    if (typeof reference !== 'string') continue;
    const blob = blobOf(kind === 'code' && withinWorkspace(FIRST, reference) ? await codeUri(reference) : reference);
    if (blob) holder[key] = blobPaths(folder)(blob);
  }
  return job;
}

function blobOf(uri: string): string | undefined {
  const [, own] = new RegExp(`^http://[^/]+/${FIRST.account}/([^?]+)`).exec(uri) ?? [];
  if (own) return decodeURIComponent(own);
  const [, job, output] = /^azureml:\/\/jobs\/([^/]+)\/outputs\/([^/]+)/.exec(uri) ?? [];
  if (job) return `${containerOf(DEFAULT_DATASTORE)}/azureml/${job}/${output}`;
  const [, datastore, path = ''] = /^azureml:\/\/(?:.*?\/)?datastores\/([^/]+)\/paths\/(.*?)\/?$/is.exec(uri) ?? [];
  return datastore && `${containerOf(datastore.replace('${{default_datastore}}', DEFAULT_DATASTORE))}/${path}`;
}
