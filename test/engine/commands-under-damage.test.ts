import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { hasEnded, scripts } from '../support/doubles/azure.ts';
import { damage, items, world } from '../support/world.ts';

const LONG = () => scripts.completes(12 * HOUR);

describe('after the clock is set back an hour', () => {
  it('a retry has its whole deadline', async () => {
    const { start, finish, herd, machine, clock } = world({ script: LONG });
    const id = await start(items(2, { deadline: '30m' }));
    await finish(id);
    machine.behindMs = HOUR;
    const retriedAt = clock.now();
    await clock.run(herd.retry(id));
    expect(await finish(id)).toMatchObject({ attempts: 4 });
    expect((clock.now() - retriedAt) / MINUTE).toBeCloseTo(32, -1);
  });

  it('a batch has taken as long as it really took', async () => {
    const { start, finish, machine, clock } = world({ script: () => scripts.completes(20 * MINUTE) });
    const id = await start(items(1));
    await clock.advance(10 * MINUTE);
    machine.behindMs = HOUR;
    const { createdAt, endedAt } = await finish(id);
    expect((Date.parse(endedAt) - Date.parse(createdAt)) / MINUTE).toBeCloseTo(21, -1);
  });
});

describe('for items on a damaged page', () => {
  it.each([{}, { items: [1] }])('a retry of %j keeps the batch open until the page is restored', async (request) => {
    let script = scripts.exits();
    const { run, finish, herd, store, clock } = world({ script: () => script });
    const { id } = await run(items(2, { retry: 1 }));
    const restore = await damage(store, `pages/${id}/0`);
    script = {};
    await clock.run(herd.retry(id, request));
    await clock.advance(10 * MINUTE);
    expect(await herd.get(id)).toMatchObject({ state: 'running', waitingOn: expect.stringContaining('damaged') });
    await restore();
    expect((await finish(id)).counts.succeeded).toBe(request.items?.length ?? 2);
  });

  it('a cancel stops their jobs and no others, and holds once the page is restored', async () => {
    const { start, until, finish, herd, store, azure, clock } = world({ script: () => scripts.completes(HOUR) });
    const id = await start(items(3));
    await until(id, ({ attempts }) => attempts === 3);
    const restore = await damage(store, `pages/${id}/0`);
    await clock.run(herd.cancel(id, { items: [1] }));
    await clock.advance(2 * MINUTE);
    expect(azure.jobs().flatMap(({ name, status }) => (hasEnded(status) ? name : []))).toEqual([`${id}-1-1`]);
    await restore();
    expect(await finish(id)).toMatchObject({ attempts: 3, counts: { succeeded: 2, canceled: 1 } });
  });
});

it('seats of a later format do not block a capped compute', async () => {
  const { run, store } = world({ caps: { cpu: 2 } });
  await run(items(1));
  await damage(store, `seatings/${(await store.list('seatings'))[0]}`, '{"format":99,"version":1,"value":{}}');
  expect((await run(items(3))).state).toBe('succeeded');
});
