import { expect, it } from 'vitest';
import { configurationsIn } from '../../../src/cli/results/groups.ts';
import { contentOf } from '../../../src/core/batch/batch.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { batchOf, paramsOf } from '../../core/space/support.ts';
import { bodiesOf } from '../../spec/support.ts';
import { JOB } from '../../support/world.ts';
import { LOSS, lab } from './support.ts';

const OVER_SEED = { ...LOSS, mean_over: ['seed'] };

const SWEEP = `type: sweep
trial: {command: python train.py, environment: "azureml:env:1"}
search_space:
  dropOut: {type: choice, values: [1e-1, 0.20]}
  net: {type: choice, values: [{kind: a b, size: 4, wide: true}]}
sampling_algorithm: grid
objective: {goal: minimize, primary_metric: loss}
`;

it("gives a sweep's trials Azure's variables, under the names as written", () => {
  const variables = bodiesOf(parseBatch(SWEEP)).map(({ environmentVariables }) => environmentVariables);
  expect(variables.map((each) => each.AZUREML_SWEEP_dropOut)).toEqual(['1e-1', '0.20']);
  expect(JSON.parse(variables[0].AZUREML_SWEEP_net)).toEqual({ kind: 'a b', size: 4, wide: true });
});

it('takes a sweep that was stored without those variables for the same batch, and sends it as it was', () => {
  const batch = parseBatch(SWEEP);
  const stored = { ...batch, jobs: [{ ...batch.jobs[0], environment_variables: {} }] };
  expect(JSON.stringify(contentOf(batch))).toBe(JSON.stringify(stored));
  expect(JSON.stringify(bodiesOf(stored))).not.toContain('AZUREML_SWEEP');
});

it.each([
  { method: 'grid' },
  { method: 'random', count: 2 },
  { method: 'sobol', count: 2 },
  { method: 'bayesian', count: 2 },
  { method: 'halving', count: 2, resource: 'epochs', max: 1 },
])('runs each point of a $method search on the whole numbers of a range in mean_over', (search) => {
  const batch = batchOf({ matrix: { lr: [1, 2], seed: { from: 1, to: 4 } }, search, metric: OVER_SEED });
  expect(paramsOf(batch).map(({ seed }) => seed)).toEqual([...'12341234']);
  expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
});

it('leaves the items of a stored batch as they were numbered when it began', () => {
  const matrix = { lr: ['1'], seed: { from: 0, to: 4 } };
  const stored = { ...batchOf({ matrix, search: { method: 'random', count: 1 }, metric: OVER_SEED }), matrix };
  expect(paramsOf(stored).map(({ seed }) => seed)).toEqual(['0.004', '2', '3.996']);
});

it.each([
  { from: 0, to: 0.5 },
  { type: 'uniform', min_value: 0, max_value: 4 },
])('refuses to average over %j', (seed) => {
  const settings = { matrix: { lr: [1], seed }, search: { method: 'random', count: 1 }, metric: OVER_SEED };
  expect(() => batchOf(settings)).toThrow('"mean_over" cannot run every value of "seed".');
});

it('gives the then job the mean that won', async () => {
  const { run, azure } = lab(({ lr, seed }) => ({ metrics: { loss: lr * seed || 0 } }));
  const then = { ...JOB, command: 'register ${{best.metric}}' };
  await run({ job: JOB, matrix: { lr: [3, 2], seed: [1, 2, 6] }, metric: OVER_SEED, then });
  expect(azure.jobs().at(-1).body.command).toBe('register 6');
});

it('gathers folds across slices, and passes over items that a search has yet to choose', async () => {
  const group = { mean: 1, spread: null, count: 1, of: 2 };
  const fold = (item, state, lr) => ({ item, state, params: { lr, seed: `${item}` }, attempts: [], group });
  async function* slices() {
    yield [fold(0, 'succeeded', 'a')];
    yield [fold(1, 'failed', 'a'), fold(2, 'succeeded', 'b')];
    yield [fold(3, 'active', 'b'), { item: 4, state: 'waiting', params: {}, attempts: [] }];
  }
  const gathered = [];
  for await (const slice of configurationsIn(slices(), ['seed'])) gathered.push(...slice);
  expect(gathered.map(({ items, state, params }) => [items, state, params])).toEqual([
    [[0, 1], 'failed', { lr: 'a' }],
    [[2, 3], 'active', { lr: 'b' }],
  ]);
});
