import { describe, expect, it } from 'vitest';
import { Problem } from '../../src/core/base/problem.ts';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { instanceId } from '../../src/core/state/head.ts';
import { hasEnded, scripts } from '../support/doubles/azure.ts';
import { byAttempt, damage, items, JOB, world } from '../support/world.ts';

const LONG = () => scripts.completes(12 * HOUR);
const live = (azure) => azure.jobs().filter(({ status }) => !hasEnded(status));
const LOSS = { name: 'loss', goal: 'minimize' };

function fillDisk(store) {
  store.write = async () => {
    throw new Problem('unavailable', { code: 'ledger_unwritable', message: 'The disk is full.', remedy: 'Make room.' });
  };
}

describe('a budget holds', () => {
  const budget = { node_hours: 1 };

  it.each([
    ['MLflow answers 403', { kind: 'mlflow', fault: { status: 403 } }],
    ['MLflow is down', { kind: 'mlflow', fault: { status: 503 } }],
  ])('with early stopping, while %s', async (_, fault) => {
    const { run, azure } = world({ script: () => scripts.completes(3 * HOUR) });
    azure.inject({ ...fault, times: Infinity });
    const batch = await run(items(4, { budget, metric: LOSS, early_stopping: { type: 'median_stopping' } }));
    expect(batch).toMatchObject({ state: 'failed', reason: expect.stringContaining('budget') });
    expect(batch.nodeHours).toBeLessThan(1.1);
  });

  it('while jobs cannot be read, but can be canceled', async () => {
    const { start, until, azure, clock } = world({ script: LONG });
    await until(await start(items(4, { budget })), ({ nodeHours }) => nodeHours > 0);
    for (const kind of ['job.get', 'job.list']) azure.inject({ kind, fault: { status: 500 }, times: Infinity });
    await clock.advance(20 * MINUTE);
    expect(live(azure)).toEqual([]);
  });
});

describe('a budget counts jobs that begin to run', () => {
  const script = () => ({
    phases: [
      ['Queued', 10 * MINUTE],
      ['Running', 12 * HOUR],
    ],
  });

  it.each([
    ['on a full disk', ({ store }) => fillDisk(store)],
    ['after their page was damaged', ({ store }, id) => damage(store, `pages/${id}/0`)],
    ['during an outage', ({ azure }) => azure.setFaults({ outage: 'forbidden', outageUntilMs: 35 * MINUTE })],
  ])('%s', async (_, befall) => {
    const here = world({ script });
    const id = await here.start(items(2, { budget: { node_hours: 1 } }));
    await here.clock.advance(MINUTE);
    await befall(here, id);
    await here.clock.advance(37 * MINUTE);
    expect(live(here.azure)).toHaveLength(2);
    await here.clock.advance(5 * MINUTE);
    expect(live(here.azure)).toEqual([]);
  });
});

describe('with one of two pages damaged', () => {
  async function damaged(settings) {
    const here = world({ script: LONG });
    const id = await here.start(items(260, { concurrency: 255, poll: '2m', ...settings }));
    await here.until(id, ({ attempts, nodeHours }) => attempts === 255 && nodeHours > 5);
    return { ...here, id, restore: await damage(here.store, `pages/${id}/1`) };
  }

  it('a cancel stops the jobs of both, and the batch can be deleted', async () => {
    const { id, herd, finish, azure, clock, store } = await damaged();
    await herd.cancel(id);
    expect(await finish(id)).toMatchObject({
      state: 'canceled',
      counts: { canceled: 260 },
      warnings: [expect.stringContaining(`pages/${id}/1: It is damaged`)],
    });
    expect(live(azure)).toEqual([]);
    await clock.run(herd.delete(id));
    expect(await store.list(`pages/${id}`)).toEqual([]);
  });

  it('the batch says so, and goes on from a backup with no job run twice', async () => {
    const { id, restore, until, finish } = await damaged({ poll: '2h' });
    const { waitingOn } = await until(id, ({ counts }) => counts.succeeded === 250);
    expect(waitingOn).toMatch(/pages\/.*\/1: It is damaged\. Restore it/);
    await restore();
    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 260, warnings: undefined });
  });
});

