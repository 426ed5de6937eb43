import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { items, JOB } from '../../support/world.ts';
import { briefLab, LOSS, lab, numbers } from './support.ts';

describe('metrics from MLflow', () => {
  it('ranks by the last value, and tells the listener which item was best', async () => {
    const { run, ranked, events, clock } = lab(({ n }) => ({ metrics: { loss: [0, 9, (n - 2) ** 2] } }));
    const { id, best } = await run(items(4, { metric: LOSS }));
    await clock.advance(SECOND);

    expect(best).toMatchObject({ item: 2, params: { n: '2' }, state: 'succeeded', metric: 0 });
    expect((await ranked(id)).map(({ item, metric }) => `${item}:${metric}`)).toEqual(['2:0', '1:1', '3:1', '0:4']);
    expect(events[0].data.best.item).toBe(2);
  });

  it('asks about many jobs at once', async () => {
    const { run, azure } = lab(({ n }) => ({ metrics: { loss: n } }));
    const { items: all } = await run(items(100, { metric: { ...LOSS, goal: 'maximize' } }));

    expect(all.map(({ metric }) => metric)).toEqual(numbers(all));
    expect(azure.requests().mlflow).toBeLessThan(30);
  });

  it('reads directly what a search misses', async () => {
    const { run } = lab(({ n }) => ({ metrics: { loss: n } }), { faults: { lagMs: 60 * MINUTE } });
    expect((await run(items(8, { metric: LOSS }))).items.map(({ metric }) => metric)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  });

  it('ranks a metric that arrives two polls late, and starts the next job meanwhile', async () => {
    const { run, azure } = lab(({ n }) => ({ metrics: { loss: n }, metricsLagMs: 65 * SECOND }));
    const { best } = await run(items(2, { metric: LOSS, concurrency: 1 }));

    const [first, second] = azure.jobs();
    expect(best).toMatchObject({ item: 0, metric: 0 });
    expect(second.createdAt - first.endedAt).toBeLessThan(31 * SECOND);
  });

  it('does not take a value for the last while more are arriving', async () => {
    const { run } = lab(() => ({ metrics: { loss: [9, 8, 7, 6, 5, 4, 3, 2, 1, 0.5] }, metricsLagMs: 40 * SECOND }));
    expect((await run(items(1, { metric: LOSS, poll: '2s' }))).best.metric).toBe(0.5);
  });

  it('pages through a history of 5,000 values', async () => {
    const loss = Array.from({ length: 5000 }, (_, step) => Math.abs(step - 4321) + 1);
    const { run } = briefLab(() => ({ metrics: { loss } }));
    expect((await run(items(1, { metric: { ...LOSS, take: 'min' } }))).best.metric).toBe(1);
  });

  it('never lets a missing value, a NaN, an infinity or a crashed job win, and says why', async () => {
    const lives = [
      { metrics: { lost: 1, accuracy: 1 } },
      { metrics: { loss: [0.1, Number.NaN] } },
      { metrics: { loss: -Infinity } },
      { ...scripts.exits(1), metrics: { loss: [0, 0] } },
      { metrics: { loss: 7 } },
    ];
    const { run, ranked } = lab(({ n }) => lives[n]);
    const { id, best, unranked } = await run(items(5, { metric: LOSS, retry: 1 }));

    expect(best.item).toBe(4);
    expect(unranked).toMatchObject({ count: 3, example: expect.stringContaining('Item 0') });
    expect(await ranked(id)).toMatchObject([
      { item: 4, metric: 7 },
      { metric: null, noMetric: 'The job logged no loss to MLflow. It logged: accuracy, lost.' },
      { metric: null, noMetric: 'loss is NaN.' },
      { metric: null, noMetric: 'loss is -Infinity.' },
      { metric: null, state: 'failed' },
    ]);
  });

  it('loses no value to errors, throttling and requests that hang', async () => {
    const { run } = lab(({ n }) => ({ metrics: { loss: n } }), { faults: { errors: 0.25, hang: 0.05 } });
    const { items: all } = await run(items(20, { metric: LOSS }));
    expect(all.map(({ metric }) => metric)).toEqual(numbers(all));
  });

  it('records other metrics beside the one that ranks', async () => {
    const { run } = lab(() => ({ metrics: { loss: 1, gpu: [10, 30] }, log: 'took 12s\n' }));
    const also = [{ name: 'gpu', take: 'mean' }, { name: 'seconds', regex: 'took (\\d+)s' }, 'constructor'];
    const { best } = await run(items(1, { metric: { ...LOSS, also } }));
    expect(best).toMatchObject({ metric: 1, also: { gpu: 20, seconds: 12, constructor: null } });
  });

  it.each([5 * SECOND, Infinity])(
    'keeps what a job logged before it hung in Finalizing (cancel: %d ms)',
    async (cancelMs) => {
      const { run } = lab(() => ({ ...scripts.stuck('Finalizing'), cancelMs, metrics: { loss: [3, 2] } }));
      const { items: all, best } = await run(items(1, { metric: LOSS, retry: 1, poll: '10m' }));

      expect(all).toMatchObject([{ state: 'failed', metric: 2 }]);
      expect(best).toBeUndefined();
    },
  );

  it('ranks adopted jobs', async () => {
    const { run, azure, clock } = lab(() => ({}));
    for (const loss of [3, 1, 2]) azure.addJob(`old-${loss}`, { experimentName: 'old' }, { metrics: { loss } });
    await clock.advance(10 * MINUTE);
    expect((await run({ adopt: { experiment: 'old' }, metric: LOSS })).best.attempts[0].job).toBe('old-1');
  });

  it('ends a canceled batch without waiting for what is missing', async () => {
    const { start, until, herd, clock, finish } = lab(() => ({}));
    const id = await start(items(1, { metric: { ...LOSS, wait: '1d' } }));
    await until(id, ({ waitingOn }) => waitingOn === 'The last metrics to arrive');
    const canceledAt = clock.now();
    await clock.run(herd.cancel(id));
    await finish(id);
    expect(clock.now() - canceledAt).toBeLessThan(MINUTE);
  });
});

describe('metrics from the log', () => {
  const read = async (log, more) => {
    const { run } = briefLab(() => ({ log }));
    return (await run(items(1, { metric: { ...LOSS, regex: 'loss=(\\S+)', ...more } }))).items[0];
  };

  it('reads every match of a long log, though each looks ahead to its end', async () => {
    const log = Array.from({ length: 20_000 }, (_, step) => `loss=${Math.abs(step - 9000) + 1}\n`).join('');
    expect(await read(log, { take: 'min', regex: '(?s)loss=(\\S+)(?:.*EARLY STOP)?' })).toMatchObject({ metric: 1 });
  });

  it.each([
    ['last', 3],
    ['min', 0.5],
    ['max', 4],
    ['mean', 2.5],
  ])('takes the %s match', async (take, metric) => {
    expect(await read('loss=4\rloss=5e-1\r\n\x1b[32mloss=+3.\x1b[0m', { take })).toMatchObject({ metric });
  });

  it('finds a value far from the end of a long log', async () => {
    expect((await read(`loss=2\n${'é'.repeat(400_000)}\n`)).metric).toBe(2);
  });

  it('is not held up by a regex that would backtrack', async () => {
    expect((await read(`${'1'.repeat(5000)}!\n7;\n`, { regex: '^((?:\\d+)+);' })).metric).toBe(7);
  });

  it.each([
    ['epoch 1\n', 'Nothing in the log matches the regex for loss.'],
    ['loss=1\nloss=0.5,\n', 'The regex for loss found "0.5,", which is no number.'],
    ['loss=1\nloss=nan\n', 'loss is NaN.'],
    [undefined, 'The job has no log to read loss from.'],
  ])('says why %j gives no value', async (log, noMetric) => {
    expect(await read(log)).toMatchObject({ state: 'succeeded', metric: null, noMetric });
  });

  it('outlasts an outage of Run History', async () => {
    const faults = { outage: 'history', outageUntilMs: 8 * MINUTE };
    const { run } = lab(() => ({ log: 'loss=1\n' }), { faults });
    expect((await run(items(1, { metric: { ...LOSS, regex: 'loss=(\\S+)' } }))).best.metric).toBe(1);
  });
});

it.each([
  [{ metric: { name: 'loss' } }, /goal/],
  [{ metric: { ...LOSS, regex: '(?<=loss=)\\d+' } }, /RE2/],
  [{ metric: { ...LOSS, regex: '(a)=(b)' } }, /one group/],
  [{ metric: { ...LOSS, file: 'outputs/a.txt' } }, /regex/],
  [{ metric: { ...LOSS, regex: '.+', file: 'output/a.txt' } }, /keeps no "output"/],
  [{ metric: { ...LOSS, regex: '.+', file: 'outputs/../../a.txt' } }, /outputs\/scores/],
  [{ metric: { ...LOSS, also: ['loss'] } }, /name of its own/],
  [{ metric: { ...LOSS, mean_over: ['fold'] } }, /fold/],
  [{ early_stopping: { type: 'median_stopping' } }, /needs a metric/],
  [{ metric: LOSS, early_stopping: { type: 'bandit' } }, /slack_factor/],
])('refuses %j', async (settings, message) => {
  const problem = await (async () => parseBatch({ job: JOB, ...settings }))().catch((error) => error);
  expect(`${problem.message} ${problem.remedy}`).toMatch(message);
});
