// Folders of this machine that stand in for datastores. A workspace is given them when it is made, and keeps them.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { containerOf, DEFAULT_DATASTORE } from '../model/locations.ts';

/** An absolute path for each datastore's name. */
export type Mounts = Record<string, string>;

/** What Azure and amlherd keep in the default datastore. It stays in the workspace, and out of the user's folder. */
const OURS = new RegExp(`^${containerOf(DEFAULT_DATASTORE)}/(azureml|amlherd|LocalUpload)(/|$)`);

const fileOf = (workspace: string): string => join(workspace, 'datastores.json');

export function writeMounts(workspace: string, mounts: Mounts): void {
  if (Object.keys(mounts).length === 0) return;
  mkdirSync(workspace, { recursive: true });
  writeFileSync(fileOf(workspace), JSON.stringify(mounts));
}

export const readMounts = (workspace: string): Mounts =>
  existsSync(fileOf(workspace)) ? JSON.parse(readFileSync(fileOf(workspace), 'utf8')) : {};

/** Where a blob is on disk, if that is in one of the mounted folders. */
export function mountedPath(mounts: Mounts, blob: string): string | undefined {
  const [container = ''] = blob.split('/', 1);
  const [, folder] = Object.entries(mounts).find(([name]) => containerOf(name) === container) ?? [];
  return folder === undefined || OURS.test(blob) ? undefined : join(folder, blob.slice(container.length));
}

/** Gives the place on disk of any blob of the workspace in this folder. */
export function blobPaths(workspace: string): (blob: string) => string {
  const mounts = readMounts(workspace);
  return (blob) => mountedPath(mounts, blob) ?? join(workspace, 'blobs', blob);
}
