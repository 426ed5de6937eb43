// https://learn.microsoft.com/rest/api/storageservices/list-blobs

import type { Call } from '../transport/connection.ts';
import type { Reply } from '../transport/reply.ts';
import { type BlobFolder, blobCall } from './blob-upload.ts';

export interface ListedBlob {
  /** The blob's path from the top of the container. */
  name: string;
  bytes: number;
}

export interface Listing {
  blobs: ListedBlob[];
  /** Where the next page starts, or empty after the last. A page may hold nothing and still have one. */
  marker: string;
}

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** Asks for one page of the files whose names start with `prefix`. */
export function listingCall(container: BlobFolder, prefix: string, marker = ''): Call {
  const query = { restype: 'container', comp: 'list', include: 'metadata', prefix, ...(marker && { marker }) };
  return blobCall(container, { query, bytes: true });
}

/** Reads one page of a listing. Gives undefined unless the reply is a whole page. */
export function readListing(reply: Reply): Listing | undefined {
  const xml = reply.kind === 'accepted' ? String(reply.body) : '';
  if (!xml.includes('</EnumerationResults>')) return undefined;
  const blobs = xml
    .split('<Blob>')
    .slice(1)
    // Data Lake and mounted outputs keep an empty blob for each folder.
    .filter((blob) => textOf(blob, 'hdi_isfolder') !== 'true')
    .map((blob) => ({ name: textOf(blob, 'Name'), bytes: Number(textOf(blob, 'Content-Length')) }));
  return { blobs: blobs.filter(({ name }) => !name.endsWith('/')), marker: textOf(xml, 'NextMarker') };
}

/** A name with a character that XML cannot hold comes percent-encoded. */
function textOf(xml: string, tag: string): string {
  const [, attributes = '', escaped = ''] = new RegExp(`<${tag}( [^>]*)?>([^<]*)<`).exec(xml) ?? [];
  const text = escaped.replace(/&(\w+);/g, (entity, name: string) => ENTITIES[name] ?? entity);
  return attributes.includes('Encoded="true"') ? decodeURIComponent(text) : text;
}
