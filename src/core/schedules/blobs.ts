// Blobs as Event Grid announces them: https://learn.microsoft.com/azure/event-grid/event-schema-blob-storage

import { isTree } from '../base/json.ts';
import type { Rows } from '../space/space.ts';

export interface NewBlob {
  /** As the event gave it. */
  url: string;
  /** The same for every way to write the blob's address. */
  address: string;
  /** Without the quotes that some events put around it. */
  etag: string;
  /** Of two events about one blob, the later has the greater text. */
  order: string;
}

/** A blob that is waiting for a trigger's next batch. `path` is below the trigger's prefix. */
export interface Landed extends NewBlob {
  path: string;
}

/** Data Lake and SFTP announce a file when it is opened, and again once it is written. */
const STILL_EMPTY = /^(CreateFile|SftpCreate)$/i;

/** Takes an event in Event Grid's schema or as a CloudEvent. Gives nothing for one of another kind. */
export function blobIn(event: unknown): NewBlob[] {
  if (!isTree(event) || !isTree(event.data)) return [];
  const { api, url, eTag, sequencer } = event.data;
  if ((event.eventType ?? event.type) !== 'Microsoft.Storage.BlobCreated' || STILL_EMPTY.test(String(api))) return [];
  if (typeof url !== 'string') return [];
  // The subject has the name as it is. Whether the address escapes it is not documented, and a name may hold a `%`.
  const name = /\/blobs\/(.+)$/s.exec(String(event.subject))?.[1];
  const address = addressOf(name && url.endsWith(`/${name}`) ? url : unescaped(url));
  const etag = String(eTag ?? event.id ?? '').replaceAll('"', '');
  const order = `${lengthFirst(String(sequencer ?? ''))} ${event.eventTime ?? event.time ?? ''}`;
  return address.endsWith('/') || `${url}${address}${etag}`.includes('\0') ? [] : [{ url, address, etag, order }];
}

/** A sequencer is a hexadecimal number, with many zeros in front. */
function lengthFirst(sequencer: string): string {
  const digits = sequencer.replace(/^0+/, '').toLowerCase();
  return `${String(digits.length).padStart(3, '0')}${digits}`;
}

/** The blob's path below a prefix, which may be written with escapes or without. */
export function pathBelow(prefix: string, { address }: NewBlob): string | undefined {
  const start = [prefix, unescaped(prefix)].map(addressOf).find((each) => address.startsWith(each));
  return start === undefined ? undefined : address.slice(start.length).replace(/^\//, '');
}

/** A Data Lake account has a `dfs` host and a `blob` host for the same files. */
const addressOf = (url: string): string =>
  url.replace(/^\w+:\/\/[^/]*/, (origin) => origin.toLowerCase().replace('.dfs.', '.blob.'));

function unescaped(url: string): string {
  try {
    return decodeURIComponent(url);
  } catch {
    return url;
  }
}

/** Of each blob that was written more than once, the last writing. In order of address. */
export function latestOf(blobs: Landed[]): Landed[] {
  const latest = new Map<string, Landed>();
  for (const blob of blobs) if (blob.order >= (latest.get(blob.address)?.order ?? '')) latest.set(blob.address, blob);
  return [...latest.values()].sort((a, b) => (a.address < b.address ? -1 : 1));
}

export const rowsOf = (blobs: Pick<Landed, 'url' | 'path' | 'etag'>[]): Rows => ({
  columns: ['url', 'path', 'etag'],
  lines: blobs.map(({ url, path, etag }) => JSON.stringify([url, path, etag])).join('\n'),
});

/** What a trigger's batch is checked with, before any blob has landed. */
export const SAMPLE_ROWS = rowsOf([
  { url: 'https://account.blob.core.windows.net/container/blob', path: 'blob', etag: '0x8D4BCC2E4835CD0' },
]);
