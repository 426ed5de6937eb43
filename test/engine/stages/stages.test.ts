import { describe, expect, test } from 'vitest';
import { cancelByTags } from '../../../src/batches/control/cancel-by-tags.ts';
import { allOf } from '../../../src/client/pages.ts';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { JOB } from '../../support/world.ts';
import { reading, running, SCORE, STORE, search, stagedWorld, states, WRITES } from './support.ts';

const one = (more) => ({ job: JOB, ...more });
const many = (count, more) => ({ job: JOB, matrix: { n: { from: 1, to: count, step: 1 } }, ...more });

describe('stages', () => {
  test('run in turn, and pass on the winner, an output and a manifest', async () => {
    const w = stagedWorld();
    const { id, items, ...summary } = await w.run({
      stages: {
        search: search(),
        retrain: { job: running('python fit.py ${{stages.search.best.params.n}}', WRITES) },
        score: { job: reading('${{stages.retrain.outputs.out}}/model.pt'), matrix: { shard: [0, 1] } },
        report: { needs: ['search', 'score'], job: reading('${{stages.search.manifest}}') },
      },
    });
    expect(summary).toMatchObject({ state: 'succeeded', attempts: 7, counts: { total: 7, succeeded: 7 } });
    expect(summary.stages[0]).toMatchObject({
      name: 'search',
      counts: { total: 3 },
      best: { stage: 'search', item: 2 },
    });
    expect(items.map(({ stage, item }) => `${stage}/${item}`).join(' ')).toBe(
      'search/0 search/1 search/2 retrain/0 score/0 score/1 report/0',
    );
    const [retrain] = w.jobsOf('retrain');
    expect(retrain.body).toMatchObject({ command: 'python fit.py 3', tags: { amlherd_batch: id } });
    expect(retrain.body.environmentVariables).toMatchObject({ AMLHERD_BATCH: id, AMLHERD_STAGE: 'retrain' });
    expect(retrain.createdAt).toBeGreaterThan(Math.max(...w.jobsOf('search').map(({ endedAt }) => endedAt)));
    expect(w.jobsOf('score')[0].body.inputs.it.uri).toBe(`${STORE}/azureml/${retrain.name}/out/model.pt`);
    expect((await w.lines(w.jobsOf('report')[0].body.inputs.it.uri)).map(({ metric }) => metric)).toEqual([1, 2, 3]);
    expect(w.events.map(({ data }) => states(data))).toEqual([states(summary)]);
  });

  test("give a winner's value to the program as one argument", async () => {
    const w = stagedWorld();
    const retrain = { job: running('python fit.py ${{stages.search.best.params.name}}') };
    await w.run({ stages: { search: search({ matrix: { name: ['a b; c'] } }), retrain } });
    const { command, environmentVariables } = w.jobsOf('retrain')[0].body;
    expect(command).toBe('python fit.py "${PARAM_STAGES_SEARCH_BEST_PARAMS_NAME}"');
    expect(environmentVariables.PARAM_STAGES_SEARCH_BEST_PARAMS_NAME).toBe('a b; c');
  });

  test('skip what needs a failed stage, let the others go on, and fail the batch', async () => {
    const w = stagedWorld({ fails: /^a\/0#1/ });
    const { id, ...summary } = await w.run({ stages: { a: one(), b: one(), c: one(), apart: one({ needs: [] }) } });
    expect(states(summary)).toEqual({ a: 'failed', b: 'skipped', c: 'skipped', apart: 'succeeded' });
    expect(summary).toMatchObject({ state: 'failed', reason: 'The stage a failed.', counts: { total: 2, failed: 1 } });
    expect(summary.stages[1].reason).toBe('It needs a, which failed.');
    expect(await w.herd.failures(id)).toMatchObject([{ stage: 'a', items: [0] }]);
    expect(await w.retry(id)).toMatchObject({ state: 'succeeded', attempts: 5 });
  });

  test('skip a stage whose condition is false, and those that need it, with no failure', async () => {
    const w = stagedWorld();
    const stages = { search: search(), a: one({ when: 'stages.search.best.metric > 3' }), b: one() };
    const { id, ...summary } = await w.run({ stages });
    expect([summary.state, states(summary)]).toEqual([
      'succeeded',
      { search: 'succeeded', a: 'skipped', b: 'skipped' },
    ]);
    expect(summary.stages[1].reason).toBe('stages.search.best.metric > 3 is false: it is 3.');
    expect(await w.retry(id)).toMatchObject({ attempts: 3, endedAt: summary.endedAt });
    const opened = await w.retry(id, { set: { 'stages.a.when': 'stages.search.best.params.n = 3' } });
    expect(opened).toMatchObject({ state: 'succeeded', attempts: 5 });
  });

  test.each([
    ['a condition', one({ when: 'stages.search.best.metric > 0' })],
    ['a placeholder', { job: running('python fit.py ${{stages.search.best.metric}}') }],
  ])('fail a stage when %s names a value that is missing', async (_, next) => {
    const w = stagedWorld({ script: () => ({ log: 'no score\n' }) });
    const summary = await w.run({ stages: { search: search(), next } });
    expect(summary).toMatchObject({ state: 'failed', attempts: 3 });
    expect(summary.stages[1]).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('no item succeeded with a value'),
    });
  });

  test('list what failed for a later stage', async () => {
    const w = stagedWorld({ fails: /^a\/1/ });
    await w.run({ stages: { a: many(2, { tolerate: 1 }), b: { job: reading('${{stages.a.failures}}') } } });
    expect(await w.lines(w.jobsOf('b')[0].body.inputs.it.uri)).toMatchObject([
      { item: 1, params: { n: '2' }, state: 'failed', cause: 'program' },
    ]);
  });

  test('share the concurrency, and a large one does not starve the one beside it', async () => {
    const w = stagedWorld();
    const most = { all: 0, narrow: 0 };
    w.azure.hooks.onCreate = () => {
      const live = (jobs) => jobs.filter(({ endedAt }) => endedAt === undefined).length;
      Object.assign(most, {
        all: Math.max(most.all, live(w.azure.jobs())),
        narrow: Math.max(most.narrow, live(w.jobsOf('narrow'))),
      });
    };
    const { stages } = await w.run({
      concurrency: 3,
      stages: { wide: many(12), narrow: many(2, { needs: [], concurrency: 1 }) },
    });
    expect(most).toEqual({ all: 3, narrow: 1 });
    expect(stages[1].endedAt < stages[0].endedAt).toBe(true);
  });

  test('share the budget, and no stage starts once it is spent', async () => {
    const w = stagedWorld({ script: () => scripts.completes(40 * MINUTE) });
    const summary = await w.run({ budget: { node_hours: 1 }, stages: { a: one(), b: one(), c: one() } });
    expect(states(summary)).toEqual({ a: 'succeeded', b: 'failed', c: 'skipped' });
    expect(summary.nodeHours).toBeLessThan(1.1);
  });
});

