export interface BlobInfo {
  size: number;
  modifiedAt: number;
}

/** Where blobs' bytes are kept. A blob is named `container/path`. */
export interface BlobStore {
  stat(blob: string): BlobInfo | undefined;
  /** The bytes from `start` up to, but not including, `end`. */
  read(blob: string, start: number, end: number): Iterable<Buffer>;
  /** Replaces the blob whole, or not at all. */
  write(blob: string, chunks: Iterable<Buffer>): void;
  remove(blob: string): void;
  /** The names that start with `prefix`, sorted. */
  list(prefix: string): string[];
  /** Where a blob is on disk, if blobs are files. */
  pathOf?(blob: string): string;
}

/** The folder that a blob is in, with its final slash. */
export const folderOf = (blob: string): string => blob.slice(0, blob.lastIndexOf('/') + 1);

export class MemoryBlobs implements BlobStore {
  readonly #blobs = new Map<string, { bytes: Buffer; modifiedAt: number }>();
  /** The blobs in or below each folder, so that listing one job's logs does not walk all the others. */
  readonly #below = new Map<string, Set<string>>();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  stat(blob: string): BlobInfo | undefined {
    const found = this.#blobs.get(blob);
    return found && { size: found.bytes.length, modifiedAt: found.modifiedAt };
  }

  read(blob: string, start: number, end: number): Buffer[] {
    const found = this.#blobs.get(blob);
    return found ? [found.bytes.subarray(start, end)] : [];
  }

  write(blob: string, chunks: Iterable<Buffer>): void {
    this.#blobs.set(blob, { bytes: Buffer.concat([...chunks]), modifiedAt: this.#now() });
    for (let folder = folderOf(blob); folder; folder = folderOf(folder.slice(0, -1))) {
      this.#below.set(folder, (this.#below.get(folder) ?? new Set<string>()).add(blob));
    }
  }

  remove(blob: string): void {
    this.#blobs.delete(blob);
  }

  list(prefix: string): string[] {
    const candidates = [...(this.#below.get(folderOf(prefix)) ?? [])];
    return candidates.filter((blob) => blob.startsWith(prefix) && this.#blobs.has(blob)).sort();
  }
}

/**
 * Whether a blob's name is safe as a path. Azure allows any name, but in a real folder some would leave their container
 * or be confused with another.
 */
export const isSafeBlobName = (blob: string): boolean =>
  !blob.includes('\0') && blob.split(/[/\\]/).every((part) => part !== '' && part !== '.' && part !== '..');
