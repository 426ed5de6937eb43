import { expect, it, vi } from 'vitest';
import { herdOf } from '../../src/batches/herd.ts';
import { withReadableItems } from '../../src/cli/readable-items.ts';
import { allOf } from '../../src/client/pages.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { service } from '../api/support.ts';
import { brief, byAttempt, damage, items } from '../support/world.ts';

it.each(['item', 'rank'])(
  '`results` by %s names the items of a damaged page once, and gives the rest',
  async (order) => {
    const { start, finish, herd, client, store, clock } = service({
      script: brief(byAttempt(({ item }) => ({ metrics: { loss: -item } }))),
    });
    const id = await start(items(510, { metric: { name: 'loss', goal: 'minimize' } }));
    await herd.cancel(id, { items: Array.from({ length: 500 }, (_, at) => at + 5) });
    await finish(id);
    await damage(store, `pages/${id}/1`);
    await expect(herd.items(id, { order, limit: 1000 })).rejects.toMatchObject({ code: 'damaged_record' });

    const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    const readable = withReadableItems(client);
    const all = await clock.run(allOf((cursor) => readable.items(id, { order, cursor, limit: 100 })));
    const said = stderr.mock.calls.flat();
    stderr.mockRestore();
    expect(said).toEqual([expect.stringMatching(`Items 250 to 499 are left out: .*pages/${id}/1: It is damaged`)]);
    expect([all.length, new Set(all.map(({ item }) => item)).size]).toEqual([260, 260]);
    expect(all[0].item).toBe(order === 'rank' ? 509 : 0);
  },
);

it('names in one line all the pages that a damaged spec keeps from being made', async () => {
  const { services, store } = service();
  const herd = herdOf(services);
  const { id } = await herd.start({ batch: parseBatch(items(1000)) });
  await damage(store, `specs/${id}/1`);
  expect(await herd.items(id, { partial: true })).toEqual({
    value: [],
    warnings: [expect.stringContaining('Items 0 to 999')],
  });
});

it('keeps the warning of one stage when it goes on to the next', async () => {
  const { run, herd, store, services } = service({ script: brief() });
  const { id } = await run({ stages: { first: items(2), second: items(3) } });
  const runs = await services.ledger.idsWithin(id);
  await damage(store, `pages/${runs.find((each) => each.includes('first'))}/0`);
  expect(await herd.items(id, { partial: true })).toMatchObject({
    value: { length: 3 },
    warnings: [expect.stringContaining('Items 0 to 1 of first are left out')],
  });
});
