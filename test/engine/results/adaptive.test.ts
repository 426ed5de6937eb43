import { expect, it } from 'vitest';
import { MINUTE } from '../../../src/core/base/time.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { JOB } from '../../support/world.ts';
import { briefLab, LOSS, lab } from './support.ts';

const matrix = { x: { type: 'uniform', min_value: 0, max_value: 1 } };
const bayesian = (count, more) => ({
  job: JOB,
  matrix,
  search: { method: 'bayesian', count, seed: 1 },
  metric: LOSS,
  concurrency: 4,
  ...more,
});
const halving = (more) => ({
  job: JOB,
  matrix,
  search: { method: 'halving', resource: 'epochs', max: 9, rate: 3, seed: 1 },
  metric: LOSS,
  ...more,
});

it('keeps a Bayesian search busy while trials run, and closes in on the best value', async () => {
  const { run, azure } = lab(({ x, item }) => ({
    ...scripts.completes(item ? MINUTE : 60 * MINUTE),
    metrics: { loss: (x - 0.3) ** 2 },
  }));
  const { counts, items } = await run(bayesian(40));

  const distances = items.map(({ params }) => Math.abs(params.x - 0.3));
  const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
  expect(counts.succeeded).toBe(40);
  expect(median(distances.slice(-10))).toBeLessThan(median(distances.slice(0, 10)) / 2);
  expect(azure.jobs().at(-1).createdAt).toBeLessThan(azure.jobs()[0].endedAt);
});

it('promotes the best of each rung by values that came late, and lets only the last rung win', async () => {
  const { run, ranked } = lab(({ x, epochs }) => ({ metrics: { loss: x + epochs }, metricsLagMs: MINUTE / 2 }));
  const { id, best, items } = await run(halving());

  const xs = (epochs) =>
    items
      .filter(({ params }) => params.epochs === epochs)
      .map(({ params }) => Number(params.x))
      .sort((a, b) => a - b);
  expect(xs('3')).toEqual(xs('1').slice(0, 3));
  expect(best.params).toEqual({ x: String(xs('1')[0]), epochs: '9' });
  expect((await ranked(id)).map(({ params }) => params.epochs).join('')).toBe('9333111111111');
});

it('ends when no trial has a value to be promoted by', async () => {
  const { run } = briefLab(() => ({}));
  expect(await run(halving())).toMatchObject({ counts: { succeeded: 9, stopped: 4 }, unranked: { count: 9 } });
});

it('fails early when the first trials all fail alike', async () => {
  const { run } = briefLab(() => scripts.exits(1));
  const { state, reason, attempts } = await run(bayesian(200, { retry: 1 }));
  expect({ state, reason }).toMatchObject({ state: 'failed', reason: expect.stringContaining('failed alike') });
  expect(attempts).toBeLessThan(30);
});

it('goes on from the ledger after a cancel and a retry', async () => {
  const { start, until, finish, herd, clock } = briefLab(({ x }) => ({ metrics: { loss: x } }));
  const id = await start(bayesian(30));
  await until(id, ({ counts }) => counts.succeeded >= 14);
  await clock.run(herd.cancel(id));
  expect((await finish(id)).state).toBe('canceled');

  await clock.run(herd.retry(id));
  expect(await finish(id)).toMatchObject({ state: 'succeeded', counts: { succeeded: 30 } });
});

it('runs nothing when the same halving is run again with reuse', async () => {
  const { run } = briefLab(({ x }) => ({ metrics: { loss: x } }));
  const { best } = await run(halving());
  expect(await run(halving({ reuse: true }))).toMatchObject({ attempts: 0, reused: 13, best: { params: best.params } });
});
