import { expect, it } from 'vitest';
import { DAY, HOUR } from '../../src/core/base/time.ts';
import { parseKeep } from '../../src/core/batch/keep.ts';
import { service } from '../api/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { damage, items } from '../support/world.ts';

const LONG = `${'a'.repeat(50)}-Tail`;

it('finds batches by a part of their name and by their age', async () => {
  const { run, clock, call } = service();
  for (const name of ['Night--Score', LONG, 'score_v2']) await run(items(1, { name })).then(() => clock.advance(DAY));
  const names = async (query) => (await call(`GET /api/batches?${query}`)).body.value?.map(({ name }) => name);
  expect(await names('name=SCORE')).toEqual(['score_v2', 'Night--Score']);
  expect(await names('name=t--s')).toEqual(['Night--Score']);
  expect(await names('name=tail')).toEqual([LONG]);
  expect(await names('name=ts')).toEqual([]);
  expect(await names('since=2.5d')).toEqual(['score_v2', LONG]);
  expect(await names('since=2030-01-03')).toEqual(['score_v2']);
  expect(await names('since=2030-01-01T12:00Z&name=score')).toEqual(['score_v2']);
  for (const since of ['7', 'week', '2030-02-30', '2030-01-01T12:00'])
    expect((await call(`GET /api/batches?since=${since}`)).status).toBe(400);
});

it('deletes the records of batches that ended longer ago than the operator keeps them, and nothing else', async () => {
  const script = ({ variables }) => scripts.completes(variables.AMLHERD_BATCH.startsWith('slow') ? 36 * HOUR : HOUR);
  const { start, clock, host, services, store, azure } = service({ script });
  const [, slow, broken] = await Promise.all(
    ['old', 'slow', 'broken'].map((name) => start(items(1, { name, poll: '1h' }))),
  );
  const keptAfter = async (hours) => {
    await clock.advance(hours * HOUR);
    await clock.run(host.fire('sweeper'));
    return services.ledger.heads.list();
  };
  expect(await keptAfter(30)).toHaveLength(3);
  await damage(store, `heads/${broken}`);
  services.keepMs = DAY;
  expect(await keptAfter(0)).toEqual([broken, slow]);
  expect(await keptAfter(24)).toEqual([broken, slow]);
  expect(await keptAfter(12)).toEqual([broken]);
  expect(azure.jobs()).toHaveLength(3);
});

it('takes no less than a day for how long to keep', () => {
  expect([undefined, '', '90d'].map((setting) => parseKeep(setting))).toEqual([undefined, undefined, 90 * DAY]);
  for (const setting of ['3m', '90', '0d']) expect(() => parseKeep(setting)).toThrow('no duration of a day or more');
});
