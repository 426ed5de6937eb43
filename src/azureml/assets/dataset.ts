import { datastorePath } from '../../core/base/datastore-path.ts';
import { Problem } from '../../core/base/problem.ts';
import { listingCall, readListing } from '../storage/blob-listing.ts';
import { openDatastore } from '../storage/datastore.ts';
import { ask } from '../transport/ask.ts';
import type { Connection } from '../transport/connection.ts';
import { asset } from './code-asset.ts';

/**
 * Registers the folder `name/` of a datastore as the data asset `name`, and gives its id. Undefined unless Azure says
 * 404: an asset that we merely failed to read must not get a new version over it.
 */
export async function createMissingDataset(
  connection: Connection,
  name: string,
  datastore: string,
): Promise<string | undefined> {
  const url = `/data/${encodeURIComponent(name)}`;
  if ((await connection.call({ url })).status !== 404) return undefined;
  // The slash keeps `foo` from taking in `foo_bar`.
  const folder = `${name}/`;
  if (await isEmpty(connection, datastore, folder)) {
    throw new Problem('invalid', {
      code: 'missing_asset',
      place: `azureml:${name}@latest`,
      message: `The workspace has no dataset ${name}, and the datastore ${datastore} has no folder ${folder} to make it of.`,
      remedy: 'Check the name and the datastore, or upload the folder first.',
    });
  }
  const properties = { dataType: 'uri_folder', dataUri: datastorePath(datastore, folder) };
  const call = { method: 'PUT', url: `${url}/versions/1`, body: { properties } } as const;
  return (await ask(connection, call, asset, `register the dataset ${name} on ${datastore}`)).id;
}

/**
 * Whether a datastore surely has no file under a prefix. A job may be able to read storage that we cannot, so only a
 * listing with nothing in it counts.
 */
async function isEmpty(connection: Connection, datastore: string, prefix: string): Promise<boolean> {
  const container = await openDatastore(connection, datastore, 'l').catch(() => undefined);
  const page = container && readListing(await connection.send(listingCall(container, prefix)));
  return page?.blobs.length === 0 && !page.marker;
}
