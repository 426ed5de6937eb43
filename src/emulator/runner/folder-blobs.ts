import {
  appendFileSync,
  closeSync,
  copyFileSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { type BlobInfo, type BlobStore, folderOf } from '../model/blob-store.ts';
import { blobPaths } from './mounts.ts';

const CHUNK_BYTES = 1 << 20;

/**
 * A file's stats, or undefined for whatever cannot be reached: a missing file, a path through a file, a loop of links.
 */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A mounted folder may be on another disk. */
export function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EXDEV') throw error;
    copyFileSync(from, to);
  }
}

/** Blobs as plain files, so that a job writes its logs and outputs straight into storage. */
export class FolderBlobs implements BlobStore {
  readonly pathOf: (blob: string) => string;

  constructor(workspace: string) {
    this.pathOf = blobPaths(workspace);
  }

  stat(blob: string): BlobInfo | undefined {
    const stats = statOf(this.pathOf(blob));
    return stats?.isFile() ? { size: stats.size, modifiedAt: stats.mtimeMs } : undefined;
  }

  *read(blob: string, start: number, end: number): Iterable<Buffer> {
    const file = openSync(this.pathOf(blob), 'r');
    try {
      for (let at = start; at < end; at += CHUNK_BYTES) {
        const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, end - at));
        readSync(file, chunk, 0, chunk.length, at);
        yield chunk;
      }
    } finally {
      closeSync(file);
    }
  }

  write(blob: string, chunks: Iterable<Buffer>): void {
    const path = this.pathOf(blob);
    // One name for the partial file is enough: there is one writer, and nothing here waits.
    const partial = this.pathOf('$partial');
    for (const each of [path, partial]) mkdirSync(dirname(each), { recursive: true });
    const file = openSync(partial, 'w');
    try {
      for (const chunk of chunks) appendFileSync(file, chunk);
    } finally {
      closeSync(file);
    }
    move(partial, path);
  }

  remove(blob: string): void {
    rmSync(this.pathOf(blob), { force: true });
  }

  list(prefix: string): string[] {
    return this.#walk(folderOf(prefix), prefix).sort();
  }

  #walk(folder: string, prefix: string): string[] {
    if (!statOf(this.pathOf(folder))?.isDirectory()) return [];
    return readdirSync(this.pathOf(folder), { withFileTypes: true }).flatMap((entry) => {
      const blob = folder + entry.name;
      if (!blob.startsWith(prefix)) return [];
      if (entry.isDirectory()) return this.#walk(`${blob}/`, prefix);
      return entry.isFile() || this.stat(blob) ? blob : [];
    });
  }
}
