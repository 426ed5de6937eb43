import { describe, expect, test } from 'vitest';
import { uploadLocalFiles } from '../../../src/azureml/assets/upload.ts';
import { checkAndUpload } from '../../../src/batches/intake/check-and-upload.ts';
import { startBatch } from '../../../src/batches/intake/intake.ts';
import { MINUTE } from '../../../src/core/base/time.ts';
import { parseBatch, readBatch } from '../../../src/spec/read-batch.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { scratch } from '../../support/scratch.ts';
import { byAttempt, JOB } from '../../support/world.ts';
import { HERE, itemsIn, regions, spread, THERE } from './regions.ts';

const LAKE = 'azureml://datastores/lake/paths';
const reading = (path, type = 'uri_file') => ({ ...JOB, inputs: { data: { type, path } } });
const uriIn = (view, input = 'data') => view.jobs().at(-1).body.inputs[input].uri;
const register = async (w, site, url, properties) =>
  w.clock.run((await w.services.connect()).at(site).connection.call({ method: 'PUT', url, body: { properties } }));

describe('a job in another workspace', () => {
  test('reads the very blob that it would at home, also through a parameter, and says so', async () => {
    const w = regions();
    const file = `${LAKE}/a.csv`;
    const { warnings } = await w.run({ job: reading('${{params.file}}'), matrix: { file: [file] }, targets: [THERE] });
    expect(w.eu.locate(uriIn(w.eu))).toBe(w.azure.locate(file));
    expect(w.eu.locate(file)).not.toBe(w.azure.locate(file));
    expect(w.eu.jobs()[0].body.environmentVariables.PARAM_FILE).toBe(uriIn(w.eu));
    expect(warnings).toEqual([expect.stringMatching(/^Jobs in research\/lab-eu read data at wasbs:.*Data Reader/)]);
  });

  test('reads and writes by name a datastore that is the same storage in both', async () => {
    const w = regions({ eu: { sharedDatastores: ['lake'] } });
    const job = { ...reading(`${LAKE}/a.csv`), outputs: { out: { type: 'uri_folder', path: `${LAKE}/out/` } } };
    expect((await w.run({ job, targets: [THERE] })).warnings).toBeUndefined();
    expect([uriIn(w.eu), w.eu.jobs()[0].body.outputs.out.uri]).toEqual([`${LAKE}/a.csv`, `${LAKE}/out/`]);
  });

  test("reads the home workspace's asset, and not its namesake", async () => {
    const w = regions();
    await register(w, '', '/data/sales/versions/3', { dataType: 'uri_file', dataUri: `${LAKE}/sales.csv` });
    await register(w, THERE.workspace, '/data/sales/versions/7', {
      dataType: 'uri_file',
      dataUri: `${LAKE}/other.csv`,
    });
    await w.run({ job: reading('azureml:sales@latest'), targets: [THERE] });
    expect(w.eu.locate(uriIn(w.eu))).toBe(w.azure.locate(`${LAKE}/sales.csv`));
  });

  test.each([
    ['writes to', { ...JOB, outputs: { out: { type: 'uri_folder', path: `${LAKE}/out/` } } }],
    ['registers the asset', { ...JOB, outputs: { out: { type: 'custom_model', name: 'winner' } } }],
    ['reads an MLTable', reading(`${LAKE}/table/`, 'mltable')],
    ['reads azureml://jobs/', reading('azureml://jobs/earlier/outputs/model/paths/', 'custom_model')],
  ])('that %s stays at home, or is refused if it cannot', async (tie, job) => {
    const w = regions();
    const kept = await w.run(spread(3, { job }));
    expect([kept.state, kept.warnings]).toEqual(['succeeded', [expect.stringContaining(`A job ${tie}`)]]);
    const refused = await w.run({ job, targets: [THERE] });
    expect(refused).toMatchObject({ state: 'failed', reason: expect.stringContaining('It has no target there') });
    expect(w.eu.jobs()).toEqual([]);
  });

  test('is refused before the first job if its latest environment is another', async () => {
    const job = { ...JOB, environment: 'azureml:env@latest' };
    const w = regions({ environments: ['env:1', 'env:2'], eu: { environments: ['env:1'] } });
    expect(await w.run(spread(3, { job }))).toMatchObject({
      attempts: 0,
      reason: expect.stringMatching(/latest version of env is 1, .* it is 2/),
    });
    const abroad = regions({ environments: [], eu: { environments: ['env:4'] } });
    await abroad.run({ job, targets: [THERE] });
    expect(abroad.eu.jobs()[0].body.environmentId).toMatch(/lab-eu\/environments\/env\/versions\/4$/);
  });

  test('gets its chunk there', async () => {
    const w = regions();
    await w.run({ job: JOB, rows: [{ a: 1 }, { a: 2 }], chunk: 2, targets: [THERE] });
    expect(w.eu.blob(w.eu.locate(uriIn(w.eu, 'chunk')).replace(/^.*?\//, ''))).toBe('{"a":"1"}\n{"a":"2"}\n');
  });
});

test('of a table, only the items that are tied stay at home, and one that keeps losing its node is given up', async () => {
  const script = byAttempt(({ item }) => (item === 3 ? scripts.nodeLost() : undefined));
  const w = regions({ script });
  const file = [`${LAKE}/a`, `${LAKE}/b`, 'azureml://jobs/j/outputs/o/paths/c', 'azureml://jobs/j/outputs/o/paths/d'];
  const document = { job: reading('${{params.file}}'), matrix: { file }, retry: { interruptions: 1 } };
  const { counts } = await w.run({ ...document, targets: [{ ...THERE, slots: 4 }, HERE] });
  expect([itemsIn(w.eu).sort(), itemsIn(w.azure).sort(), counts.failed]).toEqual([[0, 1], [2, 3, 3], 1]);
});

test('an item stays with its checkpoint', async () => {
  const w = regions({ script: byAttempt(({ attempt }) => (attempt < 3 ? scripts.preempted() : undefined)) });
  const job = { ...JOB, outputs: { state: { type: 'uri_folder' } } };
  await w.run({ job, checkpoint: ['state'], targets: [THERE, HERE], poll: '10s' });
  expect([itemsIn(w.eu), itemsIn(w.azure)]).toEqual([[0, 0, 0], []]);
});

describe('local files', () => {
  const project = () =>
    scratch({
      'src/train.py': 'print(1)\n',
      'src/lib/model.py': '\n',
      'data/a.csv': 'a\n',
      'batch.yml': JSON.stringify({ job: { ...reading('data', 'uri_folder'), code: 'src' }, targets: [THERE] }),
    });
  async function runUploaded(w, upload) {
    const batch = await upload(await w.services.connect(), await readBatch(`${project()}/batch.yml`));
    expect((await w.run(JSON.stringify(batch))).state).toBe('succeeded');
    expect(w.eu.jobs()[0].body.codeId).toContain('/workspaces/lab-eu/codes/');
    return w.eu.locate(uriIn(w.eu));
  }

  test('are uploaded to each workspace', async () => {
    const w = regions();
    const place = await runUploaded(w, (home, batch) => checkAndUpload(home, batch, {}));
    expect([place.split('/')[0], w.eu.blob(`${place.replace(/^.*?\//, '').replace(/\/$/, '')}/a.csv`)]).toEqual([
      w.eu.account,
      'a\n',
    ]);
  });

  test('that reached only home: the code is copied, and the data is read where it is', async () => {
    const w = regions();
    const place = await runUploaded(w, (home, batch) => uploadLocalFiles(batch, home.connection));
    expect(place.split('/')[0]).toBe(w.azure.account);
    expect(w.eu.requests()['blob.write']).toBe(2);
  });
});

describe('what a job wrote in another workspace', () => {
  const writing = { ...JOB, outputs: { model: { type: 'uri_folder' } } };
  const written = (w) => w.eu.locate(w.eu.jobs()[0].body.outputs.model.uri);

  test.each([
    ['at home', HERE, (w) => w.azure],
    ['in the same workspace', THERE, (w) => w.eu],
  ])('is what a later stage reads %s', async (_, target, viewOf) => {
    const w = regions();
    const score = { job: reading('${{stages.train.outputs.model}}', 'uri_folder'), targets: [target] };
    expect((await w.run({ stages: { train: { job: writing, targets: [THERE] }, score } })).state).toBe('succeeded');
    expect(viewOf(w).locate(uriIn(viewOf(w)))).toBe(written(w));
  });

  test('is in the manifest by its storage address, and a stage that reads one must have a target at home', async () => {
    const w = regions();
    await w.run({ job: writing, targets: [THERE], then: JOB });
    const { outputs } = JSON.parse(w.azure.blob(w.azure.locate(uriIn(w.azure, 'manifest')).replace(/^.*?\//, '')));
    expect(w.azure.locate(outputs.model)).toBe(written(w));

    const stages = { train: { job: writing }, merge: { job: reading('${{stages.train.manifest}}') } };
    expect(await w.run({ stages, targets: [THERE] })).toMatchObject({
      attempts: 0,
      reason: expect.stringContaining("stage merge reads a list of an earlier stage's items"),
    });
  });

  test('in a pack is under the default datastore there', async () => {
    const w = regions({ eu: { datastores: ['theirs'], defaultDatastore: 'theirs' } });
    const { state, items } = await w.run(spread(8, { job: writing, pack: 2, poll: '30s' }));
    const stores = items.map(({ outputs, attempts }) => `${attempts[0].workspace} ${outputs.model.split('/')[3]}`);
    expect([state, ...new Set(stores)]).toEqual(['succeeded', 'local workspaceblobstore', 'lab-eu theirs']);
  });
});

test('a job is reused from the workspace that it ran in, unless that does not answer', async () => {
  const w = regions({ script: () => ({ log: 'done\n' }) });
  await w.run(spread(4, { reuse: true }));
  const again = await w.run(spread(4, { reuse: true, targets: [HERE] }));
  expect([again.reused, again.attempts, again.items[3].attempts[0].workspace]).toEqual([4, 0, 'lab-eu']);
  expect(String((await w.clock.run(w.herd.log(again.id, 3))).bytes)).toBe('done\n');

  w.eu.setFaults({ outage: 'unreachable', outageUntilMs: 60 * MINUTE });
  expect(await w.run(spread(4, { reuse: true }))).toMatchObject({ reused: 2, notReused: [{ reason: 'unreachable' }] });
});

test('a service uses only the workspaces that its operator lists', async () => {
  const w = regions();
  const start = (workspaces) =>
    w.clock.run(startBatch({ ...w.services, workspaces }, { batch: parseBatch(spread(1)) }));
  await expect(start(['lab-eu'])).rejects.toMatchObject({ kind: 'invalid', code: 'workspace_not_listed' });
  const { head } = await start(['Research/LAB-EU']);
  w.services.workspaces = [];
  await w.clock.run(w.herd.resume(head.id));
  expect((await w.finish(head.id)).reason).toMatch(/may not use the workspace research\/lab-eu/);
});
