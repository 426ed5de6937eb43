// Decides which local files make up an upload, and hashes them as Azure does.

import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import ignore from 'ignore';
import { Problem } from '../../core/base/problem.ts';
import { decodeText } from '../../support/decode-text.ts';

export interface SnapshotFile {
  /** The file's path from the snapshot's root, with forward slashes. */
  path: string;
  source: string;
  size: number;
  modifiedMs: number;
}

/** The files that go up for one folder or file. */
export interface Snapshot {
  root: string;
  isFolder: boolean;
  /** The name of the ignore file that applied. */
  ignoreFile: string | undefined;
  /** The files, in the order in which they are hashed. */
  files: SnapshotFile[];
}

/**
 * Picks files as azure-ai-ml does (`_utils/_asset_utils.py`): only the root's `.amlignore` counts, or else its
 * `.gitignore`; links are followed; nothing else is left out, not even `.git`. We also leave out our own state, which
 * changes as a batch runs and would make the code look changed.
 */
export async function takeSnapshot(root: string): Promise<Snapshot> {
  const found = await stat(root).catch(unreadable(root));
  if (!found.isDirectory()) {
    const file = { path: basename(root), source: root, size: found.size, modifiedMs: found.mtimeMs };
    return { root, isFolder: false, ignoreFile: undefined, files: [file] };
  }
  const names = await readdir(root).catch(unreadable(root));
  const ignoreFile = ['.amlignore', '.gitignore'].find((name) => names.includes(name));
  const patterns = ignoreFile ? await decodeText(await readFile(join(root, ignoreFile)).catch(unreadable(root))) : '';
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns).add('.amlherd/');
  const home = await realpath(resolve(process.env.AMLHERD_HOME || '.amlherd')).catch(() => undefined);

  const files: SnapshotFile[] = [];
  const walk = async (folder: string, prefix: string, above: string[]): Promise<void> => {
    const real = await realpath(folder).catch(unreadable(folder));
    if (real === home && prefix) return;
    if (above.includes(real)) throw badFile(folder, 'This link leads to a folder that contains it.');
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(unreadable(folder))) {
      const [source, path] = [join(folder, entry.name), prefix + entry.name];
      const target = await stat(source).catch(() => undefined);
      // A broken link may have led to a file or to a folder, and either pattern excuses it.
      const forms = target ? [target.isDirectory() ? `${path}/` : path] : [path, `${path}/`];
      if (forms.some((form) => rules.ignores(form))) continue;
      if (!target) throw badFile(source, entry.isSymbolicLink() ? 'This link leads nowhere.' : 'This cannot be read.');
      if (target.isDirectory()) await walk(source, `${path}/`, [...above, real]);
      else if (target.isFile()) files.push({ path, source, size: target.size, modifiedMs: target.mtimeMs });
    }
  };
  await walk(root, '', []);
  if (files.length === 0) {
    const message = `There is nothing to upload here${ignoreFile ? ` that ${ignoreFile} lets through` : ''}.`;
    throw new Problem('invalid', {
      code: 'empty_folder',
      place: root,
      message,
      remedy: 'Name a folder that has files.',
    });
  }
  return { root, isFolder: true, ignoreFile, files: inHashOrder(files) };
}

/** A snapshot with further files and folders, each at its top under its own name. */
export async function snapshotWith(root: string, includes: string[]): Promise<Snapshot> {
  const snapshot = await takeSnapshot(root);
  const files = new Map(snapshot.files.map((file) => [file.path, file]));
  for (const include of includes) {
    const added = await takeSnapshot(include);
    for (const file of added.files) {
      const path = added.isFolder ? `${basename(include)}/${file.path}` : file.path;
      if (files.has(path)) throw badFile(file.source, `The code already has a file named ${path}.`);
      files.set(path, { ...file, path });
    }
  }
  return includes.length > 0 ? { ...snapshot, files: inHashOrder([...files.values()]) } : snapshot;
}

function inHashOrder(files: SnapshotFile[]): SnapshotFile[] {
  return files
    .map((file) => ({ file, key: Buffer.from(`${file.path.toLowerCase()}\0${file.path}`) }))
    .sort((a, b) => Buffer.compare(a.key, b.key))
    .map(({ file }) => file);
}

export const HASH_VERSION = '202208';

/** Azure's own content hash, so code that `az ml` has uploaded is found, and not sent again. */
export async function contentHash({ files }: Snapshot): Promise<string> {
  const hash = createHash('sha256').update(String(files.length));
  for (const { path, size } of files) hash.update(`#${path}#${size}`);
  for (const { source } of files) {
    try {
      for await (const chunk of createReadStream(source)) hash.update(chunk);
    } catch (error) {
      unreadable(source)(error as NodeJS.ErrnoException);
    }
  }
  return hash.digest('hex');
}

const badFile = (place: string, message: string): Problem =>
  new Problem('invalid', { code: 'unreadable_file', place, message, remedy: 'Fix it, or list it in .amlignore.' });

export const unreadable =
  (path: string) =>
  ({ code }: NodeJS.ErrnoException): never => {
    throw badFile(path, `This cannot be read (${code}).`);
  };
