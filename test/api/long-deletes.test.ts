// Azure is made slow here, so that a few jobs outlast a request as thousands do.
import { expect, test } from 'vitest';
import { runSweeper } from '../../src/batches/sweeper.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { brief, items } from '../support/world.ts';
import { service } from './support.ts';

async function withSlowDeletes(refused = () => false) {
  const app = service({ script: brief() });
  const { clock, services } = app;
  const { id } = await app.run(items(100));
  const { jobs } = await services.connect();
  const [original, asked] = [jobs.delete.bind(jobs), []];
  jobs.delete = async (name) => {
    asked.push(name);
    await clock.sleep(70 * SECOND);
    return refused(asked.indexOf(name)) ? 'It is in use.' : original(name);
  };
  async function sweep(times) {
    for (let time = 0; time < times; time++) {
      await clock.advance(MINUTE);
      await clock.run(runSweeper(services));
    }
  }
  const ask = (body) => clock.run(app.call(`POST /api/batches/${id}/delete`, body));
  const left = () => app.azure.jobs().filter(({ deletedAt }) => deletedAt === undefined).length;
  return { ...app, id, asked, sweep, ask, left };
}

test('a delete that would outlast its request answers in time, and the sweeper ends it', async () => {
  const { ask, clock, sweep, asked, left, batches } = await withSlowDeletes();
  const began = clock.now();
  expect(await ask({ jobs: {} })).toMatchObject({
    status: 202,
    body: { record: false, jobs: { length: 48 }, remaining: 52 },
  });
  expect(clock.now() - began).toBeLessThan(230 * SECOND);
  expect((await ask({ jobs: { states: ['succeeded'] } })).body.code).toBe('deletion_under_way');
  expect(await batches()).toHaveLength(1);
  await sweep(5);
  expect([left(), asked.length, await batches()]).toEqual([0, 100, []]);
});

test.each([true, false])('the client waits for all of it, with keepRecord %s', async (keepRecord) => {
  const { client, id, clock, sweep, asked, left, batches } = await withSlowDeletes();
  const deletion = await clock.run(client.delete(id, { jobs: {}, keepRecord }));
  expect(deletion).toEqual({ id, record: !keepRecord, jobs: asked });
  await sweep(2);
  expect([left(), asked.length, (await batches()).length]).toEqual([0, 100, Number(keepRecord)]);
});

test('a job that Azure keeps holds up no other, and keeps the record', async () => {
  const { client, id, clock, left, batches } = await withSlowDeletes((at) => at === 3);
  await expect(clock.run(client.delete(id, { jobs: {} }))).rejects.toMatchObject({ code: 'job_not_deleted' });
  expect([left(), (await batches()).length]).toEqual([1, 1]);
});

test('a retry ends a deletion that is under way', async () => {
  const { ask, client, id, clock, finish, sweep, asked, batches } = await withSlowDeletes();
  await ask({ jobs: {} });
  await clock.run(client.retry(id, { items: [99] }));
  await finish(id);
  await sweep(2);
  expect([asked.length, (await batches()).length]).toEqual([48, 1]);
});
