import { readdirSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { FileStore } from '../../src/ledger/stores/file-store.ts';
import { scratch } from '../support/scratch.ts';
import { built, runScript } from '../support/script.ts';

vi.mock('node:fs/promises', { spy: true });

const withStore = (folder, body) =>
  runScript(`
    import { FileStore } from ${built('src/ledger/stores/file-store.js')};
    const store = new FileStore(${JSON.stringify(folder)});
    ${body}`);

/** Adds one to a padded record again and again, printing each number that it was told it had written. */
const counting = (folder, times) =>
  withStore(
    folder,
    `for (let left = ${times}; left > 0; ) {
      const found = await store.read('counts/one');
      const count = (found ? JSON.parse(found.text).count : 0) + 1;
      if (!(await store.write('counts/one', JSON.stringify({ count, pad: 'x'.repeat(50_000) }), found?.etag))) continue;
      console.log(count);
      left--;
    }`,
  );
const countIn = async (folder) => JSON.parse((await new FileStore(folder).read('counts/one')).text).count;

it('creates nothing until something is written', async () => {
  const folder = scratch();
  const store = new FileStore(join(folder, 'ledger'));
  await Promise.all([store.read('a/b'), store.list('a'), store.delete('a/b'), store.write('a/b', '', 'stale')]);
  expect(readdirSync(folder)).toEqual([]);
});

it('loses no change when processes race', async () => {
  const folder = scratch();
  const writers = Array.from({ length: 4 }, () => counting(folder, 60));
  expect(await Promise.all(writers.map(({ ended }) => ended))).toEqual([0, 0, 0, 0]);
  expect(new Set(writers.flatMap(({ lines }) => lines)).size).toBe(240);
  expect(await countIn(folder)).toBe(240);
});

it('keeps every confirmed write, blocks nobody and leaves no litter when writers are killed', async () => {
  const folder = scratch();
  for (let round = 1; round <= 4; round++) {
    const writers = [counting(folder, Infinity), counting(folder, Infinity)];
    await Promise.all(writers.map((writer) => writer.printed(round).then(writer.kill)));
    const confirmed = writers.flatMap(({ lines }) => lines.map(Number));
    expect(new Set(confirmed).size).toBe(confirmed.length);
    expect(await countIn(folder)).toBeGreaterThanOrEqual(Math.max(...confirmed));
  }
  expect(await counting(folder, 1).ended).toBe(0);
  expect(readdirSync(join(folder, '.drafts'))).toEqual([]);
});

describe('a process suspended just before its change lands', () => {
  /** Starts `change` on a record, lets another store do `meanwhile`, then lets the first go on. */
  async function overtaken(change, meanwhile) {
    const folder = scratch();
    const [slow, quick] = [new FileStore(folder), new FileStore(folder)];
    const etag = await quick.write('a/b', 'first', undefined);
    await quick.write('a/neighbour', '', undefined);
    vi.mocked(rename).mockImplementationOnce(async (from, to) => {
      await meanwhile(quick, etag);
      return rename(from, to);
    });
    return { result: await change(slow, etag), text: (await quick.read('a/b'))?.text };
  }
  const writing = (text) => (store, etag) => store.write('a/b', text, etag);

  it('holds no writer up, and does not overwrite it', async () => {
    expect(await overtaken(writing('slow'), writing('quick'))).toEqual({ result: undefined, text: 'quick' });
  });

  it('does not bring a deleted record back', async () => {
    const deleting = (store) => store.delete('a/b');
    expect(await overtaken(writing('slow'), deleting)).toEqual({ result: undefined, text: undefined });
  });
});
