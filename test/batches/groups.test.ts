import { expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { service } from '../api/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items } from '../support/world.ts';

const slowly = () => service({ script: () => scripts.completes(HOUR) });
const commit = (count, group = 'pr-1') => items(count, { group, poll: '5m' });

it('cancels the batch before it at once, and no other, and an old request that comes again cancels nothing', async () => {
  const { deliver, batches, clock, azure, finish } = slowly();
  const push = async (key, batch) => {
    await clock.run(deliver({ key, batch }));
    await clock.advance(MINUTE);
  };
  await push('old', commit(2));
  await push('other', commit(1, 'pr-2'));
  await push('new', commit(3));
  await push('old', commit(2));
  await push('old', commit(4));

  const [newest, other, old] = await batches();
  expect(old).toMatchObject({ key: 'old', state: 'canceled', reason: expect.stringContaining(newest.id) });
  expect(azure.job(`${old.id}-0-1`)).toMatchObject({ status: 'Canceled', body: { tags: { amlherd_group: 'pr-1' } } });
  for (const { id } of [newest, other]) expect((await finish(id)).state).toBe('succeeded');
});

it('with no key, joins the same content and replaces any other, even with what it had before', async () => {
  const { start, herd, clock } = slowly();
  const run = (batch) => start(batch, { resume: true });
  const first = await run(commit(1));
  await clock.advance(MINUTE);
  expect(await run(commit(1))).toBe(first);
  const ids = [first, await run(commit(2)), await run(commit(1)), await run(commit(1, 'pr-2'))];
  await clock.advance(MINUTE);
  const states = await Promise.all(ids.map(async (id) => (await herd.get(id)).state));
  expect(states).toEqual(['canceled', 'canceled', 'running', 'running']);
});

it('retries a replaced batch only once the newer one is over, and the next one replaces it again', async () => {
  const { start, herd, finish } = slowly();
  const [old, newer] = [await start(commit(1)), await start(commit(2))];
  await finish(old);
  await expect(herd.retry(old)).rejects.toMatchObject({ code: 'superseded' });
  expect((await finish(newer)).state).toBe('succeeded');

  expect(await herd.retry(old)).toMatchObject({ state: 'running', reason: undefined });
  await start(commit(3));
  expect((await finish(old)).state).toBe('canceled');
});