describe('rows from a stage', () => {
  test('are its best items, with where each came from', async () => {
    const w = stagedWorld();
    const again = {
      job: reading('${{params.from.outputs.out}}/x'),
      rows: { stage: 'search', top: 2 },
      matrix: { seed: [7] },
    };
    const { items } = await w.run({ stages: { search: search(), again } });
    const from = (item) => `${STORE}/azureml/${items[item].attempts[0].job}/out/`;
    expect(items.slice(3).map(({ params }) => params)).toEqual([
      { n: '3', 'from.item': '2', 'from.metric': '3', 'from.outputs.out': from(2), seed: '7' },
      { n: '2', 'from.item': '1', 'from.metric': '2', 'from.outputs.out': from(1), seed: '7' },
    ]);
    expect(w.jobsOf('again')[0].body.inputs.it.uri).toBe(`${from(2)}x`);
  });

  test('are each configuration at its highest rung, with halving', async () => {
    const w = stagedWorld();
    const halving = search({
      job: JOB,
      matrix: { n: [1, 2, 3] },
      search: { method: 'halving', resource: 'epochs', max: 3 },
    });
    const { items } = await w.run({ stages: { halving, again: one({ rows: { stage: 'halving', top: 2 } }) } });
    expect(items.slice(-2).map(({ params: { n, epochs } }) => [n, epochs])).toEqual([
      ['3', '3'],
      ['2', '1'],
    ]);
  });

  test('are, with top, only items that have a value of the metric', async () => {
    const w = stagedWorld({ script: (attempt) => (/^search\/[01]/.test(attempt) ? { log: 'nothing' } : undefined) });
    await w.run({ stages: { search: search(), again: one({ rows: { stage: 'search', top: 2 } }) } });
    expect(w.jobsOf('again')).toHaveLength(1);
  });

  test('are its configurations, with mean_over', async () => {
    const w = stagedWorld();
    const folded = search({ job: JOB, matrix: { n: [1, 2], fold: [0, 1] }, metric: { ...SCORE, mean_over: ['fold'] } });
    const { items } = await w.run({ stages: { folded, again: one({ rows: { stage: 'folded' } }) } });
    expect(items.slice(4).map(({ params }) => params)).toEqual([
      { n: '2', 'from.item': '2', 'from.metric': '2' },
      { n: '1', 'from.item': '0', 'from.metric': '1' },
    ]);
  });

  test('may be a file that it wrote, and a missing one fails the stage until a retry finds it', async () => {
    const w = stagedWorld();
    const each = one({ rows: '${{stages.split.outputs.out}}/shards.csv' });
    const { id, stages, items } = await w.run({ stages: { split: { job: running('python split.py', WRITES) }, each } });
    expect(stages[1]).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('/out/shards.csv does not exist'),
    });
    await w.write(`${items[0].outputs.out}shards.csv`, 'shard\nx\ny\n');
    expect(await w.retry(id)).toMatchObject({ state: 'succeeded', counts: { total: 3 } });
  });
});

