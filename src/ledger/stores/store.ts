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
   * A write that throws may have landed. So may one that gives undefined, if its reply was lost and someone else has
   * written since. A change must therefore be safe to decide again from what is read next.
   */
  write(key: string, text: string, etag: Etag | undefined): Promise<Etag | undefined>;
  /** The sorted names of the records directly in `folder`: `list('a/b')` gives `c` for the key `a/b/c`. */
  list(folder: string): Promise<string[]>;
  /**
   * With an `etag`, deletes only if the record is unchanged since it was read so, and otherwise gives false.
   * Deleting what is not there is no error.
   */
  delete(key: string, etag?: Etag): Promise<boolean>;
}

/** No record has any other key, so text from a user can be looked up as it is: it finds nothing, and goes nowhere. */
export const isKey = (key: string): boolean => /^[a-z0-9_-]{1,200}(\/[a-z0-9_-]{1,200})*$/.test(key);

export function assertKey(key: string): void {
  if (!isKey(key)) throw new Error(`${JSON.stringify(key)} cannot be a record's key`);
}
