import { describe, expect, it, vi } from 'vitest';
import { herdOf } from '../../src/batches/herd.ts';
import { countItems, itemAt, layoutOf } from '../../src/core/batch/layout.ts';
import { countPages } from '../../src/core/state/page.ts';
import { readPage } from '../../src/engine/pages/pages.ts';
import { readSpec } from '../../src/engine/specs/revisions.ts';
import { Ledger } from '../../src/ledger/ledger.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { scripts } from '../support/doubles/azure.ts';
import { brief, byAttempt, JOB, world } from '../support/world.ts';
import { STORE, worldWithFiles } from './then/support.ts';

const cellsOf = (count, width) => Array.from({ length: count }, (_, id) => [`${id}`, `${id}`.padEnd(width, 'x')]);

const table = (count, width = 1000) => ({
  columns: ['id', 'text'],
  lines: cellsOf(count, width)
    .map((cells) => JSON.stringify(cells))
    .join('\n'),
});

/** A batch that nothing drives, as another process finds it. `bytes` counts what that process has read. */
async function stored(settings) {
  const { services, store } = world();
  const batch = parseBatch({ job: JOB, ...settings });
  const { id } = await herdOf(services).start({ batch });
  const ledger = new Ledger(store);
  const head = await ledger.heads.read(id);
  const read = vi.spyOn(store, 'read');
  const bytes = async () =>
    (await Promise.all(read.mock.results.map(({ value }) => value))).reduce(
      (sum, each) => sum + (each?.text.length ?? 0),
      0,
    );
  const items = async () => {
    const all = [];
    for (let page = 0; page < countPages(head.total); page++) all.push(...(await readPage(ledger, head, page)).items);
    return all;
  };
  return { batch, head, ledger, services, store, bytes, items };
}

const metric = { name: 'loss', goal: 'minimize' };

describe('the pages of a stored table', () => {
  it.each([
    ['alone', {}],
    ['with a matrix and two jobs', { job: [JOB, { ...JOB, command: 'other' }], matrix: { n: [1, 2, 3] } }],
    ['in chunks', { chunk: 3 }],
    ['less some rows', { matrix: { n: [1, 2] }, exclude: [{ id: [3, 900], n: 2 }] }],
    ['less some points of the matrix', { matrix: { n: [1, 2] }, exclude: [{ n: 1 }] }],
    ['in a small sample', { search: { method: 'sobol', count: 3 } }],
    ['in a large sample', { search: { method: 'random', count: 900 } }],
    [
      'as folds',
      {
        matrix: { n: [1, 2, 3] },
        search: { method: 'random', count: 2 },
        metric: { ...metric, mean_over: ['id', 'text'] },
      },
    ],
    ['in an adaptive search', { search: { method: 'bayesian', count: 40 }, metric }],
  ])('have the items of the table as it was sent, %s', async (_, settings) => {
    const { batch, items } = await stored({ rows: table(1000), ...settings });
    const sent = Array.from({ length: countItems(batch) }, (_, number) => itemAt(batch, number));
    const inOrder = ({ params, template, undecided }) => JSON.stringify([params, template, undecided]);
    expect((await items()).map(inOrder)).toEqual(sent.map(inOrder));
  });

  it.each([
    ['a grid', () => ({})],
    ['a sample', (count) => ({ search: { method: 'random', count } })],
    ['exclusions', () => ({ exclude: [{ id: 7 }] })],
  ])('cost as much for each item at ten times the size, with %s', async (_, settings) => {
    const each = [];
    for (const count of [2000, 20_000]) {
      const { items, bytes } = await stored({ rows: table(count), ...settings(count) });
      await items();
      each.push((await bytes()) / count);
    }
    expect(each[1] / each[0]).toBeLessThan(1.2);
  });

  it('read only the records that their own rows are in', async () => {
    const { ledger, head, bytes } = await stored({ rows: table(5000) });
    await readPage(ledger, head, 11);
    expect(await bytes()).toBeLessThan(600_000);
  });

  it('share one layout, and are not made again once another process has deleted the batch', async () => {
    const { ledger, head, services, store } = await stored({ rows: table(600) });
    const layout = async () => layoutOf(await readSpec(ledger, head.id, head.revision));
    expect(await layout()).toBe(await layout());
    expect(await store.list(`rows/${head.id}`)).toHaveLength(3);
    await services.ledger.clearContents(head.id);
    expect(await store.list(`rows/${head.id}`)).toEqual([]);
    await expect(readSpec(ledger, head.id, head.revision)).rejects.toMatchObject({ kind: 'not_found' });
  });

  it('name a record of rows that is missing', async () => {
    const { ledger, head } = await stored({ rows: table(5) });
    await ledger.rows(head.id).clear();
    await expect(readPage(ledger, head, 0)).rejects.toMatchObject({ code: 'damaged_record' });
  });

  it('read the spec of release 0.1.0, which holds the table, only once', async () => {
    const { batch, head, store, items, bytes } = await stored({ rows: table(2000) });
    const key = `specs/${head.id}/1`;
    const text = JSON.stringify({ format: 1, version: 1, value: batch });
    await store.write(key, text, (await store.read(key)).etag);
    expect((await items()).at(-1).params.id).toBe('1999');
    expect(await bytes()).toBeLessThan(1.1 * text.length);
  });
});

it('stores no batch whose rows could not all be written', async () => {
  const { start, store } = world();
  const write = store.write.bind(store);
  let rows = 0;
  store.write = (key, ...rest) =>
    key.startsWith('rows/') && ++rows === 3 ? Promise.reject(new Error('Lost')) : write(key, ...rest);
  await expect(start({ job: JOB, rows: table(1000) })).rejects.toThrow('Lost');
  expect(await store.list('heads')).toEqual([]);
});

it.each(['the batch', 'a datastore'])('keeps one copy of rows from %s through a corrected retry', async (from) => {
  const w = worldWithFiles({
    script: brief(byAttempt(({ item, attempt }) => item === 39 && attempt === 1 && scripts.exits(1))),
  });
  await w.write(`${STORE}/rows.csv`, `id,text\n${cellsOf(40, 10_000).join('\n')}`);
  const rows = from === 'the batch' ? table(40, 10_000) : `${STORE}/rows.csv`;
  const { id } = await w.run({ job: { ...JOB, command: 'old ${{inputs.id}}' }, rows, retry: 1 });
  const batch = parseBatch({ job: { ...JOB, command: 'new ${{inputs.id}}' }, rows, retry: 1 });
  await w.clock.run(w.herd.retry(id, { batch }));
  expect((await w.finish(id)).state).toBe('succeeded');
  expect(w.azure.jobs().at(-1).body).toMatchObject({
    command: expect.stringMatching(/^new/),
    inputs: { id: { value: '39' } },
  });

  const others = [...(await w.store.list(`specs/${id}`)).map((name) => `specs/${id}/${name}`), `listings/${id}`];
  for (const key of others) expect((await w.store.read(key))?.text.length ?? 0).toBeLessThan(2000);
  expect(await w.store.list(`rows/${id}`)).toHaveLength(2);
});