describe('a batch with stages', () => {
  const long = () => stagedWorld({ script: (attempt) => (/^b\//.test(attempt) ? scripts.completes(HOUR) : undefined) });
  const inB = (w, id) => w.until(id, ({ stages }) => stages[1].attempts === 2);
  const THREE = { stages: { a: one(), b: many(2), c: one() } };

  test('is canceled as one thing, and a retry goes on from there', async () => {
    const w = long();
    const id = await w.start(THREE);
    await inB(w, id);
    await w.herd.cancel(id);
    const canceled = await w.finish(id);
    expect([canceled.state, states(canceled)]).toEqual(['canceled', { a: 'succeeded', b: 'canceled', c: 'skipped' }]);
    expect(await w.retry(id)).toMatchObject({ state: 'succeeded', attempts: 6 });
  });

  test('starts no stage while paused, and an update reaches stages that have not begun', async () => {
    const w = stagedWorld({ fails: /^b\/0/ });
    const id = await w.start(THREE);
    await w.until(id, ({ attempts }) => attempts === 1);
    await w.herd.pause(id);
    await w.herd.update(id, { tolerate: 1 });
    await w.clock.advance(HOUR);
    expect(await w.herd.get(id)).toMatchObject({
      attempts: 1,
      stages: [{ state: 'succeeded' }, { state: 'paused' }, {}],
    });
    await w.herd.resume(id);
    expect((await w.finish(id)).state).toBe('succeeded');
  });

  test('names an item as STAGE/N, and says so when it is not', async () => {
    const w = long();
    const id = await w.start(THREE);
    await inB(w, id);
    await expect(w.herd.cancel(id, { items: [1] })).rejects.toMatchObject({ remedy: expect.stringContaining('a/0') });
    await expect(w.herd.item(id, 'b/2')).rejects.toMatchObject({ remedy: 'The items of b are numbered from 0 to 1.' });
    await expect(w.herd.item(id, 'd/0')).rejects.toMatchObject({ remedy: 'Its stages are a, b, c.' });
    await w.herd.cancel(id, { items: ['b/1'] });
    await w.finish(id);
    const items = await allOf((cursor) => w.herd.items(id, { cursor, limit: 1 }));
    expect(items.map(({ state }) => state)).toEqual(['succeeded', 'succeeded', 'canceled']);
    expect(await w.herd.item(id, 'a')).toEqual(items[0]);
  });

  test('has its jobs found by their tags, with no ledger', async () => {
    const w = long();
    const id = await w.start(THREE);
    await inB(w, id);
    const hunt = cancelByTags(await w.services.connect(), id, w.clock, w.clock.now() + 10 * MINUTE);
    expect((await w.clock.run(hunt)).canceled.sort()).toEqual(
      w
        .jobsOf('b')
        .map(({ name }) => name)
        .sort(),
    );
  });

  test('is deleted whole, with the jobs of every run', async () => {
    const w = stagedWorld();
    const { id } = await w.run({ stages: { a: one(), b: one() } });
    await w.retry(id, { items: ['a/0'] });
    expect((await w.clock.run(w.herd.delete(id, { jobs: {} }))).jobs).toHaveLength(4);
    expect(w.store.keys().filter((key) => key.includes(id) && !key.startsWith('tombstones/'))).toEqual([]);
  });

  test('can use a model that an earlier stage registers', async () => {
    const w = stagedWorld();
    const fit = { job: running('python fit.py', { outputs: { model: { type: 'custom_model', name: 'winner' } } }) };
    const use = {
      job: running('python use.py', { inputs: { model: { type: 'custom_model', path: 'azureml:winner@latest' } } }),
    };
    for (const version of [1, 2]) {
      expect((await w.run({ stages: { fit, use } })).state).toBe('succeeded');
      expect(w.jobsOf('use').at(-1).body.inputs.model.uri).toMatch(new RegExp(`/models/winner/versions/${version}$`));
    }
  });
});
