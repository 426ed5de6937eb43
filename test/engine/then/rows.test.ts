import { expect, test } from 'vitest';
import { planBatch } from '../../../src/batches/intake/plan.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { service } from '../../api/support.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { byAttempt, JOB } from '../../support/world.ts';
import { MERGE, STORE, worldWithFiles } from './support.ts';

const rows = `${STORE}/changed.csv`;
const job = { ...JOB, command: 'score ${{inputs.file}}' };

test('rows in a datastore are read once, as a local file would be, and a retry keeps them', async () => {
  const w = worldWithFiles({
    script: byAttempt(({ item, attempt }) => item === 1 && attempt === 1 && scripts.exits(1)),
  });
  await w.write(rows, '\ufefffile;version\r\na b.txt;1.10\r\nc.txt;007\r\n');
  const { id } = await w.run({ job, rows, retry: 1 });
  await w.write(rows, 'file\nanother night\n');
  await w.clock.run(w.herd.retry(id, { set: { concurrency: '5' } }));
  expect((await w.finish(id)).state).toBe('succeeded');
  expect((await w.results(id)).map(({ params }) => params)).toEqual([
    { file: 'a b.txt', version: '1.10' },
    { file: 'c.txt', version: '007' },
  ]);
  expect(planBatch(parseBatch({ job, rows }))).toMatchObject({ total: 1, unlisted: [rows] });
});

test.each([
  [undefined, { allow_empty: true }, 'changed.csv does not exist'],
  ['path\na.txt\n', {}, 'there is no "file"'],
  ['file\n', {}, 'allow_empty'],
])('the file %j fails the batch before any job, and a retry reads it afresh', async (text, settings, cause) => {
  const w = worldWithFiles();
  if (text) await w.write(rows, text);
  const { id, state, reason } = await w.run({ job, rows, ...settings });
  expect([state, reason, w.azure.jobs()]).toEqual(['failed', expect.stringContaining(cause), []]);
  await w.write(rows, 'file\na.txt\n');
  await w.herd.retry(id);
  expect(await w.finish(id)).toMatchObject({ state: 'succeeded', counts: { total: 1 } });
});

test.each(['', 'file\n', '[]'])('the empty night %j succeeds if allowed, and merges nothing', async (text) => {
  const w = worldWithFiles();
  await w.write(rows, text);
  const summary = await w.run({ job, rows, allow_empty: true, then: MERGE });
  expect(summary).toMatchObject({ state: 'succeeded', counts: { total: 0 }, attempts: 1 });
  expect(await w.manifest()).toEqual([]);
});

test('a chunk is one file of rows, the same for every attempt', async () => {
  const w = worldWithFiles({
    script: byAttempt(({ item, attempt }) => item === 1 && attempt === 1 && scripts.exits(1)),
  });
  const { id, items } = await w.run({ job: JOB, rows: ['a', '1.10', 'c"\n'], chunk: 2 });
  expect(items.map(({ params }) => params)).toEqual([{ rows: '1-2' }, { rows: '3-3' }]);
  const [first, second, again] = ['0-1', '1-1', '1-2'].map(
    (name) => w.azure.job(`${id}-${name}`).body.inputs.chunk.uri,
  );
  expect(again).toBe(second);
  expect([await w.lines(first), await w.lines(second)]).toEqual([
    [{ value: 'a' }, { value: '1.10' }],
    [{ value: 'c"\n' }],
  ]);
});

test.each([
  [{ rows: [] }, 'There are no rows'],
  [{ rows: 'https://example.com/rows.csv' }, 'cannot be read'],
  [{ chunk: 2 }, 'no rows to put in chunks'],
  [{ rows: [{ file: 'a' }], chunk: 2, job }, 'there is no "file"'],
  [{ rows: ['a'], chunk: 2, matrix: { chunk: [1] } }, 'is taken'],
])('%j is refused', (settings, message) => {
  expect(() => parseBatch({ job: JOB, ...settings })).toThrow(message);
});

test('one message holds 3,000 names of 13 characters, and those make 60 jobs and a merge', async () => {
  const { call, deliver, batches, finish, rejections } = service();
  await call('PUT /api/templates/nightly', {
    job: JOB,
    rows: [],
    allow_empty: true,
    chunk: 50,
    then: MERGE,
    poll: '2m',
  });
  const names = Array.from({ length: 3000 }, (_, at) => `${String(at).padStart(9, '0')}.txt`);
  const message = btoa(JSON.stringify({ key: 'night-42', template: 'nightly', set: { rows: names } }));
  expect(message.length).toBeLessThan(64 * 1024);
  await deliver(message);
  await deliver({ template: 'nightyl', set: { rows: ['a.txt'] } });
  expect(await finish((await batches())[0].id)).toMatchObject({
    state: 'succeeded',
    counts: { total: 60 },
    attempts: 61,
  });
  expect(rejections()).toMatchObject([{ data: { problem: { code: 'no_such_template' } } }]);
});
