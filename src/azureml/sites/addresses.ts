// Finds what stands, in another workspace, for the code and data that a batch names at home. `core/job/relocation.ts` uses it.

import pLimit from 'p-limit';
import { datastorePath } from '../../core/base/datastore-path.ts';
import { textsIn } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import { MINUTE } from '../../core/base/time.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { AzureJob } from '../../core/job/job.ts';
import { type Addresses, namesOwnAsset } from '../../core/job/relocation.ts';
import { ensureCode } from '../assets/code-asset.ts';
import { addressOf, listCode, showAsset } from '../assets/stored.ts';
import { digestOfFields, Links, type References } from '../jobs/links.ts';
import { defaultDatastore } from '../results/output-places.ts';
import { type BlobFolder, callBlob, putBlob, within } from '../storage/blob-upload.ts';
import { DEFAULT_DATASTORE, openDatastore, storageAddressOf } from '../storage/datastore.ts';
import { listBlobs } from '../storage/list-files.ts';
import type { Connection } from '../transport/connection.ts';

/** Each name takes a call or two. Beyond these, an upload is read at home, and an item that names anything else stays there. */
const MOST = { datastores: 100, assets: 100, uploads: 2000 };
const PARALLEL_CALLS = 8;

const IN_DATASTORE =
  /azureml:\/\/(?:subscriptions\/\S*?\/)?datastores\/([\w-]+)\/paths\/(LocalUpload\/[\da-f]{32,}\/)?/gi;
const UPLOADED_CONTEXT = /^https?:.*?\/(LocalUpload\/[\da-f]{32,}\/)/;

interface Pair {
  home: Connection;
  there: Connection;
}

/** `jobs` show every form that the batch's jobs take, and `references` are those of its home. */
export async function findAddresses(
  pair: Pair,
  batch: Batch,
  jobs: AzureJob[],
  references: References,
): Promise<Addresses> {
  const { home, there } = pair;
  const addresses: Addresses = {};
  const assets = new Map<string, string>();
  const fields = jobs.flatMap((job) => [...fileFieldsOf(job)]);
  for (const { kind, holder, key } of fields) {
    const name = String(holder[key]);
    if (name in addresses || assets.has(name)) continue;
    const [context, upload] = (kind === 'build' && UPLOADED_CONTEXT.exec(name)) || [];
    if (kind === 'code' && /\/codes\//.test(name)) addresses[name] = await copyCode(pair, name);
    if (kind === 'data' && namesOwnAsset(name) && assets.size < MOST.assets) {
      const id = new Links(home.path, references).data(name, String(holder.type ?? 'uri_folder'));
      assets.set(name, (await addressOf(home, id).catch(skipRefusal)) ?? id);
    }
    if (context && upload && !(context in addresses)) {
      const container = await openDatastore(there, DEFAULT_DATASTORE, 'l');
      addresses[context] = (await hasUpload(there, container, upload)) ? `${container.url}/${upload}` : context;
    }
  }

  const { subscriptionId, resourceGroup, name: homeName } = home.workspace;
  const longForm = `azureml://subscriptions/${subscriptionId}/resourcegroups/${resourceGroup}/workspaces/${homeName}/`;
  for (const [datastore, uploads] of datastoresIn([batch, jobs, [...assets.values()]])) {
    const prefix = datastorePath(datastore);
    const [ours, theirs] = await Promise.all([home, there].map((each) => storageAddressOf(each, datastore)));
    addresses[prefix] = ours && ours === theirs ? prefix : (ours ?? '');
    addresses[prefix.replace('azureml://', longForm)] = addresses[prefix];
    if (!theirs || ours === theirs || uploads.size === 0) continue;
    const container = await openDatastore(there, datastore, 'l');
    await pLimit(PARALLEL_CALLS).map([...uploads].slice(0, MOST.uploads), async (upload) => {
      if (await hasUpload(there, container, upload)) addresses[prefix + upload] = prefix + upload;
    });
  }
  if (batch.stage) {
    // What an earlier stage wrote there comes back by its storage address, and is read best by its own datastore.
    const datastore = await defaultDatastore(there);
    const address = await storageAddressOf(there, datastore);
    if (address) addresses[address] = datastorePath(datastore);
  }

  // An asset of the same name there may hold other data, so it is always the one at home that is read.
  for (const [name, uri] of assets) {
    const starts = Object.keys(addresses).filter((start) => uri.toLowerCase().startsWith(start.toLowerCase()));
    const [start = ''] = starts.sort((a, b) => b.length - a.length);
    if (addresses[start]) addresses[name] = addresses[start] + uri.slice(start.length);
    else if (/^(https?|wasbs?|abfss?):/.test(uri)) addresses[name] = uri;
  }
  return addresses;
}

/** The datastores that any text names, each with the folders of our uploads to it. */
function datastoresIn(values: unknown[]): [string, Set<string>][] {
  const found = new Map<string, Set<string>>();
  for (const { text } of textsIn(values)) {
    for (const [, datastore = '', upload] of text.matchAll(IN_DATASTORE)) {
      const uploads = found.get(datastore) ?? new Set();
      found.set(datastore, upload ? uploads.add(upload) : uploads);
    }
  }
  return [...found].slice(0, MOST.datastores);
}

/** An upload is named for its content, so it is the same data wherever it is whole. */
async function hasUpload(there: Connection, container: BlobFolder, folder: string): Promise<boolean> {
  for await (const { endsUpload } of listBlobs(there, container, folder, folder)) if (endsUpload) return true;
  return false;
}

/** The code is usually there already. It is not if the batch came without its files, or the workspace was down at the time. */
async function copyCode({ home, there }: Pair, reference: string): Promise<string> {
  const id = new Links(home.path, {}).code(reference);
  const code = await showAsset(home, id);
  if (!code) return id.toLowerCase().startsWith(`${there.path.toLowerCase()}/`) ? reference : '';
  const copied = await ensureCode(there, code.properties?.hash_sha256 ?? digestOfFields(id), async (folder) => {
    const { container, path, blobs } = await listCode(home, reference, 'Start the batch from its files');
    await pLimit(PARALLEL_CALLS).map(blobs, async ({ name }) => {
      const reply = await callBlob(home, within(container, name), { bytes: true, timeoutMs: 5 * MINUTE });
      if (reply.kind === 'refused') {
        const message = `The code's file ${name} could not be read: ${reply.message}`;
        throw new Problem('unavailable', { code: 'no_code', message, remedy: 'Start the batch from its files.' });
      }
      const inFolder = name === path ? name.replace(/^.*\//, '') : name.slice(path.length).replace(/^\//, '');
      await putBlob(there, within(folder, inFolder), reply.body as Buffer);
    });
  });
  return `azureml:${copied}`;
}

function skipRefusal(error: unknown): undefined {
  if (error instanceof Problem && error.kind === 'invalid') return undefined;
  throw error;
}
