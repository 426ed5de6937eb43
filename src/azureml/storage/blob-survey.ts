// Tells from listings alone what lies at paths in datastores. No blob is read.

import pLimit from 'p-limit';
import { readDatastorePath } from '../../core/base/datastore-path.ts';
import { Problem } from '../../core/base/problem.ts';
import { digest } from '../../support/digest.ts';
import type { Connection } from '../transport/connection.ts';
import type { ListedBlob } from './blob-listing.ts';
import type { BlobFolder } from './blob-upload.ts';
import { openDatastore } from './datastore.ts';
import { listBlobs } from './list-files.ts';

const MAX_SURVEYED_BLOBS = 100_000;
const PARALLEL_LISTINGS = 16;

/** One digest of the names and versions of the blobs at a path, or why there is none. */
export type Surveyed = { digest: string } | 'unlisted' | 'too_many';

/** What each file or folder that lies directly in a folder came to, by name. */
type Entries = Map<string, Surveyed> | 'unlisted' | 'too_many';

interface Place {
  datastore: string;
  /** Ends in a slash, unless it is the top of the datastore. */
  folder: string;
  /** Empty for the whole datastore. */
  name: string;
}

function placeOf(address: string): Place {
  const { datastore = '', blob: path = '' } = readDatastorePath(address) ?? {};
  const at = path.lastIndexOf('/') + 1;
  return { datastore, folder: path.slice(0, at), name: path.slice(at) };
}

const folderKey = ({ datastore, folder }: Place): string => `${datastore}/${folder}`;

export class BlobSurvey {
  readonly #connection: Connection;
  readonly #version: (blob: ListedBlob) => string | undefined;
  readonly #inTurn = pLimit(PARALLEL_LISTINGS);
  readonly #containers = new Map<string, Promise<BlobFolder>>();
  /** The datastores that could not be reached. They are not asked again, since each try waits out its retries. */
  readonly #closed = new Set<string>();
  /** The listings that the latest call used. The next call may share them, and the others are forgotten. */
  #listings = new Map<string, Promise<Entries>>();

  /** `version` says what tells one content of a blob from another. */
  constructor(connection: Connection, version: (blob: ListedBlob) => string | undefined) {
    this.#connection = connection;
    this.#version = version;
  }

  /** What lies at each address. A folder that holds several of them is listed once, unless it is too large. */
  async look(addresses: string[]): Promise<Map<string, Surveyed>> {
    const places = new Map(addresses.map((address) => [address, placeOf(address)]));
    const wanted = new Map<string, number>();
    for (const key of [...places.values()].map(folderKey)) wanted.set(key, (wanted.get(key) ?? 0) + 1);
    const before = this.#listings;
    this.#listings = new Map();
    const list = (key: string, place: Place, only?: string): Promise<Entries> => {
      const listing = this.#listings.get(key) ?? before.get(key) ?? this.#inTurn(() => this.#list(place, only));
      this.#listings.set(key, listing);
      return listing;
    };
    const lookAt = async ([address, place]: [string, Place]): Promise<[string, Surveyed]> => {
      const key = folderKey(place);
      const isShared = place.name !== '' && (before.has(key) || (wanted.get(key) ?? 0) > 1);
      const shared = isShared ? await list(key, place) : undefined;
      const entries = shared && shared !== 'too_many' ? shared : await list(address, place, place.name);
      return [address, typeof entries === 'string' ? entries : (entries.get(place.name) ?? 'unlisted')];
    };
    return new Map(await Promise.all([...places].map(lookAt)));
  }

  /** Whether a file is seen at this address, or below it. */
  holdsAny(address: string): Promise<boolean> {
    const { datastore, folder, name } = placeOf(address);
    const path = folder + name;
    const isThere = async (): Promise<boolean> => {
      for await (const blob of this.#blobs(datastore, path)) {
        if (blob.name === path || blob.name.startsWith(`${path}/`)) return true;
      }
      return false;
    };
    return this.#inTurn(() => isThere().catch((error) => this.#giveUp(datastore, error, false)));
  }

  /** Lists a folder, or `only` one of its entries. */
  async #list({ datastore, folder }: Place, only?: string): Promise<Entries> {
    const entries = new Map<string, Surveyed>();
    let count = 0;
    try {
      for await (const blob of this.#blobs(datastore, folder + (only ?? ''))) {
        if (++count > MAX_SURVEYED_BLOBS) return 'too_many';
        const path = blob.name.slice(folder.length);
        const name = only === '' ? '' : (path.split('/', 1)[0] ?? '');
        if (only !== undefined && name !== only) continue;
        const [soFar = { digest: '' }, version] = [entries.get(name), this.#version(blob)];
        const isKnown = version && typeof soFar === 'object';
        entries.set(name, isKnown ? { digest: digest(soFar.digest, path, version) } : 'unlisted');
      }
      return entries;
    } catch (error) {
      return this.#giveUp(datastore, error, 'unlisted');
    }
  }

  async *#blobs(datastore: string, prefix: string): AsyncGenerator<ListedBlob> {
    if (!datastore || this.#closed.has(datastore)) return;
    const container = this.#containers.get(datastore) ?? openDatastore(this.#connection, datastore, 'l');
    this.#containers.set(datastore, container);
    yield* listBlobs(this.#connection, await container, prefix, `${datastore}/${prefix}`);
  }

  #giveUp<const T>(datastore: string, error: unknown, answer: T): T {
    if (!(error instanceof Problem)) throw error;
    if (error.kind === 'unavailable') this.#closed.add(datastore);
    return answer;
  }
}
