import { expect, it } from 'vitest';
import { planBatch } from '../../../src/batches/intake/plan.ts';
import { leaderLines } from '../../../src/cli/show/leaders.ts';
import { plannedItemLines } from '../../../src/cli/show/plan.ts';
import { jobLabelsOf } from '../../../src/core/batch/job-labels.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { JOB } from '../../support/world.ts';
import { MERGE, worldWithFiles } from '../then/support.ts';
import { LOSS, lab } from './support.ts';

it.each([
  [
    [{ display_name: 'onnx', name: 'a' }, { name: 'torch' }, {}],
    ['onnx', 'torch', 'jobs[2]'],
  ],
  [
    [{ display_name: 'train', name: 'a' }, { display_name: 'train' }],
    ['a', 'jobs[1]'],
  ],
  [
    [{ display_name: 'onnx-${{params.n}}' }, { display_name: '${{params.n}}' }],
    ['onnx', 'jobs[1]'],
  ],
  [
    [{ display_name: 'jobs[1]' }, {}],
    ['jobs[0]', 'jobs[1]'],
  ],
])('tells %j apart as %j', (jobs, labels) => {
  expect(jobLabelsOf({ jobs })).toEqual(labels);
});

it('says which job each item ran, and averages each job by itself', async () => {
  const { run, herd } = lab(({ body, seed }) => ({ metrics: { loss: seed + (body.displayName === 'onnx' ? 10 : 0) } }));
  const jobs = ['onnx', 'torch'].map((display_name) => ({ ...JOB, display_name }));
  const summary = await run({ jobs, matrix: { seed: [1, 3] }, metric: { ...LOSS, mean_over: ['seed'] } });
  expect(summary.items.map(({ jobLabel }) => jobLabel)).toEqual(['onnx', 'onnx', 'torch', 'torch']);
  expect(summary).toMatchObject({
    best: { jobLabel: 'torch' },
    leaders: [
      { jobLabel: 'torch', group: { mean: 2 } },
      { jobLabel: 'onnx', group: { mean: 12 } },
    ],
  });
  expect(leaderLines(summary, 80)[1]).toMatch(/item 2\S* +torch$/);
  expect(await herd.item(summary.id, 1)).toMatchObject({ jobLabel: 'onnx' });
});

it('shows no label in a batch with one job', async () => {
  const { run } = lab(() => ({ metrics: { loss: 1 } }));
  const summary = await run({ job: { ...JOB, display_name: 'onnx' }, metric: LOSS });
  expect(JSON.stringify(summary)).not.toContain('jobLabel');
});

it('names the job in the plan, and in the manifest of a then job', async () => {
  const jobs = ['onnx', 'torch'].map((name) => ({ ...JOB, name }));
  const [, second] = planBatch(parseBatch({ jobs })).items;
  expect(plannedItemLines(second)[0]).toMatch(/item 1\S* +torch/);
  const { run, manifest } = worldWithFiles();
  await run({ jobs, then: MERGE });
  expect(await manifest()).toMatchObject([{ jobLabel: 'onnx' }, { jobLabel: 'torch' }]);
});
