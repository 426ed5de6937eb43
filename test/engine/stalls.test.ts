import { expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items, world } from '../support/world.ts';

function watched(options) {
  const lines = [];
  const here = world({ ...options, host: { log: (_level, line) => lines.push(line) } });
  return { ...here, stalls: () => lines.filter((line) => line.includes('"batch.stalled"')).length };
}

it('announces a fault after 15 minutes, and once for each spell', async () => {
  const { start, until, azure, clock, stalls, events } = watched({ script: () => scripts.completes(9 * HOUR) });
  await until(await start(items(2, { poll: '2m' })), ({ attempts }) => attempts === 2);
  const lasting = async (outage, minutes) => {
    azure.setFaults({ outage });
    await clock.advance(minutes * MINUTE);
    return stalls();
  };
  expect(await lasting('gateway', 14)).toBe(0);
  expect(await lasting(undefined, 5)).toBe(0);
  expect(await lasting('gateway', 18)).toBe(1);
  expect(await lasting('gateway', 30)).toBe(1);
  expect(await lasting(undefined, 5)).toBe(1);
  expect(await lasting('gateway', 18)).toBe(2);
  expect(events).toEqual([]);
});

it('takes a quota that fails job after job for one spell', async () => {
  const { start, clock, stalls } = watched({ script: () => scripts.quota() });
  await start(items(1, { poll: '2m' }));
  await clock.advance(20 * MINUTE);
  expect(stalls()).toBe(1);
  await clock.advance(2 * HOUR);
  expect(stalls()).toBe(1);
});

it('announces a hold at once, and still drives the batch to its end', async () => {
  const { run, stalls, events } = watched({ script: () => scripts.exits(1, 'KeyError: x\n') });
  expect(await run(items(60, { concurrency: 12, retry: 1 }))).toMatchObject({ state: 'failed' });
  expect(stalls()).toBe(1);
  await expect.poll(() => events.map(({ type }) => type)).toEqual(['amlherd.batch.finished']);
});
