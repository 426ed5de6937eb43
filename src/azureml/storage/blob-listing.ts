// https://learn.microsoft.com/rest/api/storageservices/list-blobs

import { XMLParser } from 'fast-xml-parser';
import type { Call } from '../transport/connection.ts';
import type { Reply } from '../transport/reply.ts';
import { type BlobFolder, blobCall, CONTENT_DIGEST } from './blob-upload.ts';

export interface ListedBlob {
  /** The blob's path from the top of the container. */
  name: string;
  bytes: number;
  /** Changes with every write to the blob. */
  etag?: string | undefined;
  /** Present if amlherd uploaded the blob from a file. */
  contentDigest?: string | undefined;
  /** It is the file that an upload writes last. */
  endsUpload?: true | undefined;
}

interface Listing {
  blobs: ListedBlob[];
  /** Where the next page starts, or empty after the last. A page may hold nothing and still have one. */
  marker: string;
}

/** A name with a character that XML cannot hold comes percent-encoded, with an attribute that says so. */
type Name = string | { '#text': string; Encoded?: string };

interface Page {
  Blobs?: { Blob?: { Name: Name; Properties?: { 'Content-Length'?: string; Etag?: string }; Metadata?: string }[] };
  NextMarker?: string;
}

const DIGEST_ELEMENT = new RegExp(`<${CONTENT_DIGEST}>([\\da-f]{64})<`);

const parser = new XMLParser({
  // A file may be called `007`, or have a space at either end.
  parseTagValue: false,
  trimValues: false,
  // Without this, `&#233;` is not decoded.
  htmlEntities: true,
  ignoreAttributes: (name) => name !== 'Encoded',
  attributeNamePrefix: '',
  isArray: (tag) => tag === 'Blob',
  // Users choose the tags in it, and the parser refuses some, such as `constructor`.
  stopNodes: ['..Metadata'],
});

/** Asks for one page of the files whose names start with `prefix`. */
export function listingCall(container: BlobFolder, prefix: string, marker = ''): Call {
  const query = { restype: 'container', comp: 'list', include: 'metadata', prefix, ...(marker && { marker }) };
  return blobCall(container, { query, bytes: true });
}

/** Reads one page of a listing. Gives undefined unless the reply is a whole page. */
export function readListing(reply: Reply): Listing | undefined {
  const xml = reply.kind === 'accepted' ? String(reply.body) : '';
  if (!xml.includes('</EnumerationResults>')) return undefined;
  const page: Page = parser.parse(xml).EnumerationResults;
  const blobs = (page.Blobs?.Blob ?? [])
    // Data Lake and mounted outputs keep an empty blob for each folder.
    .filter(({ Metadata }) => !Metadata?.includes('<hdi_isfolder>true<'))
    .map(({ Name, Properties, Metadata }) => ({
      name: textOf(Name),
      bytes: Number(Properties?.['Content-Length'] ?? 0),
      etag: Properties?.Etag,
      contentDigest: DIGEST_ELEMENT.exec(Metadata ?? '')?.[1],
      endsUpload: Metadata?.includes('<upload_status>completed<') || undefined,
    }));
  return { blobs: blobs.filter(({ name }) => !name.endsWith('/')), marker: page.NextMarker ?? '' };
}

function textOf(name: Name): string {
  if (typeof name === 'string') return name;
  return name.Encoded === 'true' ? decodeURIComponent(name['#text']) : name['#text'];
}
