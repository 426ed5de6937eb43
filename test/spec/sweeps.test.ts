import { expect, it } from 'vitest';
import { countItems } from '../../src/core/batch/layout.ts';
import { parseBatch, readBatch } from '../../src/spec/read-batch.ts';
import { describeOutside, outside } from '../support/outside-files.ts';
import { bodiesOf, problemOf } from './support.ts';

const SWEEP = `type: sweep
compute: azureml:cpu
environment_variables: {A: "1", B: "1"}
inputs: {epochs: 5}
trial:
  command: train \${{inputs.epochs}} \${{ search_space.lr }} \${{search_space.net.kind}}
  environment: azureml:env:1
  environment_variables: {B: "2"}
search_space:
  lr: {type: choice, values: [1e-3, 0.10]}
  net: {type: choice, values: [{kind: cnn}, {kind: a b}]}
sampling_algorithm: grid
objective: {goal: Maximize, primary_metric: accuracy}
early_termination: {type: bandit, slack_factor: 0.1, delay_evaluation: 5}
limits: {max_total_trials: 3, max_concurrent_trials: 2, timeout: 7200, trial_timeout: 600}
`;

it('runs a sweep as a batch of its trials, within its limits', () => {
  const batch = parseBatch(SWEEP);
  expect(batch).toMatchObject({
    concurrency: 2,
    deadline: '7200s',
    metric: { name: 'accuracy', goal: 'maximize' },
    early_stopping: { type: 'bandit', slack_factor: 0.1, delay_evaluation: 5 },
  });
  const bodies = bodiesOf(batch);
  expect(bodies.map(({ command }) => command.replace('train ${{inputs.epochs}} ', ''))).toEqual([
    '1e-3 cnn',
    '1e-3 "${PARAM_NET_KIND}"',
    '0.10 cnn',
  ]);
  expect(bodies[0]).toMatchObject({
    jobType: 'Command',
    limits: { timeout: 'PT10M' },
    environmentVariables: { A: '1', B: '2' },
  });
  expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
});

it("lets the batch's own keys win over the sweep's", () => {
  const set = { concurrency: '9', 'metric.regex': 'acc=(\\S+)', 'search.count': '4', 'matrix.lr': '[1, 2, 3]' };
  expect(parseBatch(SWEEP, { set })).toMatchObject({
    concurrency: 9,
    metric: { name: 'accuracy', regex: 'acc=(\\S+)' },
    search: { method: 'grid', count: 4 },
    matrix: { lr: ['1', '2', '3'], net: [{ kind: 'cnn' }, { kind: 'a b' }] },
  });
});

it('hands a native sweep to Azure as one job', () => {
  expect(bodiesOf(parseBatch(`${SWEEP.replace('.kind', '')}native: true`))).toMatchObject([{ jobType: 'Sweep' }]);
});

it.each([
  ['search_space.lr', 'search_space.rl', 'line 6', 'No parameter is named "rl"'],
  ['type: choice, values: [1e-3, 0.10]', 'type: uniform, min_value: 0, max_value: 1', 'line 10', 'A grid cannot'],
  ['.kind', '', 'line 11', 'the command takes whole'],
  ['slack_factor', 'slack', 'line 14', '"slack" is not known'],
  ['  lr:', '  epochs:', 'line 4', 'both an input and a parameter'],
])('says where a sweep is wrong when %s becomes %s', async (right, wrong, line, words) => {
  const { place, message } = await problemOf(() => parseBatch(SWEEP.replace(right, wrong)));
  expect([place.split(',')[0], message]).toEqual([line, expect.stringContaining(words)]);
});

describeOutside('sweep files', () => {
  it.each([
    ['cli/jobs/single-step/lightgbm/iris/job-sweep.yml', 20, 'random'],
    ['extra/sweep-bandit-mpi.yml', 40, 'sobol'],
    ['extra/sweep-median-tensorflow.yml', 16, 'random'],
  ])('%s is %i trials', async (file, count, method) => {
    const batch = await readBatch(outside(`corpus/jobs/${file}`));
    expect([countItems(batch), batch.search.method]).toEqual([count, method]);
    const commands = bodiesOf(batch).map(({ command }) => command);
    expect(new Set(commands).size).toBe(count);
    expect(commands.join()).not.toMatch(/search_space|params|NaN/);
  });
});
