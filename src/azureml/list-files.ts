import { Problem } from '../core/problem.ts';
import { DATASTORE_PATH } from '../core/search/space.ts';
import { callBlob } from './blob-upload.ts';
import type { Connection } from './connection.ts';
import { openDatastore } from './datastore.ts';

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** A name with a character that XML cannot hold comes percent-encoded. */
function textOf(xml: string, tag: string): string {
  const [, attributes = '', escaped = ''] = new RegExp(`<${tag}( [^>]*)?>([^<]*)<`).exec(xml) ?? [];
  const text = escaped.replace(/&(\w+);/g, (entity, name: string) => ENTITIES[name] ?? entity);
  return attributes.includes('Encoded="true"') ? decodeURIComponent(text) : text;
}

/** The files under a folder of a datastore, as paths from there: https://learn.microsoft.com/rest/api/storageservices/list-blobs */
export async function* listFiles(connection: Connection, address: string): AsyncGenerator<string> {
  const [, datastore = '', folder = ''] = DATASTORE_PATH.exec(address) ?? [];
  const container = await openDatastore(connection, datastore, 'l');
  const prefix = folder.replace(/(?<=[^/])$/, '/');
  let marker = '';
  do {
    const query = { restype: 'container', comp: 'list', include: 'metadata', prefix, ...(marker && { marker }) };
    const reply = await callBlob(connection, container, { query, bytes: true });
    if (reply.kind === 'refused') {
      const message = `Storage refused to list ${address}: ${reply.message}`;
      const remedy = 'Name a folder in a datastore of Blob Storage or Data Lake.';
      throw new Problem('invalid', { code: 'refused', message, remedy });
    }
    const xml = String(reply.body);
    if (!xml.includes('</EnumerationResults>')) {
      const message = `Asked to list ${address}, storage gave a reply that amlherd cannot read.`;
      throw new Problem('unavailable', { code: 'server', message, remedy: 'Try again in a few minutes.' });
    }
    for (const blob of xml.split('<Blob>').slice(1)) {
      const name = textOf(blob, 'Name');
      // Data Lake and mounted outputs keep an empty blob for each folder.
      if (!name.endsWith('/') && textOf(blob, 'hdi_isfolder') !== 'true') yield name.slice(prefix.length);
    }
    marker = textOf(xml, 'NextMarker');
  } while (marker);
}
