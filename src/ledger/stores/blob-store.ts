import { randomUUID } from 'node:crypto';
import type { BlockBlobClient, ContainerClient } from '@azure/storage-blob';
import { assertKey, type Etag, isKey, type Store, type Stored } from './store.ts';

interface StorageError {
  statusCode?: number;
  code?: string;
}

/** A record is a block blob, changed by conditional requests. The first write creates the container. */
export class BlobStore implements Store {
  readonly #container: ContainerClient;

  constructor(container: ContainerClient) {
    this.#container = container;
  }

  async read(key: string): Promise<Stored | undefined> {
    if (!isKey(key)) return undefined;
    const reply = await this.#container.getBlobClient(key).download().catch(ignoreMissing);
    if (!reply) return undefined;
    const { etag, readableStreamBody } = reply;
    if (!etag || !readableStreamBody) throw new Error(`Storage gave ${key} without an etag or a body`);
    // It brings in web streams, which would slow the start of every command.
    const { buffer } = await import('node:stream/consumers');
    return { etag, text: (await buffer(readableStreamBody)).toString() };
  }

  async write(key: string, text: string, etag: Etag | undefined): Promise<Etag | undefined> {
    assertKey(key);
    const blob = this.#container.getBlockBlobClient(key);
    try {
      return await upload(blob, text, etag);
    } catch (error) {
      ignoreMissing(error);
      if (etag !== undefined) return undefined;
      await this.#container.createIfNotExists();
      return upload(blob, text, etag);
    }
  }

  async list(folder: string): Promise<string[]> {
    if (!isKey(folder)) return [];
    const prefix = `${folder}/`;
    const names: string[] = [];
    try {
      for await (const { kind, name } of this.#container.listBlobsByHierarchy('/', { prefix })) {
        if (kind === 'blob') names.push(name.slice(prefix.length));
      }
    } catch (error) {
      ignoreMissing(error);
    }
    return names.filter(isKey).sort();
  }

  async delete(key: string, etag?: Etag): Promise<boolean> {
    try {
      if (isKey(key)) await this.#container.getBlobClient(key).delete({ conditions: { ifMatch: etag } });
    } catch (error) {
      if ((error as StorageError).statusCode === 412) return false;
      ignoreMissing(error);
    }
    return true;
  }
}

/**
 * The SDK repeats a request whose reply was lost, and the repeat then conflicts with the write that landed. So each
 * write signs the blob, and on a conflict looks whose signature is there.
 */
async function upload(blob: BlockBlobClient, text: string, etag: Etag | undefined): Promise<Etag | undefined> {
  const writer = randomUUID();
  const conditions = etag === undefined ? { ifNoneMatch: '*' } : { ifMatch: etag };
  try {
    return (await blob.upload(text, Buffer.byteLength(text), { conditions, metadata: { writer } })).etag;
  } catch (error) {
    const { statusCode, code } = error as StorageError;
    if (statusCode !== 412 && code !== 'BlobAlreadyExists') throw error;
    const found = await blob.getProperties().catch(ignoreMissing);
    return found?.metadata?.writer === writer ? found.etag : undefined;
  }
}

function ignoreMissing(error: unknown): undefined {
  if ((error as StorageError).statusCode !== 404) throw error;
}
