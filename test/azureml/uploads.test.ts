import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { resolveReferences } from '../../src/azureml/assets/references.ts';
import { contentHash, takeSnapshot } from '../../src/azureml/assets/snapshot.ts';
import { hashLocalFiles, uploadLocalFiles } from '../../src/azureml/assets/upload.ts';
import { reportUploads } from '../../src/azureml/assets/upload-report.ts';
import { jobBody } from '../../src/azureml/jobs/job-body.ts';
import { renderJob } from '../../src/core/job/render.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { bodiesOf, JOB, problemOf, readFiles, recordedWorkspace } from '../spec/support.ts';
import { scratch } from '../support/scratch.ts';

const BLOBS = /^\/localstorage\//;
const CODE = { 'src/train.py': 'print(1)', 'src/lib/a #1%.py': 'two', 'src/empty': '' };
const batchWith = (job, files = CODE, more = {}) =>
  readFiles(JSON.stringify({ job: { ...JOB, ...job }, ...more }), files);
const picked = async (folder) => (await takeSnapshot(folder)).files.map(({ path }) => path);

describe('a snapshot', () => {
  it("has Azure's content hash", async () => {
    const snapshot = await takeSnapshot(scratch({ 'a.txt': 'a', 'B/c.py': 'print(1)\n' }));
    expect(await contentHash(snapshot)).toBe('413bba377a56242b7a6f2c8caad466ab0accdbccfd3381da5bec3d3349a129ac');
  });

  it("obeys the root's .amlignore, or else its .gitignore, and no other", async () => {
    const files = { 'a.log': '', 'b.LOG': '', 'keep.log': '', 'sub/.gitignore': 'c', 'sub/c': '', '.amlherd/x': '' };
    const folder = scratch({ ...files, '.gitignore': '\uFEFF*.log\r\n!keep.log\r\n.gitignore\r\n' });
    expect(await picked(folder)).toEqual(['b.LOG', 'keep.log', 'sub/c']);
    writeFileSync(join(folder, '.amlignore'), '.*ignore\nsub/');
    expect(await picked(folder)).toEqual(['a.log', 'b.LOG', 'keep.log']);
  });

  it('follows links, but never looks into an ignored folder or minds an ignored link', async () => {
    const folder = scratch({ 'code/.amlignore': 'venv/\ndata/', 'shared/lib.py': '' });
    const code = join(folder, 'code');
    mkdirSync(join(code, 'venv'));
    symlinkSync('/nowhere', join(code, 'venv/python'));
    symlinkSync('/nowhere', join(code, 'data'));
    symlinkSync('../shared', join(code, 'shared'));
    expect(await picked(code)).toEqual(['.amlignore', 'shared/lib.py']);

    for (const [target, words] of [
      ['/nowhere', 'leads nowhere'],
      ['.', 'contains it'],
    ]) {
      symlinkSync(target, join(code, 'link'));
      expect(await problemOf(() => picked(code))).toMatchObject({
        place: 'code/link',
        message: expect.stringContaining(words),
      });
      rmSync(join(code, 'link'));
    }
  });

  it('cannot be empty', async () => {
    expect((await problemOf(() => picked(scratch({ '.gitignore': '*' })))).message).toContain('.gitignore');
  });

  it('is reported with its size, largest files, ignore file and likely secrets', async () => {
    const key = `AccountKey=${'a'.repeat(86)}`;
    const files = {
      'src/.gitignore': 'x',
      'src/big': 'b'.repeat(500),
      'src/.env': '',
      'src/conf.py': key,
      'src/x': '',
    };
    const [report] = await reportUploads(await batchWith({ code: 'src' }, files));
    expect(report).toMatchObject({ files: 4, bytes: 598, ignoreFile: '.gitignore', secrets: ['.env', 'conf.py'] });
    expect(report.largest[0]).toEqual({ path: 'big', bytes: 500 });
  });
});

