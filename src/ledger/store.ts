/** Changes whenever its record is written. Only equality means anything. */
export type Etag = string;

export interface Stored {
  text: string;
  etag: Etag;
}

/**
 * All that the ledger asks of storage. Keys are segments of lower-case letters, digits, `-` and `_`, joined by `/`.
 * Every call is atomic, also between processes and across a crash, and sees every call that returned before it began.
 */
export interface Store {
  read(key: string): Promise<Stored | undefined>;
  /**
   * Writes only if the record is unchanged since it was read as `etag`; with no `etag`, only if there is no record.
   * Gives the new etag, or undefined if someone else got there first (or deleted the record).
   */
  write(key: string, text: string, etag: Etag | undefined): Promise<Etag | undefined>;
  /** The sorted names of the records directly in `folder`: `list('a/b')` gives `c` for the key `a/b/c`. */
  list(folder: string): Promise<string[]>;
  /** Deleting what is not there is no error. */
  delete(key: string): Promise<void>;
}
