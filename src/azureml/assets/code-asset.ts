import { z } from 'zod';
import { asGuid } from '../jobs/links.ts';
import { type BlobFolder, within } from '../storage/blob-upload.ts';
import { DEFAULT_DATASTORE, openDatastore } from '../storage/datastore.ts';
import { readReply } from '../transport/ask.ts';
import type { Connection } from '../transport/connection.ts';
import { HASH_VERSION } from './snapshot.ts';

export const asset = z.object({ id: z.string() });

const lookupReply = z.object({ value: z.array(asset) });
const pendingReply = z.object({
  blobReferenceForConsumption: z.object({ credential: z.object({ sasUri: z.url() }) }),
});

const versions = (hash: string): string => `/codes/${asGuid(hash)}/versions`;

/**
 * The id of the code with this content hash. `fill` writes its files, if the workspace lacks them.
 * The steps are those of azure-ai-ml's `_code_operations.py`, except that the name follows from the hash.
 */
export async function ensureCode(
  connection: Connection,
  hash: string,
  fill: (folder: BlobFolder) => Promise<void>,
): Promise<string> {
  const lookup = await connection.call({ url: versions(hash), query: { hash, hashVersion: HASH_VERSION } });
  const [known] = (lookup.kind === 'accepted' && lookupReply.safeParse(lookup.body).data?.value) || [];
  if (known) return known.id;

  const folder = within(await openCodeFolder(connection, hash), 'code');
  await fill(folder);
  return registerCode(connection, hash, folder.url, { hash_sha256: hash, hash_version: HASH_VERSION });
}

/**
 * Opens the place that code is uploaded to: a container of the upload's own or, where Azure gives none, the older place
 * in the workspace's datastore.
 */
async function openCodeFolder(connection: Connection, hash: string): Promise<BlobFolder> {
  const url = `${versions(hash)}/1/startPendingUpload`;
  const reply = await connection.call({ method: 'POST', url, body: { pendingUploadType: 'TemporaryBlobReference' } });
  if (reply.kind === 'refused')
    return within(await openDatastore(connection, DEFAULT_DATASTORE), `LocalUpload/${hash}`);
  const signed = new URL(readReply(reply, pendingReply, 'take code').blobReferenceForConsumption.credential.sasUri);
  return { url: signed.origin + signed.pathname.replace(/\/$/, ''), signature: signed.search };
}

export async function registerCode(
  connection: Connection,
  hash: string,
  codeUri: string,
  properties = {},
): Promise<string> {
  const url = `${versions(hash)}/1`;
  const body = { properties: { codeUri, isAnonymous: true, properties } };
  const reply = await connection.call({ method: 'PUT', url, body });
  // A version's path cannot change, so the loser of a race is refused. The winner's code is the same code.
  const winner = reply.kind === 'refused' && (await connection.call({ url }));
  return readReply(winner && winner.kind === 'accepted' ? winner : reply, asset, 'register the code').id;
}
