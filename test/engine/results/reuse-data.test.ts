import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { uploadLocalFiles } from '../../../src/azureml/assets/upload.ts';
import { notReusedLines } from '../../../src/cli/show/batch.ts';
import { parseBatch, readBatch } from '../../../src/spec/read-batch.ts';
import { writeBlob } from '../../support/blobs.ts';
import { scratch } from '../../support/scratch.ts';
import { brief, JOB, world } from '../../support/world.ts';

const STORE = 'azureml://datastores/workspaceblobstore/paths';
const stores = { store: ['a', 'ab', 'c'] };
const reading = (path, more = {}) => ({ ...JOB, inputs: { sales: { type: 'uri_file', path, ...more } } });
const reasons = ({ notReused = [] }) => Object.fromEntries(notReused.map(({ reason, items }) => [reason, items]));

async function shop(files = {}, script = brief()) {
  const w = world({ script });
  const { connection } = await w.services.connect();
  const write = (path, text) => writeBlob(w, path, text);
  for (const [path, text] of Object.entries(files)) await write(path, text);
  /** Puts `answer` in the place of storage's listings, and gives the prefixes that are asked for. */
  const onListing = (answer = () => undefined) => {
    const [prefixes, call] = [[], connection.call.bind(connection)];
    connection.call = async (request) => {
      if (request.query?.comp !== 'list') return call(request);
      prefixes.push(request.query.prefix);
      return answer(request.query.prefix) ?? call(request);
    };
    return prefixes;
  };
  return { ...w, connection, write, onListing };
}

const listingOf = (names) => ({
  kind: 'accepted',
  body: `<EnumerationResults><Blobs>${names.map((name) => `<Blob><Name>${name}</Name><Properties><Etag>1</Etag></Properties></Blob>`).join('')}</Blobs></EnumerationResults>`,
});

describe('local files', () => {
  async function twice(inputs, change, { first = true, padding = '' } = {}) {
    const w = await shop();
    const files = Object.fromEntries(
      stores.store.flatMap((s) => [
        [`data/${s}.csv`, s],
        [`data/${s}/1.csv`, s],
      ]),
    );
    const folder = scratch({ ...files, 'data/a.csv': `${padding}a` });
    const run = async (reuse) => {
      writeFileSync(join(folder, 'batch.yml'), JSON.stringify({ job: { ...JOB, inputs }, matrix: stores, reuse }));
      const batch = await readBatch(join(folder, 'batch.yml'));
      return w.run(await uploadLocalFiles(batch, w.connection));
    };
    await run(first);
    if (change) writeFileSync(join(folder, change), `${padding}z`);
    return run(true);
  }
  const own = { type: 'uri_file', path: './data/${{params.store}}.csv' };
  const folder = { type: 'uri_folder', path: './data/${{params.store}}' };

  it.each([
    ['its own file changed', { own }, 'data/a.csv', { changed: [0] }],
    ['a file that no item reads is new', { own }, 'data/z.csv', {}],
    ['a file in its own folder changed', { folder }, 'data/a/1.csv', { changed: [0] }],
    ['its own folder has a new file', { folder }, 'data/ab/2.csv', { changed: [1] }],
    [
      'it is also given the whole folder',
      { own, all: { type: 'uri_folder', path: './data' } },
      'data/a.csv',
      { new: [0, 1, 2] },
    ],
    [
      'its MLTable may name its neighbours',
      { table: { ...folder, type: 'mltable' } },
      'data/c.csv',
      { new: [0, 1, 2] },
    ],
    ['it is handed the address itself', { own: { ...own, mode: 'direct' } }, 'data/c.csv', { new: [0, 1, 2] }],
  ])('an item runs only if it may have read what changed: %s', async (_, inputs, change, expected) => {
    const again = await twice(inputs, change);
    expect(reasons(again)).toEqual(expected);
    expect(again.attempts).toBe(Object.values(expected).flat().length);
  });

  it('compares a file that went up in blocks to its last byte', async () => {
    const padding = ' '.repeat(4 * 2 ** 20);
    expect(reasons(await twice({ own }, 'data/a.csv', { padding }))).toEqual({ changed: [0] });
    expect(reasons(await twice({ own }, 'data/c.csv', { padding }))).toEqual({ changed: [2] });
  });

  it('reuses the jobs of a batch that recorded nothing only while the whole folder is the same', async () => {
    expect((await twice({ own }, undefined, { first: false })).reused).toBe(3);
    expect(reasons(await twice({ own }, 'data/a.csv', { first: false }))).toEqual({ unrecorded: [0, 1, 2] });
  });
});

