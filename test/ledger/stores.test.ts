import { randomUUID } from 'node:crypto';
import { RestError } from '@azure/core-rest-pipeline';
import { ContainerClient } from '@azure/storage-blob';
import { afterAll, describe, expect, it } from 'vitest';
import { BlobStore } from '../../src/ledger/stores/blob-store.ts';
import { FileStore } from '../../src/ledger/stores/file-store.ts';
import { startAzurite } from '../support/azurite.ts';
import { MemoryStore } from '../support/doubles/memory-store.ts';
import { scratch } from '../support/scratch.ts';

const azurite = await startAzurite();
afterAll(azurite.stop);
const container = (options) => new ContainerClient(azurite.connection, randomUUID(), options);

describe.each([
  ['memory', () => new MemoryStore()],
  ['files', () => new FileStore(`${scratch()}/ledger`)],
  ['blobs', () => new BlobStore(container())],
])('a store in %s', (_, open) => {
  it('starts empty', async () => {
    const store = open();
    expect(await store.read('a/b')).toBeUndefined();
    expect(await store.list('a')).toEqual([]);
    await store.delete('a/b');
  });

  it('gives back the very text it was given', async () => {
    const store = open();
    for (const [at, text] of ['', '\n', '\uFEFFé\r\n\0😀', 'é'.repeat(300_000)].entries()) {
      const etag = await store.write(`texts/${at}`, text, undefined);
      expect(await store.read(`texts/${at}`)).toEqual({ text, etag });
    }
  });

  it('writes only what is unchanged, even if the text is the same', async () => {
    const store = open();
    const first = await store.write('a', 'same', undefined);
    const second = await store.write('a', 'same', first);
    expect(await store.write('a', 'late', undefined)).toBeUndefined();
    expect(await store.write('a', 'late', first)).toBeUndefined();
    expect(await store.read('a')).toEqual({ text: 'same', etag: second });
  });

  it('deletes on a condition only what is unchanged', async () => {
    const store = open();
    const first = await store.write('a/b', 'one', undefined);
    const second = await store.write('a/b', 'two', first);
    expect([await store.delete('a/b', first), (await store.read('a/b')).text]).toEqual([false, 'two']);
    expect([await store.delete('a/b', second), await store.read('a/b')]).toEqual([true, undefined]);
  });

  it('never honours an etag from before a delete', async () => {
    const store = open();
    const old = await store.write('a/b', 'one', undefined);
    await store.delete('a/b');
    expect(await store.write('a/b', 'late', old)).toBeUndefined();
    expect(await store.read('a/b')).toBeUndefined();
    expect(await store.write('a/b', 'one', undefined)).toBeDefined();
    expect(await store.write('a/b', 'late', old)).toBeUndefined();
  });

  it('lets exactly one of many racing writers create a record, and one change it', async () => {
    const store = open();
    const race = async (etag) => {
      const etags = await Promise.all(Array.from({ length: 12 }, (_, at) => store.write('a', `${at}`, etag)));
      expect(etags.filter(Boolean)).toHaveLength(1);
      expect(await store.read('a')).toEqual({ text: `${etags.findIndex(Boolean)}`, etag: etags.find(Boolean) });
      return etags.find(Boolean);
    };
    await race(await race(undefined));
  });

  it('lists the records directly in a folder, in order', async () => {
    const store = open();
    for (const key of ['a', 'a/b', 'a/b/c', 'a/b-2', 'a/10', 'a/9', 'a/d/e', 'ab/x', 'a/gone']) {
      await store.write(key, key, undefined);
    }
    await store.delete('a/gone');
    expect(await store.list('a')).toEqual(['10', '9', 'b', 'b-2']);
    await store.delete('a/b');
    expect(await store.list('a/b')).toEqual(['c']);
  });

  it.each(['a/../a/b', 'A/b', 'a//b', 'a/b?x', '', 'x'.repeat(201)])('has no record at %j', async (key) => {
    const store = open();
    await store.write('a/b', 'kept', undefined);
    await expect(store.write(key, '', undefined)).rejects.toThrow("cannot be a record's key");
    await store.delete(key);
    expect([await store.read(key), await store.list(key)]).toEqual([undefined, []]);
    expect(await store.read('a/b')).toMatchObject({ text: 'kept' });
  });
});

it('knows its own blob write when the reply is lost and the SDK sends it again', async () => {
  let toLose = 0;
  const client = container({ retryOptions: { retryDelayInMs: 1, maxRetryDelayInMs: 1 } });
  client.storageClientContext.pipeline.addPolicy(
    {
      name: 'lose a reply',
      async sendRequest(request, next) {
        const reply = await next(request);
        if (toLose === 0) return reply;
        toLose--;
        throw new RestError('reset', { code: 'ECONNRESET' });
      },
    },
    { afterPhase: 'Sign' },
  );
  await client.create();
  const store = new BlobStore(client);
  const writeLosingReply = async (text, etag) => {
    toLose = 1;
    const next = await store.write('a', text, etag);
    expect([toLose, await store.read('a')]).toEqual([0, { text, etag: next }]);
    return next;
  };
  await writeLosingReply('changed', await writeLosingReply('created', undefined));
});
