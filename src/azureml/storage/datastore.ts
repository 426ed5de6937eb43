import { z } from 'zod';
import { DAY } from '../../core/base/time.ts';
import { ask } from '../transport/ask.ts';
import type { Connection } from '../transport/connection.ts';
import type { BlobFolder } from './blob-upload.ts';

export const DEFAULT_DATASTORE = 'workspaceblobstore';
export const ARTIFACT_DATASTORE = 'workspaceartifactstore';

const datastoreReply = z.object({
  properties: z.object({
    accountName: z.string(),
    containerName: z.string().nullish(),
    /** Data Lake's word for a container. */
    filesystem: z.string().nullish(),
    endpoint: z.string(),
    protocol: z.string().nullish(),
    credentials: z.object({ credentialsType: z.string() }).nullish(),
  }),
});

const secretsReply = z.object({ key: z.string().nullish(), sasToken: z.string().nullish() });

/**
 * The address of a datastore's container, which means the same in every workspace. Only Blob Storage and Data Lake have one:
 * the table of paths in `how-to-read-write-data-v2`, in MicrosoftDocs/azure-ai-docs.
 */
export async function storageAddressOf(connection: Connection, name: string): Promise<string | undefined> {
  const reply = await connection.call({ url: `/datastores/${encodeURIComponent(name)}` });
  const shown = reply.kind === 'accepted' ? datastoreReply.safeParse(reply.body).data?.properties : undefined;
  if (shown?.containerName) return `wasbs://${shown.containerName}@${shown.accountName}.blob.${shown.endpoint}/`;
  return shown?.filesystem ? `abfss://${shown.filesystem}@${shown.accountName}.dfs.${shown.endpoint}/` : undefined;
}

/**
 * A datastore's container, or an `other` of its account. `rights` are the letters of a signature: by default, to write.
 */
export async function openDatastore(
  connection: Connection,
  name: string,
  rights = 'rcw',
  other?: string,
): Promise<BlobFolder> {
  const path = `/datastores/${encodeURIComponent(name)}`;
  const { properties } = await ask(connection, { url: path }, datastoreReply, `show the datastore ${name}`);
  const { accountName, endpoint, protocol, credentials } = properties;
  const ownContainer = properties.containerName ?? properties.filesystem ?? '';
  const containerName = other ?? ownContainer;
  // An IP address has no subdomains, so storage that is reached by one has the account in the path.
  const isAddress = /^([\d.]+|localhost|\[.*\])(:\d+)?$/.test(endpoint);
  const account = isAddress ? `${endpoint}/${accountName}` : `${accountName}.blob.${endpoint}`;
  const url = `${protocol ?? 'https'}://${account}/${containerName}`;
  if (!/^(AccountKey|Sas)$/i.test(credentials?.credentialsType ?? '')) return { url, signature: undefined };

  const call = { method: 'POST', url: `${path}/listSecrets` } as const;
  const { key, sasToken } = await ask(connection, call, secretsReply, `open the datastore ${name}`);
  if (!key) return { url, signature: (containerName === ownContainer && sasToken) || undefined };
  const blobs = await import('@azure/storage-blob');
  const permissions = blobs.ContainerSASPermissions.parse(rights);
  const grant = { containerName, permissions, expiresOn: new Date(connection.clock.now() + DAY) };
  const signed = blobs.generateBlobSASQueryParameters(grant, new blobs.StorageSharedKeyCredential(accountName, key));
  return { url, signature: signed.toString() };
}
