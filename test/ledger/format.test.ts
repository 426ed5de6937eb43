// format-1/ is what release 0.1.0 stored: a batch that had ended, one in flight with two live jobs, a template and a
// schedule. Users have such ledgers, so it is never written again. If a change fails here, migrate in `Table`.
import { readdirSync, readFileSync } from 'node:fs';
import { sep } from 'node:path';
import { expect, it } from 'vitest';
import { HOUR } from '../../src/core/base/time.ts';
import { FileStore } from '../../src/ledger/stores/file-store.ts';
import { service } from '../api/support.ts';
import { byAttempt, items } from '../support/world.ts';

const FIXTURE = 'test/ledger/format-1';

/** Today's app, an hour into the day on which the ledger was left. */
async function upgraded() {
  const app = service({ script: byAttempt(({ item }) => ({ metrics: { loss: 3 - item } })) });
  await app.clock.advance(HOUR);
  const files = new FileStore(`${FIXTURE}/ledger`);
  for (const path of readdirSync(`${FIXTURE}/ledger`, { recursive: true })) {
    const [, key] = /(.*)\.record$/.exec(path.replaceAll(sep, '/')) ?? [];
    if (key) await app.store.write(key, (await files.read(key)).text);
  }
  for (const { name, body } of JSON.parse(readFileSync(`${FIXTURE}/live-jobs.json`, 'utf8'))) {
    app.azure.addJob(name, body, { metrics: { loss: 0.5 } });
  }
  const [live, ended] = (await app.batches()).map(({ id }) => id);
  return { ...app, live, ended };
}

it('shows a batch that an earlier release ended, knows its key, and retries it', async () => {
  const { herd, ended, results, start, finish, clock } = await upgraded();
  expect(await herd.get(ended)).toMatchObject({ state: 'failed', attempts: 4, best: { item: 2, metric: 1 } });
  const failure = { status: 'Failed', cause: 'program', log: expect.stringContaining('KeyError: label') };
  expect((await results(ended)).toSorted((a, b) => a.item - b.item)).toMatchObject([
    { params: { n: '0' }, state: 'succeeded', metric: 3 },
    { params: { n: '1' }, state: 'failed', attempts: [failure, failure] },
    { params: { n: '2' }, state: 'succeeded', metric: 1 },
  ]);
  const same = items(3, { name: 'ended', metric: { name: 'loss', goal: 'minimize' }, retry: { attempts: 2 } });
  expect(await start(same, { key: 'monday' })).toBe(ended);

  await clock.run(herd.retry(ended, {}));
  expect(await finish(ended)).toMatchObject({ state: 'succeeded', attempts: 5 });
});

it('finishes a batch that an earlier release left in flight, and runs no job again', async () => {
  const { host, clock, live, finish, results, azure } = await upgraded();
  await clock.run(host.fire('sweeper'));
  expect(await finish(live)).toMatchObject({ state: 'succeeded', attempts: 5 });
  expect(azure.jobs().map(({ name }) => name)).toEqual(['1-2', '2-1', '3-1'].map((end) => `${live}-${end}`));
  const metrics = Object.fromEntries((await results(live)).map(({ item, metric }) => [item, metric]));
  expect(metrics).toEqual({ 0: 3, 1: 0.5, 2: 0.5, 3: 0 });
});

it("starts an earlier release's template on its schedule", async () => {
  const { host, clock, client, finish } = await upgraded();
  await clock.advance(1.5 * HOUR);
  await clock.run(host.fire('sweeper'));
  const { last } = await client.schedules.get('nightly');
  expect(last.slot).toBe('2030-01-01T02:30:00.000Z');
  expect(await finish(last.batch)).toMatchObject({ name: 'train', state: 'succeeded', attempts: 2 });
});

it('refuses a record of a later format, and leaves it as it is', async () => {
  const { store, herd, live } = await upgraded();
  const { text, etag } = await store.read(`heads/${live}`);
  const later = text.replace('"format":1', '"format":99');
  await store.write(`heads/${live}`, later, etag);
  await expect(herd.cancel(live, {})).rejects.toMatchObject({ code: 'newer_format', remedy: 'Upgrade amlherd.' });
  expect((await store.read(`heads/${live}`)).text).toBe(later);
});

it.each([
  ['an order of an unknown kind', '"orders":[]', '"orders":[{"kind":"reprice"}]', 'orders.0.kind'],
  ['a field of another type', '"paused":false', '"paused":"no"', 'paused'],
  ['a missing field', '"lastGrant"', '"lostGrant"', 'lastGrant'],
])('refuses a head with %s, and names the place', async (_, from, to, place) => {
  const { store, herd, live } = await upgraded();
  const { text, etag } = await store.read(`heads/${live}`);
  await store.write(`heads/${live}`, text.replace(from, to), etag);
  await expect(herd.get(live)).rejects.toMatchObject({
    code: 'damaged_record',
    message: expect.stringContaining(place),
  });
});
