import { expect, it } from 'vitest';
import { rerunBody } from '../../../src/azureml/jobs/adoption.ts';
import { jobBody } from '../../../src/azureml/jobs/job-body.ts';
import { OutputFinder } from '../../../src/azureml/results/output-places.ts';
import { putBlob, within } from '../../../src/azureml/storage/blob-upload.ts';
import { openDatastore } from '../../../src/azureml/storage/datastore.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { bodyOf } from '../../spec/support.ts';
import { writeBlob } from '../../support/blobs.ts';
import { items, JOB } from '../../support/world.ts';
import { MERGE, worldWithFiles } from './support.ts';

const LAKE = 'azureml://datastores/lake/paths';
const job = { ...JOB, outputs: { model: {} } };
const ranked = {
  metric: { name: 'loss', goal: 'minimize' },
  then: { ...MERGE, inputs: { best: { type: 'uri_folder', path: '${{best.outputs.model}}' } } },
};
const lakeWorld = () =>
  worldWithFiles({ datastores: ['lake', 'own'], defaultDatastore: 'lake', script: () => ({ metrics: { loss: 1 } }) });

async function expectUsualPlaces(w, summary, jobName) {
  const place = `${LAKE}/azureml/${jobName}/model/`;
  expect(summary.state, summary.reason).toBe('succeeded');
  expect(w.merges().at(-1).body.inputs.best.uri).toBe(place);
  expect((await w.manifest()).map(({ outputs }) => outputs)).toEqual([{ model: place }]);
}

it('gives an output that "then" may read a path in the default datastore', async () => {
  const w = lakeWorld();
  const summary = await w.run(items(1, { job, ...ranked }));
  await expectUsualPlaces(w, summary, `${summary.id}-0-1`);
  expect(summary.items[0].outputs.model).toBe(w.azure.jobs()[0].body.outputs.model.uri);
});

it('reuses a job that was sent with no path, and asks where its output went', async () => {
  const w = lakeWorld();
  const first = await w.run(items(1, { job }));
  expect(w.azure.jobs()[0].body.outputs.model.uri).toBeUndefined();
  await writeBlob(w, `azureml/${first.id}-0-1/model/weights`, 'x', 'lake');
  await expectUsualPlaces(w, await w.run(items(1, { job, reuse: true, ...ranked })), `${first.id}-0-1`);
});

it("asks where an adopted job's output went", async () => {
  const w = lakeWorld();
  const name = `${(await w.run(items(1, { job }))).id}-0-1`;
  await expectUsualPlaces(w, await w.run({ adopt: { jobs: [name] }, ...ranked }), name);
});

it('shows a path with its placeholders filled in', async () => {
  const path = 'azureml://datastores/${{ default_datastore }}/paths/${{ name }}/${{output_name}}/';
  const { id, items: results } = await lakeWorld().run(items(1, { job: { ...JOB, outputs: { out: { path } } } }));
  expect(results[0].outputs).toEqual({ out: `${LAKE}/${id}-0-1/out/` });
});

it("places a pipeline's outputs in its own datastore, and keeps them apart", async () => {
  const shared = { path: `${LAKE}/\${{name}}/` };
  const pipeline = {
    type: 'pipeline',
    settings: { default_datastore: 'azureml:own' },
    outputs: { table: { type: 'uri_file' }, a: shared, b: shared },
    jobs: { only: JOB },
  };
  const { id, items: results } = await lakeWorld().run({ job: pipeline, then: MERGE });
  expect(results[0].outputs).toEqual({
    table: `azureml://datastores/own/paths/azureml/${id}-0-1/table`,
    a: `${LAKE}/${id}-0-1/a/`,
    b: `${LAKE}/${id}-0-1/b/`,
  });
});

it('sends a revision that was settled without places as it was sent before', () => {
  const context = { workspacePath: 'WS', references: {}, name: 'b-0-1', batch: { id: 'b', name: 'b' }, checkpoint: [] };
  const [template] = parseBatch({ job, then: MERGE }).jobs;
  const { outputs } = jobBody(template, { ...context, item: 0, attempt: 1, params: {}, tags: {} });
  expect(outputs).toEqual({ model: { jobOutputType: 'uri_folder' } });
});

it("keeps an adopted job's replacement out of its folder", () => {
  const definition = { tags: { amlherd_batch: 'b' }, outputs: { out: { uri: `${LAKE}/azureml/b-0-1/out/` } } };
  const { outputs } = rerunBody({ name: 'b-0-1', definition }, { name: 'c-0-2', tags: {}, variables: {} });
  expect(outputs.out.uri).toBe(`${LAKE}/azureml/c-0-2/out/`);
});

it("reads a metric from an output's file, wherever the default datastore is", async () => {
  const w = lakeWorld();
  const metric = { name: 'score', goal: 'maximize', file: 'model/score.txt', regex: 'score=(\\d+)' };
  const id = await w.start(items(1, { job, metric }));
  const { connection } = await w.services.connect();
  const lake = await w.clock.run(openDatastore(connection, 'lake'));
  await w.clock.run(putBlob(connection, within(lake, `azureml/${id}-0-1/model/score.txt`), Buffer.from('score=7\n')));
  await w.finish(id);
  expect((await w.results(id))[0].metric).toBe(7);
});

it('leaves a model its name, and looks for it in the usual place to download it', async () => {
  const w = lakeWorld();
  const { id, items: results } = await w.run({ job: { ...JOB, outputs: { model: { type: 'mlflow_model' } } } });
  const finder = new OutputFinder((await w.services.connect()).connection);
  const { model } = results[0].outputs;
  expect(await w.clock.run(finder.find(model))).toBe(`azureml://jobs/${id}-0-1/outputs/model/paths/`);
  expect(await w.clock.run(finder.findOrGuess(model))).toBe(`${LAKE}/azureml/${id}-0-1/model`);
});

it.each([
  ['uri_folder', 'failed'],
  ['custom_model', 'succeeded'],
])("a job's whole output as an input of type %s has %s in the local workspace", async (type, state) => {
  const inputs = { from: { type, path: 'azureml://jobs/a/outputs/out/paths/' } };
  expect((await lakeWorld().run({ job: { ...JOB, inputs } })).state).toBe(state);
});

it.each([
  [
    { type: 'managed_identity', client_id: 'c' },
    { identity_type: 'Managed', client_id: 'c' },
  ],
  [{ type: 'aml_token' }, { identity_type: 'AMLToken' }],
])("sends a step's identity %j as azure-ai-ml 1.28 does", (identity, sent) => {
  expect(bodyOf({ job: { type: 'pipeline', jobs: { a: { ...JOB, identity } } } }).jobs.a.identity).toEqual(sent);
});
