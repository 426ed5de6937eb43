import { readDatastorePath } from '../../core/base/datastore-path.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Connection } from '../transport/connection.ts';
import { type ListedBlob, listingCall, readListing } from './blob-listing.ts';
import type { BlobFolder } from './blob-upload.ts';
import { openDatastore } from './datastore.ts';

/** The files under a folder of a datastore, as paths from there. */
export async function* listFiles(connection: Connection, address: string): AsyncGenerator<string> {
  const { datastore = '', blob: folder } = readDatastorePath(address) ?? {};
  const container = await openDatastore(connection, datastore, 'l');
  const prefix = folder ? `${folder}/` : '';
  for await (const { name } of listBlobs(connection, container, prefix, address)) yield name.slice(prefix.length);
}

/** Every file whose name starts with `prefix`. `address` is for messages. */
export async function* listBlobs(
  connection: Connection,
  container: BlobFolder,
  prefix: string,
  address: string,
): AsyncGenerator<ListedBlob> {
  let marker = '';
  do {
    const reply = await connection.call(listingCall(container, prefix, marker));
    if (reply.kind === 'refused') {
      const message = `Storage refused to list ${address}: ${reply.message}`;
      const remedy = 'Name a folder in a datastore of Blob Storage or Data Lake.';
      throw new Problem('invalid', { code: 'refused', message, remedy });
    }
    const page = readListing(reply);
    if (!page) {
      const message = `Asked to list ${address}, storage gave a reply that amlherd cannot read.`;
      throw new Problem('unavailable', { code: 'server', message, remedy: 'Try again in a few minutes.' });
    }
    yield* page.blobs;
    marker = page.marker;
  } while (marker);
}
