import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { identityOf, idNamed, WORKSPACE } from '../../src/emulator/model/identity.ts';
import { folderOfAccount } from '../../src/emulator/runner/other-folders.ts';
import { eventually, project } from '../support/command-line.ts';

const BATCH = `
job:
  code: ./src
  command: sh count.sh \${{inputs.words}} \${{inputs.table}} \${{inputs.label}} \${{outputs.out}}
  environment: azureml:env@latest
  compute: azureml:cpu
  inputs:
    words: { type: uri_folder, path: ./words }
    table: { type: uri_file, path: 'azureml://datastores/lake/paths/tables/\${{params.n}}.txt' }
  outputs: { out: { type: uri_folder } }
matrix: { n: [1, 2], label: ['a b; c'] }
retry: 1
poll: 1s
`;
const SCRIPT = 'echo "sent $AMLHERD_ITEM $(cat $1/w $2) [$3]" | tee $4/said; test "$(cat $2)" != bad';
const FILES = {
  'batch.yml': BATCH,
  'src/count.sh': SCRIPT,
  'words/w': 'word ',
  'lake/tables/1.txt': 'good',
  'lake/tables/2.txt': 'bad',
};

it('runs a failed item of a workspace here, with its code as it ran or the working copy, and stores nothing', async () => {
  const { amlherd, json, serve, write, lines, path, variables } = project(FILES);
  await serve();
  const { id } = JSON.parse((await amlherd('run', 'batch.yml', '--json')).stdout);
  write('src/count.sh', 'echo mended "$3"');
  variables.TMPDIR = path('words');

  const lake = ['--datastore', 'lake=lake'];
  const [unmapped, asItRan, mended, jobFile] = await Promise.all([
    amlherd('repro', '@latest', 1),
    amlherd('repro', '@latest', 1, ...lake, '--to', 'kept'),
    json('repro', '@latest', 1, ...lake, '--code', 'src'),
    amlherd('results', '--job', 1),
  ]);
  expect(unmapped).toMatchObject({ status: 2, stderr: expect.stringContaining('--datastore lake=FOLDER') });
  expect(asItRan).toMatchObject({ status: 1, stdout: 'sent 1 word bad [a b; c]\n' });
  expect(asItRan.stderr).toMatch(/^item 1 of .*\n {2}sh count\.sh.*failed on this machine: program/s);
  expect(lines('kept/out/said')).toEqual(['sent 1 word bad [a b; c]']);
  expect(mended).toEqual({ id, item: 1, state: 'succeeded' });
  expect((await json('list')).map((batch) => batch.id)).toEqual([id]);
  expect(readdirSync(path('words'))).toEqual(['w']);

  write('one.yml', jobFile.stdout);
  const asFile = await amlherd('run', 'one.yml', '--local');
  expect(asFile).toMatchObject({ status: 2, stderr: expect.stringContaining('amlherd repro') });
  await json('run', 'one.yml', '--local', '--set', 'code=src', '--set', 'inputs.words.path=words', ...lake);
  expect((await amlherd('retry', '@latest')).stderr).toContain(`amlherd retry ${id}`);

  write('adopt.yml', `adopt: { tag: amlherd_batch=${id} }\nretry: 1`);
  await eventually(async () => (await amlherd('run', 'adopt.yml')).status).toBe(1);
  const [asked, adopted] = await Promise.all([
    amlherd('repro', '@latest', 0, ...lake),
    amlherd('repro', '@latest', 0, ...lake, '--yes'),
  ]);
  expect(asked).toMatchObject({ status: 2, stdout: '' });
  expect(adopted.stdout).toMatch(/^sent \d word (good|bad) \[a b; c\]\n$/);
});

