import { datastorePath } from '../../core/base/datastore-path.ts';
import { MINUTE } from '../../core/base/time.ts';
import { listingCall, readListing } from '../storage/blob-listing.ts';
import { type BlobFolder, within } from '../storage/blob-upload.ts';
import { ARTIFACT_DATASTORE, openDatastore } from '../storage/datastore.ts';
import type { Connection } from '../transport/connection.ts';
import type { Failed } from '../transport/reply.ts';

const REOPEN_AFTER_MS = 10 * MINUTE;

const folderOf = (job: string): string => `ExperimentRun/dcid.${job}/`;

/** A job's logs, and the `outputs` folder of its working directory. */
export const artifactsUri = (job: string): string => datastorePath(ARTIFACT_DATASTORE, folderOf(job));

/**
 * Finds logs in the workspace's store of artifacts. Run History's `logFiles` may lack some logs, which azure-ai-ml
 * finds by listing this store.
 */
export class Artifacts {
  readonly #connection: Connection;
  #opened: { at: number; container: Promise<BlobFolder | undefined> } | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** The addresses of a job's logs of one kind, by name, as in `logFiles`. */
  async logs(job: string, kind: string): Promise<Record<string, string> | Failed> {
    const container = await this.#open();
    if (!container) return {};
    const folder = folderOf(job);
    const reply = await this.#connection.send(listingCall(container, `${folder}${kind}/`));
    if (reply.kind === 'failed') return reply;
    const listing = readListing(reply);
    const query = container.signature?.replace(/^\??/, '?') ?? '';
    const logs = listing?.blobs.map(({ name }) => [name.slice(folder.length), within(container, name).url + query]);
    return Object.fromEntries(logs ?? []);
  }

  /**
   * Opens the store, and keeps it open for a while. A refusal is remembered too, or every failed job would spend
   * requests on asking again.
   */
  #open(): Promise<BlobFolder | undefined> {
    const at = this.#connection.clock.now();
    if (!this.#opened || at - this.#opened.at > REOPEN_AFTER_MS) {
      this.#opened = {
        at,
        container: openDatastore(this.#connection, ARTIFACT_DATASTORE, 'rl').catch(() => undefined),
      };
    }
    return this.#opened.container;
  }
}
