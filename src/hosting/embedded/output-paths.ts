import { existsSync } from 'node:fs';
import type { Connection } from '../../azureml/transport/connection.ts';
import { readDatastorePath } from '../../core/base/datastore-path.ts';
import { mapValues } from '../../core/base/objects.ts';
import type { Site } from '../../core/base/site.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { Job } from '../../core/job/job.ts';
import type { ItemView } from '../../core/views/types.ts';
import { FIRST, identityOf, idNamed, withinWorkspace } from '../../emulator/model/identity.ts';
import { containerOf, DEFAULT_DATASTORE } from '../../emulator/model/locations.ts';
import { storageAddress } from '../../emulator/model/storage-address.ts';
import { blobPaths } from '../../emulator/runner/mounts.ts';
import { folderOfAccount } from '../../emulator/runner/other-folders.ts';

type WithOutputs = Pick<ItemView, 'outputs'> & Partial<Pick<ItemView, 'attempts'>>;

/** A local workspace's addresses mean nothing outside it, so its items show where their outputs are on disk. */
export function outputPathsIn(folder: string): <T extends WithOutputs>(item: T) => T {
  const pathOf = pathsIn(folder);
  return (item) => ({
    ...item,
    outputs: mapValues(item.outputs, (uri) => pathOf(uri, item.attempts?.at(-1)?.site) ?? uri),
  });
}

/** Likewise a job file, which then runs in any workspace: its code and data are named by their copies on disk. */
export async function withInputPaths(job: Job, folder: string, connection: Connection): Promise<Job> {
  const pathOf = pathsIn(folder);
  const codeUri = async (id: string): Promise<string> => {
    const reply = await connection.call({ url: `/${withinWorkspace(FIRST, id)}` });
    return (reply.kind === 'accepted' && (reply.body as { properties: { codeUri?: string } }).properties.codeUri) || id;
  };
  for (const { kind, holder, key } of fileFieldsOf(job)) {
    const reference = holder[key];
    if (typeof reference !== 'string') continue;
    const uri = kind === 'code' && withinWorkspace(FIRST, reference) ? await codeUri(reference) : reference;
    holder[key] = pathOf(uri) ?? reference;
  }
  return job;
}

/** Gives the place on disk of an address, as a job in `site` means it. One in a real storage account has none. */
function pathsIn(home: string): (uri: string, site?: Site) => string | undefined {
  const byAccount = new Map([[FIRST.account, blobPaths(home)]]);
  return (uri, site) => {
    const stored = storageAddress(uri);
    const account = stored?.account ?? (site ? identityOf(idNamed(site)) : FIRST).account;
    const [folder, blob] = [folderOfAccount(home, account), stored?.blob ?? blobOf(uri)];
    if (!byAccount.has(account) && existsSync(folder)) byAccount.set(account, blobPaths(folder));
    return blob && byAccount.get(account)?.(blob);
  };
}

function blobOf(uri: string): string | undefined {
  const [, job, output] = /^azureml:\/\/jobs\/([^/]+)\/outputs\/([^/]+)/.exec(uri) ?? [];
  if (job) return `${containerOf(DEFAULT_DATASTORE)}/azureml/${job}/${output}`;
  const { datastore, blob } = readDatastorePath(uri) ?? {};
  return datastore && `${containerOf(datastore.replace('${{default_datastore}}', DEFAULT_DATASTORE))}/${blob}`;
}