describe('on a full disk', () => {
  async function full(settings) {
    const here = world({ script: LONG });
    const id = await here.start(items(6, { concurrency: 4, ...settings }));
    await here.until(id, ({ nodeHours }) => nodeHours > 0);
    fillDisk(here.store);
    return { ...here, id };
  }

  it('the sweeper keeps the deadline of a batch that has lost its driver', async () => {
    const { id, orchestrations, services, host, azure, clock } = await full({ deadline: '30m' });
    await orchestrations.terminate(instanceId(await services.ledger.heads.read(id)));
    await clock.advance(31 * MINUTE);
    await clock.run(Promise.allSettled([host.fire('sweeper')]));
    await clock.advance(MINUTE);
    expect(live(azure)).toEqual([]);
  });

  it('`cancel` stops the jobs, and says what is left to do', async () => {
    const { id, herd, azure, clock } = await full();
    await expect(clock.run(herd.cancel(id))).rejects.toMatchObject({
      message: expect.stringContaining('4 live jobs were sent a cancel'),
      remedy: expect.stringContaining('cancel it again'),
    });
    await clock.advance(MINUTE);
    expect(live(azure)).toEqual([]);
  });

  it.each([[{ deadline: '30m' }], [{ budget: { node_hours: 2 } }]])(
    '%j stops the jobs, and no sooner',
    async (limit) => {
      const { azure, clock } = await full(limit);
      await clock.advance(25 * MINUTE);
      expect(live(azure)).toHaveLength(4);
      await clock.advance(10 * MINUTE);
      expect(live(azure)).toEqual([]);
    },
  );
});

describe('a clock that is set back an hour', () => {
  it('delays neither polls, retries nor new jobs', async () => {
    const script = byAttempt(({ item, attempt }) =>
      item + attempt === 1 ? scripts.preempted() : scripts.completes(2 * MINUTE),
    );
    const { start, until, finish, machine, clock } = world({ script, faults: { throttle: true } });
    const id = await start(items(6, { concurrency: 2, retry: { backoff: '4m' } }));
    await until(id, ({ setbacks }) => setbacks.length > 0);
    machine.behindMs = HOUR;
    const steppedAt = clock.now();
    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 7, nodeHours: expect.closeTo(0.22, 1) });
    expect(clock.now() - steppedAt).toBeLessThan(12 * MINUTE);
  });

  it.each([[{ deadline: '30m' }], [{ budget: { node_hours: 1 } }]])('does not stretch %j', async (limit) => {
    const { start, finish, machine, clock } = world({ script: LONG });
    const began = clock.now();
    const id = await start(items(2, limit));
    await clock.advance(10 * MINUTE);
    machine.behindMs = HOUR;
    expect((await finish(id)).state).toBe('failed');
    expect((clock.now() - began) / MINUTE).toBeCloseTo(32, -1);
  });
});

it('a cancel waits for no ranking of many pages', async () => {
  const { start, until, herd, store, azure, clock } = world({
    script: byAttempt(({ item }) => (item < 5 ? { metrics: { loss: item } } : LONG())),
  });
  const read = store.read.bind(store);
  let pageReads = 0;
  store.read = async (key) => {
    if (key.startsWith('pages/') && ++pageReads) await clock.sleep(100);
    return read(key);
  };
  const matrix = { n: { from: 1, to: 20_000, step: 1 }, fold: [0, 1, 2, 3, 4] };
  const id = await start({ job: JOB, matrix, concurrency: 8, metric: { ...LOSS, mean_over: ['fold'] } });
  await until(id, ({ counts }) => counts.succeeded === 5);
  for (const before = pageReads; pageReads < before + 30; ) await clock.advance(100);

  await herd.cancel(id);
  await clock.advance(4 * SECOND);
  expect(live(azure).filter(({ status }) => status !== 'CancelRequested')).toEqual([]);
});
