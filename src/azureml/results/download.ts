import { mkdir, open, rename } from 'node:fs/promises';
import { dirname, join, posix, resolve, sep } from 'node:path';
import pLimit from 'p-limit';
import { readDatastorePath } from '../../core/base/datastore-path.ts';
import { Problem } from '../../core/base/problem.ts';
import { redact } from '../../core/base/redact.ts';
import { MINUTE } from '../../core/base/time.ts';
import { type Definition, factsOf, jobUrl } from '../jobs/jobs.ts';
import type { ListedBlob } from '../storage/blob-listing.ts';
import { type BlobFolder, callBlob, within } from '../storage/blob-upload.ts';
import { openDatastore } from '../storage/datastore.ts';
import { listBlobs } from '../storage/list-files.ts';
import type { Connection } from '../transport/connection.ts';
import { artifactsUri } from './artifacts.ts';
import { OutputFinder } from './output-places.ts';

const BLOCK_BYTES = 4 * 2 ** 20;
const PARALLEL_FILES = 8;

export interface Downloaded {
  files: number;
  bytes: number;
}

/** Where a job's outputs are, by name. `artifacts` is its logs and its `outputs` folder. */
export async function outputsOf(
  connection: Connection,
  job: string,
): Promise<{ outputs: Record<string, string>; isPipeline: boolean }> {
  const reply = await connection.call({ url: jobUrl(job) });
  const definition = reply.kind === 'accepted' && (reply.body as { properties?: Definition } | null)?.properties;
  if (definition) {
    const { outputs } = factsOf({ kind: 'found', name: job, definition });
    return { outputs: { artifacts: artifactsUri(job), ...outputs }, isPipeline: definition.jobType === 'Pipeline' };
  }
  const remedy = 'It may have been deleted. Try another attempt.';
  throw new Problem('not_found', { code: 'no_job', message: `The workspace has no job named ${job}.`, remedy });
}

/** The files at an address in storage, which is that of one file or of a folder. */
export interface Listing {
  container: BlobFolder;
  path: string;
  blobs: ListedBlob[];
}

export async function listAt(
  connection: Connection,
  container: BlobFolder,
  path: string,
  uri: string,
): Promise<Listing> {
  const blobs: ListedBlob[] = [];
  for await (const blob of listBlobs(connection, container, path, uri)) {
    if (!path || blob.name === path || blob.name.startsWith(`${path}/`)) blobs.push(blob);
  }
  return { container, path, blobs };
}

/** Copies a file or a folder of a datastore into `folder`. */
export async function download(
  connection: Connection,
  uri: string,
  folder: string,
  onReceived: (bytes: number) => void,
): Promise<Downloaded> {
  const { datastore, path } = await locate(connection, uri);
  const listing = await listAt(connection, await openDatastore(connection, datastore, 'rl'), path, uri);
  return copyInto(connection, listing, folder, onReceived);
}

/** A file has its own name only once it is whole. */
export async function copyInto(
  connection: Connection,
  { container, path, blobs }: Listing,
  folder: string,
  onReceived: (bytes: number) => void,
): Promise<Downloaded> {
  const root = resolve(folder);
  const copies = blobs.map((blob) => {
    const file = join(root, blob.name === path ? posix.basename(path) : blob.name.slice(path.length));
    // A job chooses its blobs' names, and `..` is as good a name as any to storage.
    if (!file.startsWith(root + sep)) throw failed(`The name of ${JSON.stringify(blob.name)} leads out of ${folder}.`);
    return { blob, file };
  });
  const limit = pLimit(PARALLEL_FILES);
  await limit
    .map(copies, ({ blob, file }) => copy(connection, within(container, blob.name), blob, file, onReceived))
    .finally(limit.clearQueue);
  return { files: blobs.length, bytes: blobs.reduce((total, { bytes }) => total + bytes, 0) };
}

export async function locate(connection: Connection, uri: string): Promise<{ datastore: string; path: string }> {
  const place = readDatastorePath(await new OutputFinder(connection).findOrGuess(uri));
  if (!place) throw failed(`${redact(uri)} is not in one of the workspace's datastores.`);
  return { datastore: place.datastore, path: place.blob };
}

async function copy(
  connection: Connection,
  source: BlobFolder,
  { name, bytes }: ListedBlob,
  file: string,
  onReceived: (bytes: number) => void,
): Promise<void> {
  const partial = `${file}.amlherd-partial`;
  await mkdir(dirname(file), { recursive: true });
  const handle = await open(partial, 'w');
  try {
    for (let from = 0; from < bytes; ) {
      const headers = { range: `bytes=${from}-${Math.min(from + BLOCK_BYTES, bytes) - 1}` };
      const reply = await callBlob(connection, source, { headers, bytes: true, timeoutMs: 5 * MINUTE });
      const block = reply.kind === 'accepted' && (reply.status === 206 || from === 0) ? reply.body : undefined;
      if (!Buffer.isBuffer(block) || block.length === 0) throw failed(`${name} changed, or went, as it was read.`);
      await handle.appendFile(block);
      from += block.length;
      onReceived(block.length);
    }
  } finally {
    await handle.close();
  }
  await rename(partial, file);
}

function failed(message: string): Problem {
  const remedy = 'Try again once the job has ended, or fetch this output in Studio.';
  return new Problem('unavailable', { code: 'download_failed', message, remedy });
}
