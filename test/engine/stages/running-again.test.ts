import { describe, expect, test } from 'vitest';
import { putBlob, within } from '../../../src/azureml/storage/blob-upload.ts';
import { openDatastore } from '../../../src/azureml/storage/datastore.ts';
import { HOUR } from '../../../src/core/base/time.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { JOB } from '../../support/world.ts';
import { reading, running, STORE, search, stagedWorld, states, WRITES } from './support.ts';

const retrain = (more) => ({ job: running('python fit.py ${{stages.search.best.params.n}}', WRITES), ...more });
const MODEL = { type: 'custom_model', name: 'winner' };
const use = {
  job: running('python use.py', { inputs: { model: { type: 'custom_model', path: 'azureml:winner@latest' } } }),
};
const score = { job: reading('${{stages.retrain.outputs.out}}') };

describe('a retry of a batch with stages', () => {
  test('runs afresh whatever was made from a result that changed, and keeps the rest', async () => {
    const w = stagedWorld({ fails: /^search\/[02]#1|^search\/2#2/ });
    const report = { needs: ['search'], job: reading('${{stages.search.manifest}}') };
    const { id } = await w.run({ stages: { search: search({ tolerate: 2 }), retrain: retrain(), score, report } });
    const jobs = () => ['retrain', 'score', 'report'].map((stage) => w.jobsOf(stage).length);

    await w.retry(id);
    expect([w.commands('retrain'), jobs()]).toEqual([['python fit.py 2'], [1, 1, 2]]);
    const summary = await w.retry(id);
    expect([w.commands('retrain').at(-1), jobs()]).toEqual(['python fit.py 3', [2, 2, 3]]);
    expect(summary).toMatchObject({
      state: 'succeeded',
      counts: { total: 6, succeeded: 6 },
      attempts: w.azure.jobs().length,
    });
    expect((await w.herd.item(id, 'retrain/0')).attempts.map(({ job }) => job)).toEqual([`${id}--retrain_2-0-1`]);
  });

  test('runs again a stage that needs another and takes nothing from it', async () => {
    const w = stagedWorld();
    const { id } = await w.run({ stages: { a: { job: JOB }, b: { job: JOB }, c: { job: JOB } } });
    expect(await w.retry(id, { items: ['b/0'] })).toMatchObject({ state: 'succeeded', attempts: 5 });
    expect(w.jobsOf('c')).toHaveLength(2);
  });

  test('runs again a stage that reads an asset, or the top rows, of a job that ran again', async () => {
    const w = stagedWorld();
    const fixed = { outputs: { out: { type: 'uri_folder', path: `${STORE}/fixed/` }, model: MODEL } };
    const fit = search({ job: running('python fit.py', fixed), matrix: { n: [1] } });
    const byAsset = { job: { ...use.job, command: 'python use.py ${{stages.fit.best.metric}}' } };
    const byRows = { needs: ['fit'], job: JOB, rows: { stage: 'fit', top: 1 } };
    const { id } = await w.run({ stages: { fit, byAsset, byRows } });
    await w.retry(id, { items: ['fit/0'] });
    expect([w.jobsOf('byAsset').length, w.jobsOf('byRows').length]).toEqual([2, 2]);
  });

  test("does not count the wait for an earlier stage towards a stage's deadline", async () => {
    const w = stagedWorld({
      fails: /^search\/0#1|^retrain\/0#1/,
      script: (attempt) =>
        attempt === 'search/0#2' ? { ...scripts.completes(5 * HOUR), log: 'score=0\n' } : undefined,
    });
    const { id } = await w.run({ stages: { search: search({ tolerate: 1 }), retrain: retrain({ deadline: '1h' }) } });
    expect((await w.retry(id)).state).toBe('succeeded');
  });

  test('refuses a correction that would start afresh a stage with succeeded items', async () => {
    const w = stagedWorld({ fails: /^b\/1#1/ });
    const document = (command) => ({
      retry: 1,
      stages: { a: search(), b: { job: running(command), matrix: { x: [1, 2] } } },
    });
    const { id } = await w.run(document('python b.py'));
    const batch = parseBatch(document('python b.py ${{stages.a.best.metric}}'));
    await expect(w.clock.run(w.herd.retry(id, { batch }))).rejects.toThrow(/stage b would draw on other results/);
  });

  test('cancels a stage that is running on old results, and starts it again only once its jobs have ended', async () => {
    const slow = { ...scripts.completes(5 * HOUR), cancelMs: HOUR / 2 };
    const w = stagedWorld({
      fails: /^search\/2#1/,
      script: (attempt) => (/^retrain/.test(attempt) ? slow : undefined),
    });
    const id = await w.start({ stages: { search: search({ tolerate: 1 }), retrain: retrain() } });
    await w.until(id, ({ stages }) => stages[1].attempts === 1);
    expect((await w.retry(id)).state).toBe('succeeded');
    const [old, fresh] = w.jobsOf('retrain');
    expect([old.status, fresh.body.command]).toEqual(['Canceled', 'python fit.py 3']);
    expect(fresh.createdAt).toBeGreaterThan(old.endedAt);
  });

  test('drops the results of a stage whose condition no longer holds, or whose need now fails', async () => {
    const w = stagedWorld({ fails: /^search\/2#1|^search\/0#2/ });
    const stages = {
      search: search({ tolerate: 1 }),
      retrain: retrain({ when: 'stages.search.best.metric < 3' }),
      score,
    };
    const { id } = await w.run({ stages });
    const gated = await w.retry(id);
    expect([gated.state, gated.counts.total, states(gated).score]).toEqual(['succeeded', 3, 'skipped']);
    expect(await w.results(id)).toHaveLength(3);

    const other = await w.run({ stages: { search: search({ matrix: { n: [1] } }), retrain: retrain() } });
    const failed = await w.retry(other.id, { items: ['search/0'] });
    expect([failed.state, failed.counts.succeeded]).toEqual(['failed', 0]);
  });

  test('takes corrected code and values for the stage that failed, and names a succeeded item that differs', async () => {
    const w = stagedWorld({ fails: /^b\/1#1/ });
    const document = (values, command) => ({
      retry: 1,
      stages: { a: search(), b: { job: running(command), matrix: { x: values } } },
    });
    const { id } = await w.run(document([6, 'seven'], 'python b.py'));
    const refused = w.clock.run(w.herd.retry(id, { batch: parseBatch(document([5, 7], 'python b.py')) }));
    await expect(refused).rejects.toThrow(/the stage b.*Item 0 succeeded with x=6/);
    const summary = await w.retry(id, { batch: parseBatch(document([6, 7], 'python mended.py')) });
    expect(summary).toMatchObject({ state: 'succeeded', attempts: 6 });
    expect(w.jobsOf('b').at(-1).body).toMatchObject({ command: 'python mended.py', inputs: { x: { value: '7' } } });
  });
});

describe('reuse through stages', () => {
  const writing = (folder) => ({ outputs: { out: { type: 'uri_folder', path: `${STORE}/${folder}/\${{name}}/` } } });
  const document = {
    reuse: true,
    stages: {
      clean: {
        job: reading(`${STORE}/sales/\${{params.store}}`, writing('clean')),
        matrix: { store: ['a', 'b', 'c'] },
      },
      forecast: { job: reading('${{params.from.outputs.out}}part', writing('forecast')), rows: { stage: 'clean' } },
      merge: { job: reading('${{stages.forecast.manifest}}') },
      tell: { job: JOB },
    },
  };

  test("runs only a changed store's items and what follows them all, and nothing when nothing changed", async () => {
    const w = stagedWorld();
    const { connection } = await w.services.connect();
    const container = await w.clock.run(openDatastore(connection, 'workspaceblobstore'));
    // A simulated job writes nothing, and one with no outputs is not reused.
    w.azure.hooks.onCreate = ({ body: { outputs } }) =>
      outputs?.out &&
      putBlob(connection, within(container, `${outputs.out.uri.slice(STORE.length + 1)}part`), Buffer.from('x'));
    const jobsOfNextRun = async () => (await w.run(document)).stages.map(({ attempts }) => attempts);
    for (const store of ['a', 'b', 'c']) await w.write(`${STORE}/sales/${store}`, '1');
    expect(await jobsOfNextRun()).toEqual([3, 3, 1, 1]);
    expect(await jobsOfNextRun()).toEqual([0, 0, 0, 0]);
    await w.write(`${STORE}/sales/b`, '2');
    expect(await jobsOfNextRun()).toEqual([1, 1, 1, 1]);
    expect(await w.lines(w.jobsOf('merge').at(-1).body.inputs.it.uri)).toHaveLength(3);
  });

  test('runs a stage that registers a model, unless the latest version is its own', async () => {
    const w = stagedWorld();
    const { connection } = await w.services.connect();
    const container = await w.clock.run(openDatastore(connection, 'workspaceblobstore'));
    w.azure.hooks.onCreate = ({ name }) =>
      putBlob(connection, within(container, `azureml/${name}/model/m`), Buffer.from('x'));
    const runWith = async (lr) => {
      const fit = { job: running(`python fit.py ${lr}`, { outputs: { model: MODEL } }) };
      return (await w.run({ reuse: true, stages: { fit, use } })).stages.map(({ attempts }) => attempts);
    };
    expect([await runWith(1), await runWith(1), await runWith(2), await runWith(1)]).toEqual([
      [1, 1],
      [0, 0],
      [1, 1],
      [1, 1],
    ]);
  });

  test('gives a stage only the jobs of stages of its own name', async () => {
    const w = stagedWorld();
    await w.run({ reuse: true, stages: { a: { job: JOB } } });
    const { stages } = await w.run({ reuse: true, stages: { a: { job: JOB }, b: { needs: [], job: JOB } } });
    expect(stages.map(({ attempts }) => attempts)).toEqual([0, 1]);
  });

  test('does not give a stage its own outdated job, after a retry of one that it needs', async () => {
    const w = stagedWorld({ fails: /^a\/1#1/ });
    await w.write(`${STORE}/data`, '1');
    const a = { job: JOB, matrix: { n: [1, 2] }, tolerate: 1 };
    const { id } = await w.run({ reuse: true, stages: { a, b: { job: reading(`${STORE}/data`) } } });
    await w.retry(id);
    expect(w.jobsOf('b')).toHaveLength(2);
  });

  test("takes no account of a row's place in the earlier stage", async () => {
    const w = stagedWorld();
    const staged = (n) => ({
      reuse: true,
      stages: { a: { job: JOB, matrix: { n } }, b: { job: running('python b.py'), rows: { stage: 'a' } } },
    });
    await w.run(staged([1, 2]));
    expect(await w.run(staged([0, 1, 2]))).toMatchObject({ attempts: 2, reused: 4 });
  });
});
