import { type BlobInfo, type BlobStore, folderOf } from '../../../src/emulator/model/blob-store.ts';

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
