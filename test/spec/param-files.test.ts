import { expect, it } from 'vitest';
import { hashLocalFiles, uploadLocalFiles } from '../../src/azureml/assets/upload.ts';
import { fillParams } from '../../src/core/job/fill.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { paramsOf } from '../core/space/support.ts';
import { project } from '../support/command-line.ts';
import { bodiesOf, JOB, problemOf, readFiles, recordedWorkspace } from './support.ts';

const FILES = { 'in/x.txt': 'one', 'in/y.txt': 'two', 'in/list.csv': 'doc\nx.txt\ny.txt' };
const jobWith = (input = {}) => ({ ...JOB, inputs: { doc: { type: 'uri_file', ...input } } });
const read = (more, files = FILES) => readFiles(JSON.stringify({ job: jobWith(), ...more }), files);
const MATRIX = { doc: ['./in/x.txt', 'in/y.txt'] };

it.each([
  ['a matrix', { matrix: MATRIX }],
  ['a placed parameter', { job: jobWith({ path: '${{params.f}}' }), matrix: { f: MATRIX.doc } }],
  ['a rows file, from its own folder', { rows: 'in/list.csv' }],
  ["a folder's listing", { matrix: { doc: { files: './in', pattern: '*.txt' } } }],
])('uploads the files that are named by %s, and keeps the values as typed', async (_, more) => {
  const { connection, requests } = await recordedWorkspace();
  const batch = await read(more);
  const sent = parseBatch(JSON.stringify(await uploadLocalFiles(batch, connection)));
  expect(bodiesOf(sent).map(({ inputs }) => inputs.doc.uri)).toEqual([
    expect.stringMatching(/^azureml:.*LocalUpload\/\w+\/x.txt$/),
    expect.stringMatching(/^azureml:.*LocalUpload\/\w+\/y.txt$/),
  ]);
  expect(paramsOf(sent)).toEqual(paramsOf(batch));
  expect(requests.filter(({ url }) => url.pathname.endsWith('/datastores/workspaceblobstore'))).toHaveLength(1);
});

it('leaves addresses and other parameters as they are', async () => {
  const address = 'azureml://datastores/d/paths/z.txt';
  const [, body] = bodiesOf(await read({ matrix: { doc: ['./in/x.txt', address], note: ['./in/y.txt'] } }));
  expect(body.inputs).toMatchObject({ doc: { uri: address }, note: { value: './in/y.txt' } });
});

it('tells a batch whose file has changed from one that has only moved', async () => {
  const hashOf = async (files) => hashLocalFiles(await read({ matrix: MATRIX }, files));
  expect(await hashOf(FILES)).toBe(await hashOf(FILES));
  expect(await hashOf({ ...FILES, 'in/y.txt': 'new' })).not.toBe(await hashOf(FILES));
});

it("gives a then job the best item's file", async () => {
  const metric = { name: 'loss', goal: 'minimize' };
  const { then } = await read({ matrix: MATRIX, metric, then: jobWith({ path: '${{best.params.doc}}' }) });
  expect(fillParams(then, { 'best.params.doc': 'in/y.txt' }).inputs.doc.path).toMatch(/.[/\\]in[/\\]y.txt$/);
});

it('refuses a file that is missing', async () => {
  expect((await problemOf(() => read({ matrix: { doc: ['in/x.txt', 'in/z.txt'] } }))).code).toBe('unreadable_file');
});

it('refuses any local path that is sent to the service', async () => {
  const doc = Array.from({ length: 2000 }, (_, n) => (n === 1 ? './secret' : `azureml:doc:${n}`));
  const listed = jobWith({ path: '${{params.doc}}', uploads: { a: { path: './secret' } } });
  for (const batch of [
    { job: jobWith(), matrix: { doc } },
    { job: listed, matrix: { doc: ['a'] } },
  ]) {
    expect((await problemOf(() => parseBatch(batch))).code).toBe('local_reference');
  }
});

it('gives each job its own file in a run, which shows its warnings', async () => {
  const job = { ...jobWith(), compute: 'local', command: 'cat ${{inputs.doc}} > "$HERE/got-$PARAM_DOC"; : $PARAM_NO' };
  const here = project({ ...FILES, 'in/x.txt': 'one\n', 'in/y.txt': 'two\n' });
  here.write('batch.json', JSON.stringify({ job, rows: 'in/list.csv', poll: '1s' }));
  const { status, stderr } = await here.amlherd('run', 'batch.json', '--local');
  expect([status, here.lines('got-x.txt'), here.lines('got-y.txt')], stderr).toEqual([0, ['one'], ['two']]);
  expect(stderr).toContain('warning: The command reads PARAM_NO');
});
