import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { project } from '../support/command-line.ts';

it('`init` writes a batch that plans, keeps what git ignored, and overwrites nothing', async () => {
  const { amlherd, json, lines } = project({ '.gitignore': 'data/\n' });
  expect(await json('init')).toEqual({ written: ['batch.yml', '.amlignore'] });
  const schema = new URL(lines('batch.yml')[0].replace('# yaml-language-server: $schema=', ''));
  expect(JSON.parse(readFileSync(schema, 'utf8')).title).toBe('amlherd batch');
  expect(lines('.amlignore')).toEqual(expect.arrayContaining(['.git/', 'data/']));
  expect((await json('plan', 'batch.yml')).total).toBe(6);
  expect(await amlherd('init')).toMatchObject({ status: 2, stderr: expect.stringContaining('exists already') });
});

it("checks, runs and downloads in the workspace that InnerEye's settings name", async () => {
  const command =
    'mkdir -p ${{outputs.model}}/deep outputs; echo w > ${{outputs.model}}/deep/w.txt; echo r > outputs/r';
  const { amlherd, json, serve, variables, write, lines } = project({
    'job.yml': JSON.stringify({ command, environment: 'azureml:env:1', outputs: { model: null }, poll: '1s' }),
  });
  await serve();
  const { AMLHERD_SUBSCRIPTION_ID: subscription_id } = variables;
  for (const name of ['SUBSCRIPTION_ID', 'RESOURCE_GROUP', 'WORKSPACE']) delete variables[`AMLHERD_${name}`];
  const settings = { subscription_id, resource_group: 'local', workspace_name: 'local', cluster: 'gpu', train: true };
  write('settings.yml', JSON.stringify({ variables: settings }));

  variables.AMLHERD_CAPS = 'cpu=4';
  const { checks, unused, settings: used } = await json('doctor');
  expect(used).toContainEqual({ name: 'compute', value: 'gpu', source: expect.stringMatching(/^settings\.yml:1:/) });
  expect(unused).toMatchObject([{ key: 'variables.train' }]);
  expect(checks.filter(({ result }) => result === 'ok').map(({ check }) => check)).toEqual([
    'home',
    'settings',
    'credential',
    'workspace',
    'storage',
    'run history',
    'mlflow',
    'compute',
    'compute',
  ]);
  expect(await amlherd('doctor', '-w', 'other')).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/failed +workspace/),
  });

  const refused = await amlherd('run', 'job.yml', '--set', 'resources.instance_count=101');
  expect([refused.status, await json('list')]).toEqual([2, []]);

  const { status, stderr } = await amlherd('run', 'job.yml');
  expect(status, stderr).toBe(0);
  expect(stderr).toMatch(/variables\.train is unused/);
  expect(stderr).toMatch(/gpu: STANDARD_DS3_V2, 0 to 100 nodes/);
  expect(stderr).toMatch(/item 0, attempt 1: https:\/\/ml\.azure\.com\/runs\/job-\S+\?wsid=\/subscriptions\//);

  await json('download', '@latest', '--to', 'got');
  expect([lines('got/model/deep/w.txt'), lines('got/artifacts/outputs/r')]).toEqual([['w'], ['r']]);
});
