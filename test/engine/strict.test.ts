import { expect, it } from 'vitest';
import { scripts } from '../support/doubles/scripts.ts';
import { items, world } from '../support/world.ts';

const STRICT = { fail_fast: 'strict', retry: 1 };
const failing =
  (...numbers) =>
  ({ variables }) =>
    numbers.includes(Number(variables.AMLHERD_ITEM)) ? scripts.exits(1) : scripts.completes(600_000);

it('starts nothing after the first failure beyond tolerance', async () => {
  const { run } = world({ script: failing(1, 3) });
  expect(await run(items(900, { ...STRICT, concurrency: 1, tolerate: 1 }))).toMatchObject({
    state: 'failed',
    attempts: 4,
    counts: { succeeded: 2, failed: 2, canceled: 896 },
    reason: expect.stringContaining('more items failed than are tolerated'),
  });
});

it('lets live jobs finish, and lets a retry of other items run', async () => {
  const { run, herd, finish } = world({ script: failing(0) });
  const { id, counts } = await run(items(8, { ...STRICT, concurrency: 3 }));
  expect(counts).toMatchObject({ succeeded: 2, failed: 1, canceled: 5 });

  await herd.retry(id, { items: [3, 4, 5, 6] });
  expect((await finish(id)).counts).toMatchObject({ succeeded: 6, failed: 1, canceled: 1 });
});