describe('data in a datastore', () => {
  const SALES = { 'sales/a.csv': 'a', 'sales/ab.csv': 'b', 'sales/c.csv': 'c' };
  const batch = { job: reading(`${STORE}/sales/\${{params.store}}.csv`), matrix: stores, reuse: true };

  it('runs the item whose blob was written again, with one listing for all, and then nothing', async () => {
    const w = await shop(SALES);
    await w.run(batch);
    await w.write('sales/ab.csv', 'B');
    const listed = w.onListing();
    const again = await w.run(batch);
    expect(listed.filter((prefix) => prefix.startsWith('sales'))).toEqual(['sales/']);
    expect(again).toMatchObject({ attempts: 1, reused: 2, notReused: [{ reason: 'changed', count: 1, items: [1] }] });
    expect(notReusedLines(again, 80).join('\n')).toMatch(/1 × changed.*item 1.*\n.*The data has changed/);
    const third = await w.run(batch);
    expect([third.attempts, third.reused, third.notReused]).toEqual([0, 3, undefined]);
  });

  it('sees a new blob in a folder, and none in a folder whose name only starts alike', async () => {
    const w = await shop({ 'sales/1.csv': '1' });
    const whole = { job: reading(`${STORE}/sales/`, { type: 'uri_folder' }), reuse: true };
    await w.run(whole);
    await w.write('sales-old/1.csv');
    expect((await w.run(whole)).reused).toBe(1);
    await w.write('sales/deep/2.csv');
    expect(reasons(await w.run(whole))).toEqual({ changed: [0] });
  });

  it('runs an item whose data changed while its earlier job ran', async () => {
    const w = await shop(SALES, () => ({}));
    const id = await w.start(batch);
    await w.until(id, ({ counts }) => counts.active === 3);
    await w.write('sales/c.csv', 'C');
    await w.finish(id);
    expect(reasons(await w.run(batch))).toEqual({ changed: [2] });
  });

  it.each([
    ['is refused', { kind: 'refused', status: 400, message: 'No.' }, 'unlisted'],
    ['cannot be read', { kind: 'accepted', body: '<html>' }, 'unlisted'],
    ['is empty', listingOf([]), 'unlisted'],
  ])('runs every item, every time, while the listing %s', async (_, reply, reason) => {
    const w = await shop(SALES);
    w.onListing((prefix) => (prefix.startsWith('sales') ? reply : undefined));
    await w.run(batch);
    const again = await w.run(batch);
    expect([again.state, again.attempts, reasons(again)]).toEqual(['succeeded', 3, { [reason]: [0, 1, 2] }]);
  });

  it('gives up on a path with over 100,000 blobs', async () => {
    const w = await shop();
    const page = listingOf(Array.from({ length: 100_001 }, () => 'big2'));
    w.onListing((prefix) => (prefix === 'big' ? page : undefined));
    expect(reasons(await w.run({ job: reading(`${STORE}/big`), reuse: true }))).toEqual({ too_many: [0] });
  });

  it('does not trust a job whose batch recorded nothing, and says nothing without "reuse"', async () => {
    const w = await shop(SALES);
    expect((await w.run({ ...batch, reuse: false })).notReused).toBeUndefined();
    expect(reasons(await w.run(batch))).toEqual({ unrecorded: [0, 1, 2] });
  });

  it("takes the user's word for the data, and lists nothing", async () => {
    const w = await shop(SALES);
    const keyed = (key) => w.run({ ...batch, reuse: { key } });
    const listed = w.onListing();
    await keyed('${{params.store}}');
    await w.write('sales/a.csv', 'A');
    expect((await keyed('${{params.store}}')).reused).toBe(3);
    expect(reasons(await keyed('c'))).toEqual({ new: [0, 1] });
    expect(listed.filter((prefix) => prefix.startsWith('sales'))).toEqual([]);
  });

  it('compares the data of trials that a search chooses later', async () => {
    const w = await shop(
      SALES,
      brief(() => ({ metrics: { loss: 1 } })),
    );
    const search = {
      job: reading(`${STORE}/sales/a.csv`),
      matrix: { x: [1, 2, 3, 4, 5, 6, 7, 8] },
      search: { method: 'bayesian', count: 8, seed: 1 },
      metric: { name: 'loss', goal: 'minimize' },
      concurrency: 1,
      reuse: true,
    };
    await w.run(search);
    expect((await w.run(search)).reused).toBe(8);
    await w.write('sales/a.csv', 'A');
    expect((await w.run(search)).reused).toBeUndefined();
  });

  it('refuses a key that names no parameter', () => {
    expect(() => parseBatch({ ...batch, reuse: { key: '${{params.stor}}' } })).toThrow(/No parameter is named "stor"/);
  });

  it('reuses no chunk, whatever the key', async () => {
    const w = await shop();
    const chunked = (x) => w.run({ job: JOB, rows: [{ x }], chunk: 1, reuse: { key: '1' } });
    await chunked(1);
    expect(reasons(await chunked(2))).toEqual({ chunk: [0] });
  });
});

it('reuses a job only while each of its outputs holds a file', async () => {
  const w = await shop();
  const batch = { job: { ...JOB, outputs: { model: { type: 'uri_folder' } } }, matrix: stores, reuse: true };
  const { id } = await w.run(batch);
  await w.write(`azureml/${id}-0-1/model/weights`);
  await w.write(`azureml/${id}-1-1/model-card/text`);
  const again = await w.run(batch);
  expect([again.reused, reasons(again)]).toEqual([1, { output_gone: [1, 2] }]);
});
