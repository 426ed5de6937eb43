import { expect, it } from 'vitest';
import { scripts } from '../../support/doubles/azure.ts';
import { JOB } from '../../support/world.ts';
import { briefLab, LOSS } from './support.ts';

const search = (count, more) => ({
  job: JOB,
  matrix: { x: { type: 'uniform', min_value: 0, max_value: 1 } },
  search: { method: 'bayesian', count },
  metric: LOSS,
  reuse: true,
  ...more,
});
const bowl = ({ x }) => ({ metrics: { loss: (x - 0.3) ** 2 } });
const paramsOf = ({ items }) => items.map(({ params }) => params);

it('runs only the added trials, near the best so far, and nothing when it is run again', async () => {
  const { run } = briefLab(bowl);
  const first = await run(search(24));
  const second = await run(search(30));

  expect(second).toMatchObject({ state: 'succeeded', reused: 24, attempts: 6 });
  expect(paramsOf(second).slice(0, 24)).toEqual(paramsOf(first));
  const distances = paramsOf(second).map(({ x }) => Math.abs(x - 0.3));
  expect(distances.slice(24).sort((a, b) => a - b)[3]).toBeLessThan(0.1);
  expect(await run(search(12))).toMatchObject({ reused: 12, attempts: 0 });
  expect(await run(search(30))).toMatchObject({ reused: 30, attempts: 0, best: { params: second.best.params } });
});

it('keeps the trials of each job and fold, though the larger count would draw other first points', async () => {
  const { run } = briefLab(({ x }) => ({ metrics: { loss: Math.abs(x - 50) } }));
  const more = {
    job: undefined,
    jobs: [JOB, { ...JOB, command: 'python other.py' }],
    matrix: { x: { from: 1, to: 160, step: 1 }, fold: [0, 1] },
    metric: { ...LOSS, mean_over: ['fold'] },
  };
  await run(search(12, more));
  expect(await run(search(14, more))).toMatchObject({ state: 'succeeded', reused: 48, attempts: 8 });
});

it('chooses afresh where the code has changed, and in place of a trial that failed', async () => {
  const { run } = briefLab((job) => (job.item === 11 && job.body.command === 'flaky' ? scripts.exits() : bowl(job)));
  await run(search(14));
  const changed = search(14, { job: { ...JOB, command: 'flaky' }, retry: { attempts: 1 } });
  expect(await run(changed)).toMatchObject({ attempts: 14, counts: { failed: 1 } });
  expect(await run(changed)).toMatchObject({ attempts: 1, reused: 13 });
});
