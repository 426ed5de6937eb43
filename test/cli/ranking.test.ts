import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { eventually, project } from '../support/command-line.ts';

it("shows each job's configurations in place of their folds, through a service", async () => {
  const server = project().start('serve', '--port', 0, '--local');
  const job = (digit) => `{command: 'echo f1=${digit}$PARAM_SEED', environment: "azureml:env:1"}`;
  const { variables, amlherd, json } = project({
    'small.yml': job(1),
    'big/net.yml': job(2),
    'batch.yml': `jobs: [small.yml, ./big/net.yml]
matrix: {lr: [0.5], seed: [1, 3]}
metric: {name: f1, goal: maximize, mean_over: [seed], regex: 'f1=(\\d+)'}
poll: 1s`,
  });
  await eventually(() => server.output.stdout).toContain('AMLHERD_KEY=');
  for (const [, name, value] of server.output.stdout.matchAll(/^export (\w+)=(.*)$/gm)) variables[name] = value;
  await json('run', 'batch.yml');

  const [groups, table, csv, items] = await Promise.all([
    json('results', '--groups', '--order', 'item', '--where', 'f1>11'),
    amlherd('results', '--groups', '--top', 1),
    amlherd('results', '--groups', '--format', 'csv'),
    amlherd('results', '--format', 'csv'),
  ]);
  expect(groups).toMatchObject([
    { item: 0, items: [0, 1], jobLabel: 'small.yml', metric: 12, group: { count: 2, of: 2 } },
    { item: 2, items: [2, 3], jobLabel: 'big/net.yml', metric: 22, state: 'succeeded' },
  ]);
  expect(groups[0].params).toEqual({ lr: '0.5' });
  expect(table.stdout).toMatch(/^ITEM +STATE +f1 +JOB +lr +ITEMS\n2 +succeeded +22 ± 1.4 +big\/net.yml +0.5 +2\n$/);
  expect(parse(csv.stdout, { columns: true })).toMatchObject([{ f1: '22', items: '2 3' }, { job_label: 'small.yml' }]);
  expect(parse(items.stdout, { columns: true })[0]).toMatchObject({
    job: expect.stringMatching(/-2-1$/),
    job_label: 'big/net.yml',
  });
});

it('plans, ranks and downloads a nested pipeline that really runs', async () => {
  const { amlherd, json, lines } = project({
    'batch.yml': `
job:
  type: pipeline
  settings: {default_compute: "azureml:cpu"}
  jobs:
    check:
      type: pipeline
      inputs: {size: "\${{parent.inputs.depth}}"}
      component:
        type: pipeline
        inputs: {size: {type: integer}}
        jobs:
          score:
            command: echo error=\${{inputs.n}}
            environment: azureml:env:1
            inputs: {n: "\${{parent.inputs.size}}"}
matrix: {depth: [8, 6]}
metric: {name: error, goal: minimize, regex: 'error=(\\d+)'}
poll: 1s`,
  });
  const [plan, summary] = await Promise.all([amlherd('plan', 'batch.yml'), json('run', 'batch.yml', '--local')]);
  expect(plan.stdout).toMatch(/inputs depth=6\n.*\n.*\n +step check\/score +command\n +echo error=.*\n +inputs n=6\n/);
  expect(summary.best).toMatchObject({ item: 1, metric: 6 });
  await json('download', summary.id, 1, '--to', 'got');
  expect(lines('got/artifacts/steps/check/score/user_logs/std_log.txt')).toEqual(['error=6']);
});
