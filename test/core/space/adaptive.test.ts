import { describe, expect, it } from 'vitest';
import { propose } from '../../../src/core/results/propose.ts';
import { rungsOf } from '../../../src/core/space/halving.ts';
import { JOB } from '../../spec/support.ts';
import { applyProposals, batchOf, METRIC, paramsOf, search, trialsOf } from './support.ts';

const UNIT = { from: 0, to: 1 };

describe('successive halving', () => {
  const halving = (more = {}) =>
    batchOf({
      matrix: { x: UNIT },
      metric: METRIC,
      search: { method: 'halving', resource: 'epochs', max: 9 },
      ...more,
    });
  const at = (trials, epochs) =>
    trials.filter(({ params }) => params.epochs === epochs).map(({ params }) => Number(params.x));

  it.each([
    [{ max: 16, rate: 4 }, '16x1 4x4 1x16'],
    [{ max: 81 }, '81x1 27x3 9x9 3x27 1x81'],
    [{ max: 243 }, '243x1 81x3 27x9 9x27 3x81 1x243'],
    [{ max: 100, min: 10, count: 20 }, '20x11 6x33 2x100'],
    [{ max: 1, min: 0.001, rate: 10, count: 50 }, '50x0.001 5x0.01 1x0.1 1x1'],
  ])('of %j runs %s', (settings, schedule) => {
    const rungs = rungsOf({ min: 1, rate: 3, ...settings });
    expect(rungs.map(({ count, resource }) => `${count}x${resource}`).join(' ')).toBe(schedule);
  });

  it('promotes the best of each rung', () => {
    const trials = search(halving(), ({ x, epochs }) => (epochs === '1' ? x - 1 : 1 - x));
    const best = at(trials, '1').sort().slice(0, 3);
    expect([at(trials, '3'), at(trials, '9')]).toEqual([best, [best[2]]]);
  });

  it('waits for the whole rung', () => {
    const trials = trialsOf(halving());
    for (const trial of trials.slice(0, 8)) Object.assign(trial, { state: 'succeeded', score: 1 });
    expect(propose(halving(), trials, 10)).toEqual([]);
  });

  it('promotes no trial that failed, was stopped or has no score', () => {
    const trials = trialsOf(halving());
    for (const trial of trials.slice(0, 9)) Object.assign(trial, { state: 'failed', score: 0 });
    Object.assign(trials[0], { state: 'stopped' });
    Object.assign(trials[1], { state: 'succeeded', score: undefined });
    Object.assign(trials[2], { state: 'succeeded', score: 5 });
    expect(propose(halving(), trials, 10)).toEqual([
      { item: 9, params: { ...trials[2].params, epochs: '3' } },
      { item: 10 },
      { item: 11 },
    ]);
  });

  it('ends when all fail, and promotes no point twice after a retry', () => {
    const trials = search(halving(), () => undefined);
    expect(trials.slice(9).map(({ state }) => state)).toEqual(Array(4).fill('stopped'));

    const retried = search(halving(), ({ x }, item) => (item === 0 ? Number(x) - 1 : undefined));
    for (const trial of retried) if (trial.state !== 'succeeded') trial.state = 'waiting';
    search(halving(), ({ x }) => Number(x), { trials: retried });
    expect(new Set(at(retried, '3')).size).toBe(3);
    expect(retried.every(({ state }) => state === 'succeeded')).toBe(true);
  });

  it('goes by the mean over folds, and runs each job by itself', () => {
    const batch = halving({
      job: [JOB, JOB],
      matrix: { x: UNIT, fold: [0, 1] },
      metric: { ...METRIC, mean_over: ['fold'] },
    });
    const trials = search(batch, ({ x, fold }, item) => (fold === '0' ? -x : 3 * x) * (item < 26 ? 1 : -1));
    const [low, high] = [Math.min, Math.max].map((end) => end(...at(trials, '1')));
    expect(at(trials, '9')).toEqual([low, low, high, high]);
  });
});

describe('a Bayesian search', () => {
  const searchOf = (matrix, count, seed = 0, method = 'bayesian') =>
    batchOf({ matrix, metric: METRIC, search: { method, count, seed } });
  const matrix = {
    lr: { from: 1e-5, to: 1, scale: 'log' },
    depth: { from: 1, to: 20, integer: true },
    kind: ['a', 'b', 'c', 'd'],
    decay: { type: 'normal', mu: 0, sigma: 1 },
  };
  const loss = ({ lr, depth, kind, decay }) =>
    (Math.log10(lr) + 3) ** 2 + (depth - 7) ** 2 / 20 + (kind === 'c' ? 0 : 1) + (decay - 0.5) ** 2;

  it('has less than half the regret of a random one in a mixed space', () => {
    const median = (run) => [0, 1, 2, 3, 4, 5, 6].map((seed) => Math.min(...run(seed))).sort((a, b) => a - b)[3];
    const bayesian = median((seed) => search(searchOf(matrix, 80, seed), loss).map(({ score }) => score));
    expect(bayesian).toBeLessThan(median((seed) => paramsOf(searchOf(matrix, 80, seed, 'random')).map(loss)) / 2);
  });

  it('proposes while trials run, the same each time, and no more than is wanted or it can learn from', () => {
    const batch = searchOf(matrix, 50);
    const trials = trialsOf(batch);
    expect(propose(batch, trials, 100)).toEqual([]);
    for (const trial of trials.slice(0, 6)) Object.assign(trial, { state: 'succeeded', score: loss(trial.params) });
    expect(propose(batch, trials, 2)).toEqual(propose(searchOf(matrix, 50), trials, 100).slice(0, 2));
    expect(applyProposals(batch, trials, 100).map(({ item }) => item)).toEqual([10, 11, 12, 13, 14, 15]);
  });

  it('keeps away from where trials crash', () => {
    const trials = search(searchOf({ x: UNIT }, 60), ({ x }) => (x > 0.5 ? undefined : (x - 0.3) ** 2));
    expect(trials.slice(20).filter(({ state }) => state === 'failed').length).toBeLessThan(8);
  });

  it.each([() => 1, () => undefined])('tries each point of a small space once, whatever the results', (score) => {
    const trials = search(searchOf({ a: [1, 2, 3, 4, 5], b: ['w', 'x', 'y', 'z'] }, 100), score);
    expect([trials.length, new Set(trials.map(({ params }) => params.a + params.b)).size]).toEqual([20, 20]);
  });
});
