import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import pLimit from 'p-limit';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import { type SnapshotFile, unreadable } from '../assets/snapshot.ts';
import type { Call, Connection } from '../transport/connection.ts';
import type { Accepted, Refused } from '../transport/reply.ts';

/** At most this many blocks are in memory, and on the wire, at once. */
export const PARALLEL_BLOCKS = 12;
const BLOCK_BYTES = 4 * 2 ** 20;
const MAX_BLOCKS = 50_000;
const SLOWEST_BYTES_PER_MS = 10;

/** The key of a blob's metadata that tells its content, so that a listing shows which files of two uploads are alike. */
export const CONTENT_DIGEST = 'amlherd_digest';

/** A place in Blob Storage, and the right to write there. */
export interface BlobFolder {
  /** The folder's address, which holds no secret. */
  url: string;
  /** Without a signature, the caller's own identity is used. */
  signature: string | undefined;
}

export const within = (folder: BlobFolder, path: string): BlobFolder => ({
  ...folder,
  url: `${folder.url}/${path.split('/').map(encodeURIComponent).join('/')}`,
});

export function callBlob(connection: Connection, blob: BlobFolder, call: Partial<Call>): Promise<Accepted | Refused> {
  return connection.call(blobCall(blob, call));
}

export function blobCall(blob: BlobFolder, call: Partial<Call>): Call {
  return {
    ...call,
    url: blob.signature ? `${blob.url}?${blob.signature.replace(/^\?/, '')}` : blob.url,
    scope: blob.signature ? 'none' : 'https://storage.azure.com/.default',
    headers: { 'x-ms-version': '2021-10-04', ...call.headers },
  };
}

/** Writes are unconditional: racing uploads write the same bytes, so neither need fail as "Blob already exists". */
async function put(connection: Connection, blob: BlobFolder, body: Buffer, call: Partial<Call>): Promise<void> {
  const timeoutMs = 15 * SECOND + body.length / SLOWEST_BYTES_PER_MS;
  const reply = await callBlob(connection, blob, { ...call, method: 'PUT', body, timeoutMs });
  if (reply.kind === 'accepted') return;
  const message = `Storage refused ${blob.url}: ${reply.message}`;
  const remedy = "Check the file's name, and the workspace's storage account.";
  throw new Problem('unavailable', { code: 'upload_refused', message, remedy });
}

export const putBlob = (connection: Connection, blob: BlobFolder, body: Buffer, headers = {}): Promise<void> =>
  put(connection, blob, body, { headers: { 'x-ms-blob-type': 'BlockBlob', ...headers } });

const blockId = (n: number): string => btoa(String(n).padStart(6, '0'));

function commitBlocks(connection: Connection, blob: BlobFolder, ids: string[], headers = {}): Promise<void> {
  const list = `<?xml version="1.0" encoding="utf-8"?><BlockList>${ids.map((id) => `<Latest>${id}</Latest>`).join('')}</BlockList>`;
  return put(connection, blob, Buffer.from(list), { query: { comp: 'blocklist' }, headers });
}

/** Writes text of any length, with about one block of it in memory. The blob appears whole or not at all. */
export async function putText(connection: Connection, blob: BlobFolder, parts: AsyncIterable<string>): Promise<void> {
  const ids: string[] = [];
  let held = '';
  const flush = (): Promise<void> => {
    const [blockid, body] = [blockId(ids.length), Buffer.from(held)];
    ids.push(blockid);
    held = '';
    return put(connection, blob, body, { query: { comp: 'block', blockid } });
  };
  for await (const part of parts) {
    if (held.length >= BLOCK_BYTES && part) await flush();
    held += part;
  }
  if (ids.length === 0) return putBlob(connection, blob, Buffer.from(held));
  await flush();
  await commitBlocks(connection, blob, ids);
}

const sha256 = (content: Buffer | string): string => createHash('sha256').update(content).digest('hex');

/** Sends files a block at a time. `headers` go with the write that completes each file. */
export async function putFiles(
  connection: Connection,
  folder: BlobFolder,
  files: SnapshotFile[],
  onSent: (bytes: number) => void,
  headers: Record<string, string> = {},
): Promise<void> {
  const limit = pLimit(PARALLEL_BLOCKS);
  const send = (file: SnapshotFile, start: number, size: number, write: (block: Buffer) => Promise<void>) =>
    limit(async () => {
      const block = await readBlock(file, start, size);
      await write(block);
      onSent(block.length);
    });

  const putFile = async (file: SnapshotFile): Promise<void> => {
    const blob = within(folder, file.path);
    const withDigest = (hashes: string[]): Record<string, string> => ({
      ...headers,
      [`x-ms-meta-${CONTENT_DIGEST}`]: sha256(hashes.join()),
    });
    if (file.size <= BLOCK_BYTES)
      return send(file, 0, file.size, (body) => putBlob(connection, blob, body, withDigest([sha256(body)])));
    const size = Math.max(BLOCK_BYTES, Math.ceil(file.size / MAX_BLOCKS));
    const ids = Array.from({ length: Math.ceil(file.size / size) }, (_, n) => blockId(n));
    const hashes: string[] = [];
    const putBlock = (blockid: string, n: number): Promise<void> =>
      send(file, n * size, size, (body) => {
        hashes[n] = sha256(body);
        return put(connection, blob, body, { query: { comp: 'block', blockid } });
      });
    await Promise.all(ids.map(putBlock));
    await commitBlocks(connection, blob, ids, withDigest(hashes));
  };
  await Promise.all(files.map(putFile)).finally(() => limit.clearQueue());
}

/**
 * Reads a block of a file, and refuses a file that has changed. What is stored under a hash must be what was hashed, or
 * every later batch would get the wrong files.
 */
async function readBlock({ source, size, modifiedMs }: SnapshotFile, start: number, most: number): Promise<Buffer> {
  const handle = await open(source).catch(unreadable(source));
  try {
    const block = Buffer.alloc(Math.min(most, size - start));
    const { bytesRead } = await handle.read(block, 0, block.length, start);
    const now = await handle.stat();
    if (bytesRead === block.length && now.size === size && now.mtimeMs === modifiedMs) return block;
    const message = 'This file changed while it was being uploaded.';
    const remedy = 'Run the command again, or list the file in .amlignore.';
    throw new Problem('invalid', { code: 'file_changed', place: source, message, remedy });
  } finally {
    await handle.close();
  }
}