it("gives a local batch a folder for a datastore, through a retry, and keeps amlherd's own files out of it", async () => {
  const batch = `
job:
  command: cp \${{inputs.table}} \${{outputs.copy}}/x && test $(cat \${{inputs.table}}) != bad
  environment: azureml:env:1
  inputs: { table: { type: uri_file, path: 'azureml://datastores/workspaceblobstore/paths/tables/\${{params.file}}' } }
  outputs: { copy: { type: uri_folder, path: 'azureml://datastores/copies/paths/\${{name}}' } }
matrix: { file: { files: 'azureml://datastores/workspaceblobstore/paths/tables' } }
then: { command: 'wc -l < \${{inputs.manifest}}', environment: 'azureml:env:1' }
retry: 1
poll: 1s
`;
  const { amlherd, json, write, lines, path } = project({ ...FILES, 'batch.yml': batch, 'copies/.keep': '' });
  const mounts = ['--datastore', 'workspaceblobstore=lake', '--datastore', 'copies=copies'];
  expect((await amlherd('run', 'batch.yml', ...mounts)).stderr).toContain('Add --local');
  expect((await amlherd('run', 'batch.yml', '--local', '--datastore', 'a=nowhere')).stderr).toContain('no folder');
  expect((await amlherd('run', 'batch.yml', '--local', ...mounts)).status).toBe(1);

  write('lake/tables/2.txt', 'mended\n');
  const { id, attempts } = await json('retry', '@latest');
  const copy = `copies/${id}-1-2`;
  expect(attempts).toBe(4);
  expect(lines(`${copy}/x`)).toEqual(['mended']);
  expect((await json('results'))[1].outputs).toEqual({ copy: path(copy) });
  expect(readdirSync(path('lake'))).toEqual(['tables']);
  expect(await amlherd('repro', '@latest', 'then')).toMatchObject({ status: 0, stdout: '2\n' });

  await json('delete', '@latest', '--jobs', '--yes');
  expect(lines(`${copy}/x`)).toEqual(['mended']);
});

it("runs a service's pipeline only with --yes, and shows its commands first", async () => {
  const step = (word) => ({ command: `echo ${word} $PARAM_N; touch "$HERE/$MARK"`, environment: 'azureml:env:1' });
  const job = { type: 'pipeline', jobs: { a: step('first'), b: { ...step('second'), code: './src' } } };
  const { start, amlherd, json, variables, path } = project({
    ...FILES,
    'batch.yml': JSON.stringify({ job, matrix: { n: [7] }, poll: '1s' }),
  });
  Object.assign(variables, { AMLHERD_KEY: 'a-key-of-this-test-alone', MARK: 'served' });
  const server = start('serve', '--local', '--port', 0, '--json');
  await eventually(() => server.output.stdout).toContain('}');
  Object.assign(variables, JSON.parse(server.output.stdout), { MARK: 'here' });
  await json('run', 'batch.yml');

  const asked = await amlherd('repro', '@latest', 0);
  expect(asked).toMatchObject({ status: 2, stderr: expect.stringMatching(/echo first.*echo second.*Add --yes/s) });
  expect(readdirSync(path('.'))).not.toContain('here');
  const { status, stdout, stderr } = await amlherd('repro', '@latest', 0, '--yes');
  expect(stderr).toContain('── b: std_log.txt ──');
  expect([status, stdout.split('\n').sort()]).toEqual([0, ['', 'first 7', 'second 7']]);
  expect(readdirSync(path('.'))).toContain('here');
});

