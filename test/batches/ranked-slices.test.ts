import { afterEach, expect, it, vi } from 'vitest';
import { herdOf } from '../../src/batches/herd.ts';
import { allOf } from '../../src/client/pages.ts';
import { changePage } from '../../src/engine/pages/pages.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { items, world } from '../support/world.ts';

afterEach(() => vi.unstubAllEnvs());

/** Pages through the ranking of 2,000 items, whose order has nothing to do with their pages. */
async function pageThrough() {
  const { herd, services, store } = world();
  // With no orchestrations, nothing drives it.
  const batch = parseBatch(items(2000, { metric: { name: 'loss', goal: 'minimize' } }));
  const { id } = await herdOf(services).start({ batch });
  const head = await services.ledger.heads.read(id);
  for (let page = 0; page < 8; page++) {
    await changePage(services.ledger, head, page, ({ items }) => {
      for (const item of items) item.reading = { job: '', value: (item.number * 997) % 2000 };
    });
  }
  const read = vi.spyOn(store, 'read');
  const ranked = await allOf((cursor) => herd.items(id, { order: 'rank', cursor, limit: 250 }));
  expect(ranked.map(({ metric }) => metric)).toEqual([...Array(2000).keys()]);
  expect(ranked.filter(({ item, params, metric }) => params.n !== `${item}` || (item * 997) % 2000 !== metric)).toEqual(
    [],
  );
  return read.mock.calls.filter(([key]) => key.startsWith('pages/')).length;
}

it('reads each page once, however many slices a ranking is asked for in', async () => {
  expect(await pageThrough()).toBe(8);
});

it('gives the same ranking where it has no room for a temporary file', async () => {
  for (const name of ['TMPDIR', 'TEMP']) vi.stubEnv(name, '/no/such/folder');
  expect(await pageThrough()).toBeGreaterThan(8);
});
