import { readDatastorePath } from '../../core/base/datastore-path.ts';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import { HOUR, MINUTE } from '../../core/base/time.ts';
import { ITEM_LOG, packedArtifacts } from '../../core/packs/protocol.ts';
import type { Attempt } from '../../core/state/item.ts';
import { type BlobFolder, blobCall, within } from '../storage/blob-upload.ts';
import { openDatastore } from '../storage/datastore.ts';
import type { Call, Connection } from '../transport/connection.ts';
import { isFailed } from '../transport/data-planes.ts';
import { asFailed, type Failed, failed } from '../transport/reply.ts';
import { artifactsUri } from './artifacts.ts';
import { type LogRange, logCall } from './log-range.ts';
import { OutputFinder } from './output-places.ts';
import type { RunHistory } from './run-history.ts';

/** A file that can be read from its end. */
interface JobFile {
  kind: 'file';
  /** Undefined if there is no such file. */
  read(from: number, length: number): Promise<LogRange | Failed | undefined>;
  /** The last `length` bytes, and whether they are all. Undefined if there is no such file. */
  tail(length: number): Promise<{ kind: 'text'; text: string; isAll: boolean } | Failed | undefined>;
  /** Whether the file is finished, so that nothing more will be written to it. */
  isWhole: boolean;
}

/** What jobs leave in storage: their logs, and the files in their outputs. */
export class JobFiles {
  readonly #connection: Connection;
  readonly #history: RunHistory;
  #finder: OutputFinder;
  /** The datastores that are open. They are kept, since opening one spends one of Resource Manager's scarce writes. */
  readonly #datastores = new Map<string, { until: number; folder: Promise<BlobFolder> }>();

  constructor(connection: Connection, history: RunHistory) {
    this.#connection = connection;
    this.#history = history;
    this.#finder = new OutputFinder(connection);
  }

  /** Opens one of a job's files, or without a `path` the job's log. */
  async open(attempt: Attempt, path: string | undefined): Promise<JobFile | Failed> {
    if (path === undefined && !attempt.packed) {
      const log = await this.#history.findLog(attempt.job);
      if (isFailed(log)) return log;
      return this.#file(log.url ? logCall(log.url) : undefined, log.hasEnded);
    }
    return this.#at(() => this.#uriOf(attempt, path ?? ITEM_LOG), attempt.status === 'Completed');
  }

  /** A stretch of a file in a datastore, in one try. A file that is not there reads as empty. */
  async range(address: string, from: number, length: number): Promise<LogRange | Failed> {
    const file = await this.#at(async () => address, false);
    return isFailed(file) ? file : ((await file.read(from, length)) ?? { bytes: Buffer.alloc(0), size: from });
  }

  async #at(address: () => Promise<string>, isWhole: boolean): Promise<JobFile | Failed> {
    try {
      const place = readDatastorePath(await address());
      return this.#file(place && blobCall(within(await this.#datastore(place.datastore), place.path), {}), isWhole);
    } catch (error) {
      this.#datastores.clear();
      this.#finder = new OutputFinder(this.#connection);
      if (error instanceof Problem) return failed('server', error.message);
      throw error;
    }
  }

  /**
   * The address of a job's file. A path starts with one of the job's outputs, or else is among the `outputs` and `logs`
   * that Azure keeps of its folder.
   */
  async #uriOf({ job, end, packed }: Attempt, path: string): Promise<string> {
    const [first = '', ...rest] = path.split('/');
    const output = own(end?.outputs, first);
    if (!output) return (packedArtifacts({ job, packed }) ?? artifactsUri(job)) + path;
    return [(await this.#finder.findOrGuess(output)).replace(/\/$/, ''), ...rest].join('/');
  }

  #datastore(name: string): Promise<BlobFolder> {
    const now = this.#connection.clock.now();
    const known = this.#datastores.get(name);
    if (known && known.until > now) return known.folder;
    const folder = openDatastore(this.#connection, name);
    this.#datastores.set(name, { until: now + HOUR, folder });
    return folder;
  }

  #file(call: Call | undefined, isWhole: boolean): JobFile {
    const read: JobFile['read'] = async (from, length) => {
      const headers = { ...call?.headers, range: `bytes=${from}-${from + length - 1}` };
      const reply = call && (await this.#connection.send({ ...call, headers, bytes: true, timeoutMs: MINUTE }));
      if (!reply || reply.kind === 'failed') return reply;
      if (reply.kind === 'refused') {
        if (reply.status === 416) return { bytes: Buffer.alloc(0), size: from };
        return reply.status === 404 ? undefined : asFailed(reply);
      }
      const bytes = reply.body as Buffer;
      if (reply.status === 200) return { bytes: bytes.subarray(from, from + length), size: bytes.length };
      return { bytes, size: Number(reply.headers.get('content-range')?.split('/')[1]) || from + bytes.length };
    };
    const tail: JobFile['tail'] = async (length) => {
      // Blob Storage takes no range counted from the end, so the first read also serves to learn the size.
      let range = await read(0, length);
      if (range && 'size' in range && range.size > range.bytes.length) range = await read(range.size - length, length);
      if (!range || 'kind' in range) return range;
      return { kind: 'text', text: range.bytes.toString(), isAll: range.size <= range.bytes.length };
    };
    return { kind: 'file', read, tail, isWhole };
  }
}
