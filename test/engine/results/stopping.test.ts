import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../src/core/base/time.ts';
import { laggards, marksOf } from '../../../src/core/results/stopping.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { items } from '../../support/world.ts';
import { LOSS, lab } from './support.ts';

/** Which of these curves are stopped. `states` names those that are not running. */
function judge(policy, goal, curves, states = {}) {
  const contender = (values, item) => ({
    item,
    marks: marksOf(policy, { goal }, values),
    state: states[item] ?? 'running',
  });
  return laggards(policy, curves.map(contender));
}

describe('the policies', () => {
  it("bandit admits what is within the slack of the best, as in Azure's own examples", () => {
    expect(judge({ type: 'bandit', slack_factor: 0.2 }, 'maximize', [[0.8], [0.67], [0.66]])).toEqual([2]);
    expect(judge({ type: 'bandit', slack_amount: 0.2 }, 'maximize', [[0.8], [0.61], [0.59]])).toEqual([2]);
  });

  it('bandit never stops the leader, whatever the sign', () => {
    const policy = { type: 'bandit', slack_factor: 0.2 };
    expect(judge(policy, 'minimize', [[0.5], [0.59], [0.61]])).toEqual([2]);
    expect(judge(policy, 'maximize', [[-10], [-11.9], [-12.1]])).toEqual([2]);
  });

  it('compares a job with the others at the same interval, by its best value so far', () => {
    const curves = [
      [5, 4, 0.1],
      [4, 9],
      [9, 8],
    ];
    expect(judge({ type: 'bandit', slack_amount: 1 }, 'minimize', curves)).toEqual([2]);
  });

  it("median stopping holds a job's best against the median of the running averages", () => {
    const curves = [
      [1, 3],
      [2, 6],
      [9, 3.9],
      [5, 4.1],
      [0, 0],
    ];
    expect(judge({ type: 'median_stopping' }, 'minimize', curves)).toEqual([3]);
  });

  it('truncation stops the worst share, rounded down, and no more at a second look', () => {
    const policy = { type: 'truncation_selection', truncation_percentage: 40, exclude_finished_jobs: true };
    const curves = [[1], [2], [3], [4], [5], [6]];
    expect(judge(policy, 'minimize', curves)).toEqual([4, 5]);
    expect(judge(policy, 'minimize', curves, { 4: 'stopped', 5: 'stopped' })).toEqual([]);
    expect(judge(policy, 'minimize', curves, { 0: 'finished', 1: 'finished' })).toEqual([5]);
    expect(judge(policy, 'minimize', [[1], [1], [1]])).toEqual([]);
  });

  it('applies at each multiple of the interval from the delay on', () => {
    const policy = { type: 'truncation_selection', evaluation_interval: 2, delay_evaluation: 5 };
    expect(marksOf(policy, LOSS, [1, 2, 3, 4, 5, 6, 7, 8, 9]).map(([own]) => own)).toEqual([6, 8]);
  });

  it('counts NaN as the worst, and keeps a long curve short', () => {
    expect(judge({ type: 'bandit', slack_factor: 0.1 }, 'maximize', [[Number.NaN], [0.1]])).toEqual([0]);
    expect(marksOf({ type: 'median_stopping' }, LOSS, Array(100_000).fill(1)).length).toBeLessThan(250);
  });
});

it.each([
  ['MLflow', LOSS],
  ['the log', { ...LOSS, regex: 'loss=(\\S+)' }],
])('stops laggards by what they write to %s: they are no failures, and are not retried', async (_, metric) => {
  const { run, ranked, azure, herd } = lab(({ n }) => {
    const loss = Array.from({ length: 20 }, (_, step) => n + 1 / (step + 1));
    return { ...scripts.completes(60 * MINUTE), metrics: { loss }, log: loss.map((each) => `loss=${each}\n`).join('') };
  });
  const early_stopping = { type: 'bandit', slack_amount: 1.5, delay_evaluation: 3 };
  const { id, state, counts, attempts, best, setbacks } = await run(
    items(6, { metric, early_stopping, concurrency: 3 }),
  );

  expect({ state, counts, attempts, setbacks }).toMatchObject({
    state: 'succeeded',
    counts: { succeeded: 2, stopped: 4 },
    attempts: 6,
    setbacks: [],
  });
  expect(best.item).toBe(0);
  expect((await ranked(id))[2]).toMatchObject({ item: 2, state: 'stopped', metric: 2 + 1 / 3 });
  expect((await herd.item(id, 2)).attempts).toMatchObject([{ message: expect.stringContaining('Stopped early') }]);
  for (const job of azure.jobs().slice(2)) expect(job.endedAt - job.startedAt).toBeLessThan(11 * MINUTE);
  expect(await herd.failures(id)).toEqual([]);
});
