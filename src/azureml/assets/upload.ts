import { basename } from 'node:path';
import { datastorePath } from '../../core/base/datastore-path.ts';
import { allJobs, type Batch, contentOf } from '../../core/batch/batch.ts';
import { type FileField, includesAt, localFileFields, splitAtParams } from '../../core/job/file-fields.ts';
import { dimensionsOf } from '../../core/space/space.ts';
import { digestOfFields } from '../jobs/links.ts';
import { type BlobFolder, callBlob, putFiles, within } from '../storage/blob-upload.ts';
import { DEFAULT_DATASTORE, openDatastore } from '../storage/datastore.ts';
import type { Connection } from '../transport/connection.ts';
import { ensureCode } from './code-asset.ts';
import { contentHash, type Snapshot, snapshotWith } from './snapshot.ts';

export interface UploadProgress {
  /** The folder or file that is going up. */
  path: string;
  sentBytes: number;
  totalBytes: number;
}

interface Content extends Snapshot {
  hash: string;
}

/** One digest of a batch and of what its local files hold, wherever they sit. It contacts nothing. */
export async function hashLocalFiles(batch: Batch): Promise<string> {
  const hashed = await replaceLocal(contentOf(batch), async ({ hash }) => hash);
  // Keys are sorted for the digest, but the order of parameters decides which item is which.
  const parts = [batch, ...Object.values(batch.stages ?? {})];
  return digestOfFields([hashed, ...parts.map(({ matrix }) => dimensionsOf(matrix).map(({ name }) => name))]);
}

/** The batch with its code, data and build contexts in the workspace. What is there already is not sent again. */
export function uploadLocalFiles(
  batch: Batch,
  connection: Connection,
  onProgress: (progress: UploadProgress) => void = () => {},
): Promise<Batch> {
  const codeIds = new Map<string, string>();
  // A parameter may name thousands of files, and opening a datastore spends Resource Manager's budget.
  const containers = new Map<string, BlobFolder>();
  return replaceLocal(batch, async (content, { kind, holder }, isWhole) => {
    const totalBytes = content.files.reduce((total, { size }) => total + size, 0);
    let sentBytes = 0;
    const onSent = (bytes: number): void => {
      sentBytes += bytes;
      onProgress({ path: content.root, sentBytes, totalBytes });
    };
    if (kind === 'code') {
      const { hash, files } = content;
      const id =
        codeIds.get(hash) ?? (await ensureCode(connection, hash, (to) => putFiles(connection, to, files, onSent)));
      codeIds.set(hash, id);
      return `azureml:${id}`;
    }
    const datastore = String(holder.datastore ?? DEFAULT_DATASTORE).replace(/^azureml:/, '');
    const container = containers.get(datastore) ?? (await openDatastore(connection, datastore));
    containers.set(datastore, container);
    const { path, url } = await ensureInDatastore(connection, container, content, onSent);
    if (kind === 'build') return `${url}/`;
    const endsInSlash = isWhole && content.isFolder && (holder.type ?? 'uri_folder') === 'uri_folder';
    return datastorePath(datastore, endsInSlash ? `${path}/` : path);
  });
}

/**
 * Replaces each local path in a batch with what `replace` gives for its content. A path that holds a parameter stands
 * for its whole folder, and keeps its varying end.
 */
async function replaceLocal(
  batch: Batch,
  replace: (content: Content, field: FileField, isWhole: boolean) => Promise<string>,
): Promise<Batch> {
  // The rows are not changed, and may be far too large to copy.
  const { rows } = batch;
  const copy: Batch = { ...JSON.parse(JSON.stringify({ ...batch, rows: rows && null })), ...(rows && { rows }) };
  const contents = new Map<string, Content>();
  for (const field of localFileFields(allJobs(copy))) {
    const [root, varying] = splitAtParams(field.local);
    const includes = includesAt(field);
    const key = [root, ...includes].join('\0');
    const content = contents.get(key) ?? (await readContent(root, includes));
    contents.set(key, content);
    delete field.holder.additional_includes;
    field.holder[field.key] = (await replace(content, field, !varying)) + varying;
  }
  return copy;
}

async function readContent(root: string, includes: string[]): Promise<Content> {
  const snapshot = await snapshotWith(root, includes);
  return { ...snapshot, hash: await contentHash(snapshot) };
}

/**
 * Uploads content that the datastore lacks. As with azure-ai-ml, the first file is written last, with a mark that says
 * that the upload is complete.
 */
async function ensureInDatastore(
  connection: Connection,
  container: BlobFolder,
  { root, isFolder, files, hash }: Content,
  onSent: (bytes: number) => void,
): Promise<{ path: string; url: string }> {
  const path = `LocalUpload/${hash}/${basename(root)}`;
  const folder = within(container, isFolder ? path : `LocalUpload/${hash}`);
  const mark = 'x-ms-meta-upload_status';
  const probe = await callBlob(connection, within(folder, files[0]?.path ?? ''), { method: 'HEAD' });
  if (probe.kind === 'refused' || probe.headers.get(mark) !== 'completed') {
    await putFiles(connection, folder, files.slice(1), onSent);
    await putFiles(connection, folder, files.slice(0, 1), onSent, { [mark]: 'completed' });
  }
  return { path, url: within(container, path).url };
}
