import { expect, test } from 'vitest';
import { wasCanceled } from '../../src/hosting/embedded/canceled-jobs.ts';
import { items, world } from '../support/world.ts';

test("an item's cancel stops its own job from starting, and only the batch's stops a pack", async () => {
  const { start, herd, services } = world();
  const id = await start(items(2));
  const canceled = () =>
    Promise.all(['0-1', '1-1', 'pack0-1'].map((job) => wasCanceled(services.ledger, `${id}-${job}`)));
  await herd.cancel(id, { items: [0] });
  expect(await canceled()).toEqual([true, false, false]);
  await herd.cancel(id);
  expect(await canceled()).toEqual([true, true, true]);
  expect(await wasCanceled(services.ledger, 'someone-elses-0-1')).toBe(false);
});
