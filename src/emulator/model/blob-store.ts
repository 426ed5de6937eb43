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

/**
 * Whether a blob's name is safe as a path. Azure allows any name, but in a real folder some would leave their container
 * or be confused with another.
 */
export const isSafeBlobName = (blob: string): boolean =>
  !blob.includes('\0') && blob.split(/[/\\]/).every((part) => part !== '' && part !== '.' && part !== '..');
