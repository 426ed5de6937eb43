import { expect, it } from 'vitest';
import { warningsOf } from '../../src/spec/batch/warnings.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';

const JOB = { command: 'run ${{inputs.n}}', environment: 'azureml:env:1' };
const batch = (pack, job = {}, more = {}) =>
  parseBatch({ job: { ...JOB, ...job }, matrix: { n: [1, 2, 3, 4] }, pack, ...more });

it.each([
  ['auto', { items: 'auto' }],
  [64, { items: 64 }],
  ['64', { items: 64 }],
  [{ gpus: 1 }, { items: 'auto', gpus: 1 }],
  [
    { items: 8, parallel: 2, mlflow: true },
    { items: 8, parallel: 2, mlflow: true },
  ],
])('reads pack: %j, and what it reads settles to itself', (written, settled) => {
  expect(batch(written).pack).toEqual(settled);
  expect(parseBatch(batch(written))).toEqual(batch(written));
});

const STOPPING = { metric: { name: 'loss', goal: 'minimize' }, early_stopping: { type: 'median_stopping' } };

it.each([
  [[0], /"pack" cannot be/],
  [['lots'], /"pack" cannot be/],
  [[true], /"pack" cannot be/],
  [[{ paralel: 2 }], /paralel/],
  [[{ parallel: 251 }], /at most 250/],
  [[2, { resources: { instance_count: 2 } }], /several nodes/],
  [[2, { distribution: { type: 'pytorch' } }], /distribution/],
  [[2, { outputs: { out: { type: 'uri_folder', mode: 'upload' } } }], /lost with the node/],
  [[2, { outputs: { out: { type: 'uri_folder', mode: 'direct' } } }], /not mounted/],
  [[2, { outputs: { out: { type: 'uri_folder', name: 'model' } } }], /registered/],
  [[2, {}, STOPPING], /stopped early/],
  [[2, {}, { job: { type: 'pipeline', jobs: { a: { ...JOB, command: 'run' } } } }], /pipeline cannot be packed/],
])('refuses %j', (given, reason) => {
  expect(() => batch(...given)).toThrow(reason);
});

it('says when the items differ too much to share jobs, and when a pack cannot be as large as asked', () => {
  const file = { type: 'uri_file', path: 'azureml://datastores/data/paths/${{params.n}}.csv' };
  expect(warningsOf(batch('auto', { inputs: { file } }))).toEqual([
    expect.stringMatching(/the input "file".*Mount their folder/),
  ]);
  expect(warningsOf(batch(1000))).toEqual([expect.stringContaining('at most 250')]);
  expect(
    warningsOf(batch('auto', { compute: 'azureml:${{params.on}}' }, { matrix: { n: [1, 2, 3], on: ['a', 'b'] } })),
  ).toEqual([]);
});
