import { expect, it } from 'vitest';
import { scripts } from '../../support/doubles/azure.ts';
import { JOB } from '../../support/world.ts';
import { briefLab, LOSS } from './support.ts';

it('runs only the new and the failed points of a wider grid, and ranks them all', async () => {
  let isFirst = true;
  const { run, azure, herd, clock } = briefLab(({ lr }) =>
    isFirst && lr === 3 ? scripts.exits(1) : { metrics: { loss: Math.abs(lr - 2) } },
  );
  const first = await run({ job: JOB, matrix: { lr: [2, 3] }, retry: 1 });
  isFirst = false;
  const wider = await run({ name: 'wider', job: JOB, matrix: { lr: [1, 2, 3] }, metric: LOSS, reuse: true });

  expect(wider).toMatchObject({ state: 'succeeded', counts: { succeeded: 3 }, attempts: 2, reused: 1 });
  expect(wider.best).toMatchObject({
    metric: 0,
    attempts: [{ job: first.items[0].attempts[0].job, reusedFrom: first.id }],
  });
  expect(azure.jobs()).toHaveLength(4);
  const { jobs } = await clock.run(herd.delete(wider.id, { jobs: {}, dryRun: true }));
  expect(jobs.every((job) => job.startsWith(wider.id))).toBe(true);
});

const data = (path) => ({ inputs: { data: { type: 'uri_folder', path } } });
const code = (version) => ({ code: `azureml://registries/team/codes/train/versions/${version}` });
const same = (change) => [change, change];

it.each([
  ['nothing changed', 1, ...same({})],
  ['only its name and compute changed', 1, {}, { display_name: 'other', compute: 'azureml:gpu' }],
  ['its data is a version of an asset', 1, ...same(data('azureml:sales:3'))],
  [
    'its data is one of our uploads',
    1,
    ...same(data(`azureml://datastores/d/paths/LocalUpload/${'a'.repeat(64)}/data/`)),
  ],
  ['its command changed', 0, {}, { command: 'python other.py' }],
  ['its environment changed', 0, {}, { environment: 'azureml:env:2' }],
  ['its code is a version of an asset', 1, ...same(code(1))],
  ['its code changed', 0, code(1), code(2)],
  ['a variable changed', 0, {}, { environment_variables: { SEED: '2' } }],
  ['its data is a path', 0, ...same(data('azureml://datastores/d/paths/versions/3'))],
  ['its command names an address', 0, ...same({ command: 'train https://example.test/data.csv' })],
  ['its environment is a label that Azure resolves', 0, ...same({ environment: 'azureml:AzureML-sklearn@latest' })],
  [
    'its output may have been overwritten',
    0,
    ...same({ outputs: { model: { path: 'azureml://datastores/d/paths/model/' } } }),
  ],
])('when %s, reuses %d', async (_, reused, before, after) => {
  const { run, services, clock } = briefLab(() => ({}));
  const { connection } = await services.connect();
  const properties = { dataType: 'uri_folder', dataUri: 'azureml://datastores/workspaceblobstore/paths/sales/' };
  await clock.run(connection.call({ method: 'PUT', url: '/data/sales/versions/3', body: { properties } }));
  expect((await run({ job: { ...JOB, ...before } })).state).toBe('succeeded');
  expect((await run({ job: { ...JOB, ...after }, reuse: true })).attempts).toBe(1 - reused);
});

it('reuses nothing unless asked', async () => {
  const { run } = briefLab(() => ({}));
  await run({ job: JOB });
  expect((await run({ job: JOB })).attempts).toBe(1);
});

it('gives one job to one item, where two are alike', async () => {
  const { run } = briefLab(() => ({}));
  await run({ job: JOB });
  expect(await run({ jobs: [JOB, JOB], reuse: true })).toMatchObject({ attempts: 1, reused: 1 });
});