it("a batch's digest follows its settings and its files, not their place", async () => {
  const digestOf = async (...args) => hashLocalFiles(await batchWith({ code: 'src' }, ...args));
  expect(await digestOf()).toBe(await digestOf());
  const others = [
    await digestOf(),
    await digestOf({ ...CODE, 'src/train.py': 'print(2)' }),
    await digestOf(CODE, { matrix: { a: [1, 2], b: [1, 2] } }),
    await digestOf(CODE, { matrix: { b: [1, 2], a: [1, 2] } }),
  ];
  expect(new Set(others).size).toBe(4);
});

describe('code', () => {
  it('goes up once for 500 jobs, and not at all the next time', async () => {
    const { connection, workspace, puts } = await recordedWorkspace();
    const local = await batchWith({ code: 'src' }, CODE, { matrix: { n: { from: 1, to: 500 } } });
    const progress = [];
    const batch = await uploadLocalFiles(local, connection, (step) => progress.push(step));

    expect(await uploadLocalFiles(local, connection)).toEqual(batch);
    expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
    expect(puts(BLOBS)).toHaveLength(3);
    expect(progress.at(-1)).toMatchObject({ sentBytes: 11, totalBytes: 11 });
    const [id, ...others] = new Set(bodiesOf(batch).map(({ codeId }) => codeId));
    const { codeUri } = (await connection.call({ url: id.slice(connection.path.length) })).body.properties;
    expect([others, workspace.blob(`${codeUri.split('/localstorage/')[1]}/lib/a #1%.py`)]).toEqual([[], 'two']);
  });

  it('gets one id from two racing uploads', async () => {
    // Neither may register until both have found that the code is missing.
    const lookups = [];
    const answer = ({ url }) =>
      url.searchParams.has('hash') &&
      new Promise((resolve) => lookups.push(resolve) === 2 && lookups.map((go) => go({ body: { value: [] } })));
    const { connect, puts } = await recordedWorkspace({ answer });
    const local = await batchWith({ code: 'src' });
    const [first, second] = await Promise.all([uploadLocalFiles(local, connect()), uploadLocalFiles(local, connect())]);
    expect([puts(/\/codes\//).length, second]).toEqual([2, first]);
  });

  it('goes to the datastore, signed with its key, where Azure offers no container', async () => {
    const key = Buffer.from('account key').toString('base64');
    const answer = ({ url, method }) =>
      (url.pathname.endsWith('startPendingUpload') && { status: 400, body: { error: { code: 'UserError' } } }) ||
      (url.pathname.endsWith('listSecrets') && { body: { secretsType: 'AccountKey', key } }) ||
      (method === 'PUT' && BLOBS.test(url.pathname) && { status: 201 });
    const { connection, puts } = await recordedWorkspace({ answer });
    const batch = await uploadLocalFiles(await batchWith({ code: 'src/train.py' }), connection);

    const [{ url, headers }] = puts(BLOBS);
    expect(url.pathname).toMatch(/\/LocalUpload\/\w+\/code\/train.py$/);
    expect([url.searchParams.get('sr'), url.searchParams.has('sig'), headers.authorization]).toEqual([
      'c',
      true,
      undefined,
    ]);
    expect(JSON.stringify(batch) + puts(/\/codes\//)[0].body).not.toContain('sig=');
  });

  it('goes up in blocks when it is large, through failed replies', async () => {
    const big = ['a', 'b', 'c'].map((letter) => letter.repeat(3_000_000)).join('');
    let failures = 2;
    const answer = ({ url }) => url.searchParams.has('comp') && failures-- > 0 && { status: 503 };
    const { connection, workspace, puts } = await recordedWorkspace({ answer });
    await uploadLocalFiles(await batchWith({ code: 'src' }, { 'src/big': big }), connection);
    expect(Math.max(...puts(BLOBS).map(({ body }) => body.length))).toBeLessThan(5_000_000);
    expect(workspace.blob(puts(BLOBS)[0].url.pathname.replace(BLOBS, '')) === big).toBe(true);
  });

  it('is not registered if it changes after it was hashed', async () => {
    const local = await batchWith({ code: 'src' });
    const answer = () => writeFileSync(join(local.jobs[0].code, 'train.py'), 'edited meanwhile');
    const { connection, puts } = await recordedWorkspace({ answer });
    expect((await problemOf(() => uploadLocalFiles(local, connection))).code).toBe('file_changed');
    expect(puts(/\/codes\//)).toEqual([]);
  });
});

it('local data goes up once, and a parameter picks within it', async () => {
  const { connection, workspace, puts } = await recordedWorkspace();
  const inputs = { fold: { type: 'uri_file', path: './folds/${{params.k}}.csv' }, all: { path: 'folds' } };
  const local = await batchWith({ inputs }, { 'folds/1.csv': 'one', 'folds/2.csv': 'two' }, { matrix: { k: [1, 2] } });
  const [, second] = bodiesOf(await uploadLocalFiles(local, connection));

  expect(second.inputs.fold.uri).toBe(`${second.inputs.all.uri}2.csv`);
  expect(puts(BLOBS)).toHaveLength(2);
  const blob = puts(BLOBS)[0].url.pathname.replace(BLOBS, '');
  expect([blob.endsWith(second.inputs.fold.uri.split('/paths')[1]), workspace.blob(blob)]).toEqual([true, 'two']);
});

describe('references', () => {
  it('are resolved for every value that a parameter or a rule can give them', async () => {
    const { connection, puts } = await recordedWorkspace({ environments: ['a:9', 'a:2', 'b:1', 'c:5'] });
    const batch = parseBatch({
      jobs: [
        { ...JOB, environment: 'azureml:${{params.env}}@latest' },
        { ...JOB, environment: { image: 'python:${{params.env}}' } },
      ],
      matrix: { env: ['a', 'b'], seed: { from: 1, to: 100_000 } },
      retry: { rules: { set: { params: { env: 'c' } } } },
    });
    const references = JSON.parse(JSON.stringify(await resolveReferences(batch, connection)));
    const context = {
      workspacePath: connection.path,
      references,
      batch: { id: 'b', name: 'b' },
      params: {},
      checkpoint: [],
    };
    const idOf = (job, env) => jobBody(renderJob(job, { env }), context).environmentId.split('/environments/')[1];

    const [named, inline] = batch.jobs.map((job) => ['a', 'b', 'c'].map((env) => idOf(job, env)));
    expect(named).toEqual(['a/versions/2', 'b/versions/1', 'c/versions/5']);
    expect(inline.sort()).toEqual(
      puts(/environments/)
        .map(({ url }) => url.pathname.split('/environments/')[1])
        .sort(),
    );
  });

  it('to what does not exist are refused by name', async () => {
    const { connection } = await recordedWorkspace({ environments: [] });
    const batch = parseBatch({ ...JOB, environment: 'azureml:gone@latest' });
    const problem = await problemOf(() => resolveReferences(batch, connection));
    expect(problem).toMatchObject({ kind: 'invalid', place: 'azureml:gone@latest' });
  });
});

it("a component's additional_includes go up inside its code, and count as its content", async () => {
  const pipeline = (component) => JSON.stringify({ type: 'pipeline', jobs: { a: { component } } });
  const read = (shared, more = {}) =>
    readFiles(pipeline('parts/a.yml'), {
      'parts/a.yml': JSON.stringify({ ...JOB, code: 'src', additional_includes: ['../lib', '../one.txt'], ...more }),
      'parts/src/a.py': '',
      'lib/b.py': shared,
      'one.txt': '',
    });
  const { connection, puts } = await recordedWorkspace();
  const { jobs } = await uploadLocalFiles(await read('b'), connection);
  const sent = puts(/localstorage/).map(({ url }) => /(lib\/)?[\w.]+$/.exec(url.pathname)?.[0]);
  expect(sent.sort()).toEqual(['a.py', 'lib/b.py', 'one.txt']);
  expect(jobs[0].jobs.a.component).not.toHaveProperty('additional_includes');
  expect(await hashLocalFiles(await read('b'))).not.toBe(await hashLocalFiles(await read('c')));

  const twice = await read('b', { additional_includes: ['src/a.py'] });
  expect((await problemOf(() => hashLocalFiles(twice))).message).toContain('already has a file named a.py');
  const message = pipeline({ ...JOB, code: 'azureml:c:1', additional_includes: ['/etc'] });
  expect((await problemOf(() => parseBatch(message))).message).toContain('a local folder');
});
