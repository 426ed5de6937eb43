import { expect, it, vi } from 'vitest';
import { scripts } from '../../support/doubles/azure.ts';
import { items, JOB } from '../../support/world.ts';
import { briefLab, LOSS, lab, numbers } from './support.ts';

it('gives many pages one ranking, and makes it once while it is paged through', async () => {
  const loss = (n) => (n * 7919) % 600;
  const { run, herd, store } = briefLab(({ n }) => ({ metrics: { loss: loss(n) } }));
  const { id, leaders } = await run(items(600, { metric: LOSS, concurrency: 600 }));
  const expected = [...Array(600).keys()].sort((a, b) => loss(a) - loss(b));
  expect(numbers(leaders)).toEqual(expected.slice(0, 5));

  const first = await herd.items(id, { order: 'rank', limit: 299 });
  const read = vi.spyOn(store, 'read');
  const second = await herd.items(id, { order: 'rank', limit: 1, cursor: first.next });
  expect(read.mock.calls.filter(([key]) => key.startsWith('pages/'))).toHaveLength(0);
  const third = await herd.items(id, { order: 'rank', limit: 300, cursor: second.next });
  expect(numbers([first, second, third].flatMap(({ value }) => value))).toEqual(expected);
  expect(third.next).toBeUndefined();
});

it('shows the leaders while the batch runs', async () => {
  const { start, until } = lab(({ n }) => ({ metrics: { loss: 10 - n } }));
  const summary = await until(await start(items(9, { metric: LOSS, concurrency: 1 })), ({ best }) => best?.item === 2);
  expect(summary.state).toBe('running');
  expect(numbers(summary.leaders)).toEqual([2, 1, 0]);
});

it('ranks all items after a retry of the failed ones, and drops a leader whose rerun fails', async () => {
  const fails = ({ n, attempt }) => (n === 0 && attempt === 1) || (n === 1 && attempt === 2);
  const { run, herd, clock, finish } = briefLab((job) =>
    fails(job) ? scripts.exits(1) : { metrics: { loss: job.n || 1.5 } },
  );
  const { id, best } = await run(items(3, { metric: LOSS, retry: 1 }));
  expect(best.item).toBe(1);

  await clock.run(herd.retry(id, { items: [0, 1] }));
  expect(numbers((await finish(id)).leaders)).toEqual([0, 2]);
});

it('ranks configurations by their mean over folds: neither the luckiest fold nor an incomplete group wins', async () => {
  const scores = { 1: [0.1, 0.9, 0.8], 2: [0.4, 0.5, 0.6], 3: [0.2, 0.2] };
  const { run, ranked } = briefLab(({ lr, fold }) =>
    fold in scores[lr] ? { metrics: { loss: scores[lr][fold] } } : scripts.exits(1),
  );
  const matrix = { fold: [0, 1, 2], lr: [1, 2, 3] };
  const { id, best, leaders } = await run({ job: JOB, matrix, metric: { ...LOSS, mean_over: ['fold'] }, retry: 1 });

  expect(best).toMatchObject({ params: { lr: '2' }, group: { mean: 0.5, spread: 0.1, count: 3, of: 3 } });
  expect(leaders.map(({ params }) => params.lr)).toEqual(['2', '1']);
  expect((await ranked(id)).map(({ params }) => params.lr).join('')).toBe('222111333');
  expect(await ranked(id, { state: 'failed' })).toMatchObject([{ group: { mean: 0.2, count: 2, of: 3 } }]);
});

it('gives an item as a job of its own, with the values and versions that it ran with', async () => {
  const { run, herd } = briefLab(({ attempt }) => (attempt === 1 ? scripts.outOfMemory() : {}));
  const job = { ...JOB, name: 'once', command: 'train ${{inputs.size}}', environment: 'azureml:env@latest' };
  const retry = { rules: [{ when: { cause: 'out_of_memory' }, scale: { params: { size: 0.5 } } }] };
  const { id } = await run({ job, matrix: { size: [64] }, retry });

  const again = await herd.job(id, 0);
  expect(again).toMatchObject({ inputs: { size: '32' }, environment: expect.stringMatching(/^azureml:env:\w+$/) });
  expect(again.name).toBeUndefined();
});
