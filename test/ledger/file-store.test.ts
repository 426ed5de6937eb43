import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { FileStore } from '../../src/ledger/file-store.ts';
import { scratch } from '../support/scratch.ts';
import { built, runScript } from '../support/script.ts';

const withStore = (folder, body) =>
  runScript(`
    import { FileStore } from ${built('src/ledger/file-store.js')};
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

it('never lets a write that races a delete bring the record back', async () => {
  const folder = scratch();
  const toucher = withStore(
    folder,
    `console.log('ready');
    for (;;) {
      const found = await store.read('a/b');
      if (found) await store.write('a/b', 'touched', found.etag);
    }`,
  );
  await toucher.printed();
  const store = new FileStore(folder);
  for (let round = 0; round < 150; round++) {
    expect(await store.write('a/b', 'fresh', undefined)).toBeDefined();
    for (let reads = 0; reads < round % 12; reads++) await store.read('a/b');
    await store.delete('a/b');
  }
  expect(toucher.child.exitCode).toBeNull();
});
