// Where the files of a workspace's assets are.

import { dirname } from 'node:path/posix';
import { z } from 'zod';
import { Problem } from '../../core/base/problem.ts';
import { Links } from '../jobs/links.ts';
import { type Listing, listAt } from '../results/download.ts';
import { DEFAULT_DATASTORE, openDatastore } from '../storage/datastore.ts';
import { ask } from '../transport/ask.ts';
import type { Connection } from '../transport/connection.ts';

const storedAsset = z.object({
  properties: z.object({
    codeUri: z.string().nullish(),
    dataUri: z.string().nullish(),
    modelUri: z.string().nullish(),
    properties: z.object({ hash_sha256: z.string().nullish() }).nullish(),
  }),
});

/** Undefined for an id that is not of one of the workspace's own assets. */
export async function showAsset(
  connection: Connection,
  id: string,
): Promise<z.infer<typeof storedAsset>['properties'] | undefined> {
  if (!id.toLowerCase().startsWith(`${connection.path.toLowerCase()}/`)) return undefined;
  const url = id.slice(connection.path.length);
  return (await ask(connection, { url }, storedAsset, `show ${url}`)).properties;
}

/** Where one of the workspace's own assets is stored. Any other reference is given back. */
export async function addressOf(connection: Connection, id: string): Promise<string> {
  const { codeUri, dataUri, modelUri } = (await showAsset(connection, id)) ?? {};
  return codeUri ?? dataUri ?? modelUri ?? id;
}

/**
 * Each upload of code has a container of its own, in the account of the default datastore. As in `download` of
 * azure-ai-ml's `_code_operations.py`, it is read with that datastore's key, or else as the caller. `otherwise` is
 * what can be done in its place.
 */
export async function listCode(connection: Connection, reference: string, otherwise: string): Promise<Listing> {
  const unreadable = (why: string): Problem =>
    new Problem('unavailable', {
      code: 'no_code',
      message: `The job's code could not be fetched. ${why}`,
      remedy: `${otherwise}, or get the role Storage Blob Data Reader on the storage account.`,
    });
  const id = reference.startsWith('https:') ? reference : new Links(connection.path, {}).code(reference);
  const address = await addressOf(connection, id);
  const account = dirname((await openDatastore(connection, DEFAULT_DATASTORE, 'rl')).url);
  const href = URL.canParse(address) ? new URL(address).href : '';
  if (!href.startsWith(`${new URL(account).href.replace(/\/$/, '')}/`))
    throw unreadable("It is not in the workspace's storage account.");
  const [name = '', ...path] = href.slice(account.length).split('/').filter(Boolean).map(decodeURIComponent);
  const container = await openDatastore(connection, DEFAULT_DATASTORE, 'rl', name);
  const listing = await listAt(connection, container, path.join('/'), address).catch((error) => {
    throw error instanceof Problem ? unreadable(error.message) : error;
  });
  if (listing.blobs.length === 0) throw unreadable('Its files are gone.');
  return listing;
}
