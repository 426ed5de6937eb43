import { expect, it } from 'vitest';
import { cancelByTags } from '../../src/batches/control/cancel-by-tags.ts';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, items, world } from '../support/world.ts';

async function running(script, count) {
  const here = world({ script: byAttempt(script) });
  const { clock, services } = here;
  const id = await here.start(items(count));
  await clock.advance(5 * MINUTE);
  const workspace = await services.connect();
  const cancel = (batch) => clock.run(cancelByTags(workspace, batch, clock, clock.now() + 2 * MINUTE));
  return { ...here, id, cancel };
}

it.each([
  ['are true', {}],
  ['omit half', { omit: 0.5, pageSize: 3, errors: 0.05 }],
  ['lag by an hour', { lagMs: HOUR }],
])("cancels a batch's jobs and no others when listings %s, and its driver resubmits none", async (_, faults) => {
  const life = ({ item, attempt }) =>
    item === 3 && attempt === 1 ? scripts.exits(1) : scripts.completes(item && HOUR);
  const { azure, id, cancel, start, finish, clock } = await running(life, 8);
  const { tags } = azure.job(`${id}-1-1`).body;
  const others = [
    azure.addJob('a-copy', { tags }, scripts.completes(HOUR)).name,
    azure.addJob(`${id}-8-1`, {}, scripts.completes(HOUR)).name,
    `${await start(items(2))}-1-1`,
  ];
  await clock.advance(2 * MINUTE);
  azure.setFaults(faults);

  const result = await cancel(id);
  expect(result).toMatchObject({ isDone: true, found: 9, unconfirmed: [] });
  expect(result.canceled).toHaveLength(7);
  expect(others.map((name) => azure.job(name).status)).toEqual(['Running', 'Running', 'Running']);
  expect(await finish(id)).toMatchObject({ attempts: 9, counts: { succeeded: 1, canceled: 7 } });
});

it('cancels no job that has ended, though a listing still shows it running', async () => {
  const { azure, id, cancel } = await running(({ item }) => scripts.completes(item ? 4 * MINUTE : HOUR), 3);
  azure.setFaults({ lagMs: 2 * MINUTE });
  expect(await cancel(id)).toMatchObject({ isDone: true, found: 3, canceled: [`${id}-0-1`] });
  expect(azure.requests()['job.cancel']).toBe(1);
});

it('names a job that ignores its cancel, and takes no prefix for an id', async () => {
  const { id, cancel } = await running(scripts.ignoresCancel, 1);
  await expect(cancel(id.slice(0, -1))).rejects.toMatchObject({ code: 'no_tagged_jobs' });
  expect(await cancel(id)).toMatchObject({ isDone: false, canceled: [], unconfirmed: [`${id}-0-1`] });
});
