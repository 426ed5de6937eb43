import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { damage, items, world } from '../support/world.ts';

describe('after the clock is set back an hour', () => {
  it('a batch has taken as long as it really took', async () => {
    const { start, finish, machine, clock } = world({ script: () => scripts.completes(20 * MINUTE) });
    const id = await start(items(1));
    await clock.advance(10 * MINUTE);
    machine.behindMs = HOUR;
    const { createdAt, endedAt } = await finish(id);
    expect((Date.parse(endedAt) - Date.parse(createdAt)) / MINUTE).toBeCloseTo(21, -1);
  });
});

it('seats of a later format do not block a capped compute', async () => {
  const { run, store } = world({ caps: { cpu: 2 } });
  await run(items(1));
  await damage(store, `seatings/${(await store.list('seatings'))[0]}`, '{"format":99,"version":1,"value":{}}');
  expect((await run(items(3))).state).toBe('succeeded');
});