it("runs a stage's item on what an earlier stage wrote, and compares and downloads by stage", async () => {
  const environment = 'azureml:env:1';
  const make = {
    job: { command: 'echo v=$PARAM_X$PARAM_K | tee ${{outputs.model}}/m', environment, outputs: { model: {} } },
    matrix: { x: [1, 2], k: [0] },
    metric: { name: 'v', goal: 'maximize', regex: 'v=(\\d+)' },
  };
  const inputs = { model: { path: '${{params.from.outputs.model}}' } };
  const use = {
    job: { command: 'echo $AMLHERD_STAGE/$AMLHERD_ITEM $(cat ${{inputs.model}}/m)', environment, inputs },
    rows: { stage: 'make' },
  };
  const extra = { job: { command: 'true', environment } };
  const { amlherd, json, write, lines } = project({ 'b.yml': JSON.stringify({ stages: { make, use }, poll: '1s' }) });
  const first = await json('run', 'b.yml', '--local');
  write('b.yml', JSON.stringify({ stages: { make, use, extra }, poll: '1s' }));
  await json('run', 'b.yml', '--local', '--set', 'k=5');

  const [again, compared] = await Promise.all([
    amlherd('repro', '@latest', 'use/1'),
    amlherd('results', '--compare', first.id, '--raw', '--columns', 'stage,change'),
    json('download', '@latest', '--all', '--to', 'got'),
  ]);
  expect(again).toMatchObject({ status: 0, stdout: 'use/1 v=15\n' });
  expect(compared.stdout).toBe('stage,change\nmake,better\nmake,better\nuse,same\nuse,same\nextra,new\n');
  expect(lines('got/make/1/model/m')).toEqual(['v=25']);
});

it('fetches what an earlier stage wrote in another workspace', async () => {
  const { amlherd } = project({
    'batch.yml': `
stages:
  make:
    targets: [{ workspace: lab-eu, compute: cpu, slots: 1 }]
    job:
      command: echo abroad > \${{outputs.out}}/made
      environment: azureml:env:1
      outputs: { out: { type: uri_folder } }
  use:
    job:
      command: cat \${{inputs.made}}/made
      environment: azureml:env:1
      inputs: { made: { type: uri_folder, path: '\${{stages.make.outputs.out}}' } }
`,
  });
  expect((await amlherd('run', 'batch.yml', '--local')).status).toBe(0);
  expect(await amlherd('repro', '@latest', 'use')).toMatchObject({ status: 0, stdout: 'abroad\n' });
});

it('gives each long address the files of the workspace that its job read', async () => {
  const [environment, path] = ['azureml:env:1', 'datastores/workspaceblobstore/paths/fixed/'];
  const longIn = (name) =>
    `azureml://subscriptions/${WORKSPACE.subscriptionId}/resourcegroups/local/workspaces/${name}/${path}`;
  const readerOf = (a, b) => {
    const inputs = { a: { type: 'uri_folder', path: a }, b: { type: 'uri_folder', path: b } };
    return { job: { command: 'cat ${{inputs.a}}/x ${{inputs.b}}/x', environment, inputs } };
  };
  const outputs = { out: { type: 'uri_folder', path: `azureml://${path}` } };
  const stages = {
    make: { job: { command: 'echo home > ${{outputs.out}}/x', environment, outputs } },
    visit: { job: { command: 'true', environment }, targets: [{ workspace: 'lab-eu', compute: 'cpu', slots: 1 }] },
    near: readerOf(longIn('local'), longIn('pasted-from-studio')),
    far: readerOf(`azureml://${path}`, longIn('lab-eu')),
  };
  const { amlherd, json } = project({ 'batch.yml': JSON.stringify({ stages, retry: 1, poll: '1s' }) });
  expect((await amlherd('run', 'batch.yml', '--local')).status).toBe(1);
  const [near, far] = await Promise.all(['near', 'far'].map((stage) => amlherd('repro', '@latest', stage)));
  expect(near).toMatchObject({ status: 0, stdout: 'home\nhome\n' });
  expect(far).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('lab-eu has nothing at') });

  const [made] = await json('results', '--stage', 'make');
  const [, folder, blob] = /^(.*)\/(blobs\/.*)$/.exec(made.outputs.out);
  const abroad = join(folderOfAccount(folder, identityOf(idNamed('lab-eu')).account), blob);
  mkdirSync(abroad, { recursive: true });
  writeFileSync(join(abroad, 'x'), 'abroad\n');
  expect(await amlherd('repro', '@latest', 'far')).toMatchObject({ status: 0, stdout: 'home\nabroad\n' });
});
