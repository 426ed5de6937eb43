// What a command and a round cost follows what is open, and not what has ever been done.
import { expect, it } from 'vitest';
import { MINUTE } from '../../src/core/base/time.ts';
import { PAGE_SIZE } from '../../src/core/state/page.ts';
import { SHELF_PAGES } from '../../src/core/state/shelves.ts';
import { brief, byAttempt, damage, items, world } from '../support/world.ts';

const range = (from, to) => Array.from({ length: to - from }, (_, at) => from + at);

/** The keys under `prefix` that one of the store's methods is called with from now on. */
function watch(store, method, prefix) {
  const [call, keys] = [store[method].bind(store), new Set()];
  store[method] = (key, ...rest) => {
    if (key.startsWith(prefix)) keys.add(key);
    return call(key, ...rest);
  };
  return keys;
}

/** Two shelves and a bit, of which only a few items have run. */
async function mostlyCanceled() {
  const total = (2 * SHELF_PAGES + 3) * PAGE_SIZE;
  const here = world({ script: brief(byAttempt(({ item }) => ({ metrics: { loss: Math.abs(item - 9000) } }))) });
  const id = await here.start(items(total, { metric: { name: 'loss', goal: 'minimize' } }));
  await here.herd.cancel(id, { items: range(0, total).filter((item) => item % 2000 !== 0) });
  const summary = await here.finish(id);
  return { ...here, id, total, summary };
}

it('keeps neither old orders nor finished pages in the head, and still knows every figure', async () => {
  const { id, total, summary, store, herd } = await mostlyCanceled();
  expect(summary).toMatchObject({
    attempts: 9,
    counts: { total, succeeded: 9, canceled: total - 9 },
    best: { item: 8000 },
  });
  const { orders, tallies } = JSON.parse((await store.read(`heads/${id}`)).text).value;
  expect([orders, Object.keys(tallies).length]).toEqual([[], 5]);
  expect((await herd.items(id, { state: 'succeeded' })).value).toHaveLength(9);
});

it.each([false, true])('visits one page to retry one item (its shelf is damaged: %s)', async (isDamaged) => {
  const { id, total, store, herd, finish } = await mostlyCanceled();
  for (const name of isDamaged ? await store.list(`shelves/${id}`) : []) await damage(store, `shelves/${id}/${name}`);
  const [read, written] = [watch(store, 'read', 'pages/'), watch(store, 'write', 'pages/')];
  await herd.retry(id, { items: [9001] });
  await finish(id);

  expect(await herd.get(id)).toMatchObject({ counts: { succeeded: 10, canceled: total - 10 }, best: { item: 9001 } });
  expect([...written]).toEqual([`pages/${id}/36`]);
  // The others hold the leaders.
  if (!isDamaged) expect(read.size).toBeLessThanOrEqual(6);
});

it('counts a request once, however many have come since', async () => {
  const { run, herd, finish } = world({ script: brief() });
  const { id } = await run(items(1));
  for (const request of ['a', 'b', 'c', 'a', 'b', 'c'])
    await herd.retry(id, { request, items: [0] }).then(() => finish(id));
  expect((await herd.get(id)).attempts).toBe(4);
});

it('lists the running batches without reading those that have ended', async () => {
  const { run, start, herd, store, clock } = world();
  for (const name of ['a', 'b', 'c']) await run(items(1, { name }));
  await clock.advance(MINUTE);
  const id = await start(items(1));
  const read = watch(store, 'read', 'heads/');
  expect((await herd.list({ state: 'running' })).value).toMatchObject([{ id }]);
  expect([...read]).toEqual([`heads/${id}`]);
});
