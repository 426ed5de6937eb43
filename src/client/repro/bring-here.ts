// Brings what a job reads, its code and its data, from its workspace to this machine.

import { existsSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { addressOf, listCode } from '../../azureml/assets/stored.ts';
import { Links } from '../../azureml/jobs/links.ts';
import { copyInto, type Listing, listAt, locate } from '../../azureml/results/download.ts';
import { defaultDatastore } from '../../azureml/results/output-places.ts';
import { openDatastore, storageAddressOf } from '../../azureml/storage/datastore.ts';
import type { Connection } from '../../azureml/transport/connection.ts';
import { datastorePath, readDatastorePath } from '../../core/base/datastore-path.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Site } from '../../core/base/site.ts';
import { type FileField, fileFieldsOf } from '../../core/job/file-fields.ts';
import type { AzureJob } from '../../core/job/job.ts';
import { containerOf } from '../../emulator/model/locations.ts';
import { blobPaths, type Mounts, mountedPath } from '../../emulator/runner/mounts.ts';
import { digest } from '../../support/digest.ts';

export interface Bringing {
  /** The batch's home, or another of its workspaces. They are asked only for what the options do not supply. */
  connect(site?: Site): Promise<Connection>;
  /** The other workspaces, in which an earlier stage may have written. */
  sites: Site[];
  /** The folder of the local workspace that will run the job. */
  workspace: string;
  mounts: Mounts;
  /** A folder in place of the job's code. */
  code: string | undefined;
}

/** Files that are yet to be fetched. */
export interface Fetch {
  bytes: number;
  perform(onReceived: (bytes: number) => void): Promise<unknown>;
}

interface Place {
  datastore: string;
  path: string;
  site?: Site;
}

const IN_STORAGE = /^((?:wasbs|abfss):\/\/[^@/]+@[^./]+\.)[^/]+\/(.*?)\/?$/is;

/** Changes the job to name only what a local workspace will have, once the files that this gives have been fetched. */
export async function bringHere(job: AzureJob, bringing: Bringing): Promise<Fetch[]> {
  const fetches = new Map<string, Fetch>();
  const plan = (connection: Connection, listing: Listing, folder: string): void =>
    void fetches.set(`${folder} ${listing.path}`, {
      bytes: listing.blobs.reduce((total, { bytes }) => total + bytes, 0),
      perform: (onReceived) => copyInto(connection, listing, folder, onReceived),
    });

  const codes = [...fileFieldsOf(job)].filter(({ kind }) => kind === 'code');
  const references = [...new Set(codes.map(referenceIn))];
  if (bringing.code && references.length > 1) {
    const message = "The job's steps have different folders of code, and this names only one.";
    throw new Problem('invalid', { code: 'several_codes', place: '--code', message, remedy: 'Leave it out.' });
  }
  if (bringing.code && job.type === 'command') job.code = bringing.code;
  for (const [index, reference] of references.entries()) {
    const folder = bringing.code ?? join(bringing.workspace, 'code', String(index));
    if (!bringing.code) {
      const connection = await bringing.connect();
      plan(connection, await listCode(connection, reference, 'Name a folder with --code'), folder);
    }
    for (const field of codes) if (referenceIn(field) === reference) field.holder[field.key] = folder;
  }

  for (const field of fileFieldsOf(job)) {
    // Commands run in this machine's environment, so no image need be built.
    if (field.kind === 'environment') field.holder[field.key] = 'azureml:local:1';
    const isRead = field.kind === 'data' && field.holder.mode !== 'direct';
    const place = isRead ? await placeOf(field, bringing) : undefined;
    if (!place) continue;
    const { datastore, path, site } = place;
    const uri = datastorePath(datastore, path);
    const mounted = mountedPath(bringing.mounts, `${containerOf(datastore)}/${path}`);
    // Two workspaces may have different files at one path, so each has its copies in a folder of its own.
    const here = site && !mounted ? posix.join(digest(site), path) : path;
    field.holder[field.key] = datastorePath(datastore, here);
    if (mounted && !existsSync(mounted)) throw missing(field, `${mounted} does not exist.`, datastore, path);
    if (mounted) continue;
    const connection = await bringing.connect(site);
    const listing = await listAt(connection, await openDatastore(connection, datastore, 'rl'), path, uri);
    if (listing.blobs.length === 0)
      throw missing(field, `The workspace ${connection.workspace.name} has nothing at ${uri}.`, datastore, path);
    const copy = blobPaths(bringing.workspace)(`${containerOf(datastore)}/${here}`);
    plan(connection, listing, listing.blobs[0]?.name === path ? dirname(copy) : copy);
  }
  return [...fetches.values()];
}

const referenceIn = ({ holder, key }: FileField): string => String(holder[key]);

function missing({ path: field }: FileField, message: string, datastore: string, path: string): Problem {
  const remedy = `Give a folder that holds ${path}, with --datastore ${datastore}=FOLDER.`;
  return new Problem('not_found', { code: 'no_data', place: field.slice(0, -1).join('.'), message, remedy });
}

/** Undefined for data in none of the workspace's datastores. The local workspace says that it cannot reach those. */
async function placeOf(field: FileField, bringing: Bringing): Promise<Place | undefined> {
  const { connect } = bringing;
  let uri = referenceIn(field);
  if (/^(azureml:(?!\/\/)|\/subscriptions\/)/i.test(uri)) {
    const connection = await connect();
    const id = new Links(connection.path, {}).data(uri, String(field.holder.type ?? 'uri_folder'));
    uri = await addressOf(connection, id);
  }
  const { datastore = '', blob: path = '', site } = readDatastorePath(uri) ?? {};
  const isPlaced = /^azureml:\/\/(jobs|datastores)\//.test(uri);
  const place = /^[\w-]+$/.test(datastore)
    ? { datastore, path, site }
    : isPlaced
      ? await locate(await connect(), uri)
      : await placeAbroad(uri, bringing);
  // The path becomes one on this disk, and `..` is as good a name as any to storage.
  return place?.path.split(/[/\\]/).includes('..') ? undefined : place;
}

/** What a job wrote in another workspace is named by the storage address of that workspace's default datastore. */
async function placeAbroad(uri: string, { connect, sites }: Bringing): Promise<Place | undefined> {
  const [, container, path = ''] = IN_STORAGE.exec(uri) ?? [];
  if (!container) return undefined;
  for (const site of sites) {
    const connection = await connect(site);
    const datastore = await defaultDatastore(connection);
    if ((await storageAddressOf(connection, datastore))?.startsWith(container)) return { datastore, path, site };
  }
  return undefined;
}
