import { readFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DEFAULTS } from '../../src/core/batch/batch.ts';
import { parseBatch, readBatch } from '../../src/spec/read-batch.ts';
import { scratch } from '../support/scratch.ts';
import { bodiesOf, bodyOf, JOB, problemOf, readFiles } from './support.ts';

const HEAD = 'job:\n  command: python train.py\n  environment: azureml:sklearn:3\n';

describe('a batch file', () => {
  it('needs only a job, and is named after the file', async () => {
    const folder = scratch({ 'Mön run.v2.yml': HEAD });
    const batch = await readBatch(join(folder, 'Mön run.v2.yml'));
    expect(batch).toEqual({ ...DEFAULTS, name: 'Mon-run-v2', jobs: [{ type: 'command', ...JOB }] });
  });

  it('may be a job file, with or without a matrix added', () => {
    expect(parseBatch(JOB).jobs).toEqual([{ type: 'command', ...JOB }]);
    expect(parseBatch({ ...JOB, name: 'n', matrix: { x: [1] } })).toMatchObject({ name: 'n', matrix: { x: ['1'] } });
  });

  it('reads each path from the file that names it', async () => {
    const batch = await readFiles('jobs: [jobs/a.yml]', {
      'jobs/a.yml': 'command: a\ncode: ..\\src\nenvironment: file:env/e.yml',
      'jobs/env/e.yml': 'image: python\nconda_file: c.yml',
      'jobs/env/c.yml': 'name: 3.10\ndependencies: [pip]',
      'src/a.py': '',
    });
    const [{ code, environment }] = batch.jobs;
    expect([isAbsolute(code), readFileSync(join(code, 'a.py'), 'utf8')]).toEqual([true, '']);
    expect(environment).toEqual({ image: 'python', conda_file: { name: '3.10', dependencies: ['pip'] } });
  });

  const text = `${HEAD}  description: |\n    café – one\n    two\nmatrix:\n  x: [1.10]\n`;
  it.each([
    ['a byte order mark', Buffer.from(`\uFEFF${text}`)],
    ['CRLF', Buffer.from(text.replaceAll('\n', '\r\n'))],
    ['UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['big-endian UTF-16 and no mark', Buffer.from(text, 'utf16le').swap16()],
    ['windows-1252', Buffer.from(text.replace('–', '\x96'), 'latin1')],
    ['document markers', Buffer.from(`---\n${text}---\n`)],
  ])('means the same with %s', async (_, bytes) => {
    expect(await readFiles(bytes)).toEqual(await readFiles(text));
  });

  it('may leave the later lines of a quoted text or a list unindented, as PyYAML lets it', () => {
    const batch = parseBatch(
      `${HEAD}  description: "one \\\n  two\n\nthree"\nmatrix:\n  x: [1,\n  'a\nb',\n2\n]\npoll: 5s`,
    );
    expect(batch).toMatchObject({
      jobs: [{ description: 'one two\nthree' }],
      matrix: { x: ['1', 'a b', '2'] },
      poll: '5s',
    });
  });

  it('shares parts through anchors and merge keys', () => {
    const { jobs } = parseBatch(`x-base: &base ${JSON.stringify(JOB)}\njobs:\n- *base\n- {command: other, <<: *base}`);
    expect(jobs.map(({ command, environment }) => [command, environment])).toEqual([
      ['python train.py', JOB.environment],
      ['other', JOB.environment],
    ]);
  });

  it('takes rules in their short forms, and settles to a batch that settles to itself', () => {
    const batch = parseBatch(`${HEAD}  limits: {timeout: 2h}\n  outputs: {state: }
matrix: {size: [64], lr: {from: 1e-7, to: 1, count: 3, scale: log}}
tolerate: 2.5%
checkpoint: state
budget: {node_hours: 10}
stuck: {queued: 1h}
retry:
  rules:
    - {when: {cause: out_of_memory}, scale: {params: {size: 0.5}, timeout: 2}}
    - {when: {exit_code: 2}, action: give_up}`);
    expect(batch).toMatchObject({
      tolerate: '2.5%',
      checkpoint: ['state'],
      stuck: { ...DEFAULTS.stuck, queued: '1h' },
    });
    expect(batch.retry.rules).toEqual([
      { when: { cause: ['out_of_memory'] }, action: 'retry', scale: { params: { size: 0.5 }, timeout: 2 } },
      { when: { exit_code: [2] }, action: 'give_up' },
    ]);
    for (const settled of [batch, parseBatch({ adopt: { jobs: 'a' }, retry: 5 })]) {
      expect(parseBatch(JSON.stringify(settled))).toEqual(settled);
      expect(parseBatch(settled)).toEqual(settled);
    }
  });

  it('takes booleans and numbers as the values of variables and tags', () => {
    const body = bodyOf(`${HEAD}  environment_variables: {A: true, B: 1.10, C: }\n  tags: {v: 007}`);
    expect(body).toMatchObject({ environmentVariables: { A: 'true', B: '1.10', C: '' }, tags: { v: '007' } });
  });

  it('is as its manual shows', async () => {
    const manual = readFileSync(new URL('../../docs/reference/batch-file.md', import.meta.url), 'utf8');
    const examples = [...manual.matchAll(/```yaml\n(.*?)```/gs)];
    expect(examples).not.toEqual([]);
    for (const [, example] of examples) {
      expect(bodiesOf(await readFiles(example, { 'src/train.py': '' })).length).toBeGreaterThan(0);
    }
  });
});

describe('--set', () => {
  const stored = JSON.stringify(
    parseBatch({ job: { ...JOB, inputs: { epochs: 1, data: { path: 'azureml:d:1' } } }, matrix: { 'opt.lr': [1] } }),
  );

  it.each([
    [
      { concurrency: '7', 'retry.attempts': '1' },
      { concurrency: 7, retry: { attempts: 1 } },
    ],
    [{ 'matrix.opt.lr': '[1e-3, 0.10]' }, { matrix: { 'opt.lr': ['1e-3', '0.10'] } }],
    [{ 'opt.lr': 'a: b #c' }, { matrix: { 'opt.lr': ['a: b #c'] } }],
    [{ 'matrix.n': '{from: 1, to: 3}' }, { matrix: { n: { from: 1, to: 3 } } }],
    [{ epochs: '[1,2]' }, { matrix: { epochs: ['1', '2'] } }],
    [{ epochs: '9', data: 'azureml:d:2' }, { jobs: [{ inputs: { epochs: '9', data: { path: 'azureml:d:2' } } }] }],
    [{ 'job.compute': 'gpu', 'tags.a.b': '1' }, { jobs: [{ compute: 'gpu', tags: { 'a.b': '1' } }] }],
    [{ 'jobs[0].resources.locations': '[a, b]' }, { jobs: [{ resources: { locations: ['a', 'b'] } }] }],
  ])('%j changes a stored batch', (set, expected) => {
    expect(parseBatch(stored, { set })).toMatchObject(expected);
  });

  it('reaches into a named file', async () => {
    const files = { 'job.yml': 'command: a\nenvironment: file:e.yml', 'e.yml': 'image: old\nos_type: linux' };
    const { jobs } = await readFiles('job: job.yml', files, { set: { 'job.environment.image': 'new' } });
    expect(jobs[0].environment).toEqual({ image: 'new', os_type: 'linux' });
  });

  it.each([
    ['epohcs', '1', 'Did you mean "epochs"?'],
    ['job.comptue', 'a', 'Did you mean "compute"?'],
    ['concurrency', 'many', 'It must be a whole number, 1 or more.'],
    ['job.__proto__.polluted', '1', 'Write KEY=VALUE.'],
    ['jobs.5.compute', 'a', 'Count entries from 0, or set the whole list.'],
  ])('%s=%s is refused as such', async (key, value, remedy) => {
    const problem = await problemOf(() => parseBatch(stored, { set: { [key]: value } }));
    expect(problem).toMatchObject({ place: `--set ${key}`, remedy });
  });
});

describe('a mistake', () => {
  const bomb = Array.from({ length: 12 }, (_, n) => `x-${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join('\n');

  it.each([
    [`${HEAD}concurency: 3`, '4:1', 'Did you mean "concurrency"?'],
    ['job:\n  comand: a\n  environment: azureml:e:1', '2:3', 'Did you mean "command"?'],
    ['command: a\nenvironment: azureml:e:1\nmatrx: {a: [1]}', '3:1', 'Did you mean "matrix"?'],
    [`${HEAD}compute: a`, '4:1', 'move it under "job"'],
    [`${HEAD}  inputs:\n    d: {path: "azureml:d:1", mode: donwload}`, '5:30', 'Did you mean "download"?'],
    [`${HEAD}  distribution: {type: pytroch}`, '4:18', 'Did you mean "pytorch"?'],
    [`${HEAD}  type: import`, '4:3', 'command, pipeline, sweep, spark, automl'],
    ['job:\n  command: a', '1:1', '"environment" is missing'],
    ['job:\n  command: a\n  environment: sklearn', '3:3', 'azureml:NAME:VERSION'],
    ['job:\n  command: a\n  environment: {imgae: x}', '3:17', 'Did you mean "image"?'],
    [`${HEAD}  code: ./nowhere`, '4:3', 'does not exist'],
    [`${HEAD}  code: git+https://example.test/a.git`, '4:3', 'clone a repository first'],
    [`${HEAD}  description: "open\npoll: "1s"`, '4:21', 'Close every quote'],
    [`${HEAD}matrix:\n  x: [1, 2\n  y: [3]`, '6:3', 'close every bracket'],
    ['job: nowhere.yml', '1:1', 'does not exist'],
    [`${HEAD.replace('py\n', 'py ${{inputs.rl}}\n')}matrix: {lr: [1]}`, '2:3', 'Did you mean "lr"?'],
    [`${HEAD}  compute: \${{params.c}}`, '4:3', 'No parameter is named "c"'],
    [`${HEAD}  compute: \${{matrix.c}}`, '4:3', 'Write ${{params.c}}'],
    [`${HEAD}  resources:\n    instance_count: \${{params.n}}\nmatrix: {n: [1, two]}`, '5:5', 'cannot be "two"'],
    [`${HEAD}matrix: {}`, '4:1', 'cannot be empty'],
    [`${HEAD}matrix:`, '4:1', 'has no value'],
    [`${HEAD}matrix:\n  x: []`, '5:3', 'cannot be empty'],
    [`${HEAD}matrix:\n  x:\n  - 1\n  - [2]`, '7:5', 'in quotes'],
    [`${HEAD}matrix:\n  a.b: [1]\n  A_b: [1]`, '6:3', 'both become PARAM_A_B'],
    [`${HEAD}matrix:\n  x: {from: 1, to: 2, stpe: 1}`, '5:23', 'Did you mean "step"?'],
    [`${HEAD}matrix:\n  x: {from: 1, to: 2, step: 0}`, '5:3', 'whose step leads'],
    [`${HEAD}matrix:\n  x: {from: 0, to: 1, count: 3, scale: log}`, '5:3', 'above 0'],
    [`${HEAD}matrix:\n  x: {from: 0, to: 1e300, step: 1e-300}`, '5:3', 'a range'],
    [`${HEAD}matrix:\n  x: {from: 1, to: 1e12}`, '4:1', 'the most is 1,000,000'],
    [`${HEAD}matrix:\n  x: {from: 1, to: 1001}\n  y: {from: 1, to: 1000}`, '4:1', '1,001,000 items'],
    [`${HEAD}tolerate: 150%`, '4:1', 'a share such as 5%'],
    [`${HEAD}poll: 30`, '4:1', 'a duration such as'],
    [`${HEAD}checkpoint: state`, '4:1', 'No output is named'],
    [`${HEAD}adopt: {tag: a}`, '4:1', 'cannot have a job'],
    [`${HEAD}retry:\n  rules:\n  - when: {cause: preemted}`, '6:12', 'Did you mean "preempted"?'],
    [`${HEAD}retry:\n  rules:\n  - set: {params: {size: 1}}`, '6:20', 'No parameter is named'],
    [`${HEAD}retry:\n  rules:\n  - scale: {timeout: 2}`, '6:13', 'no time limit to scale'],
    [`${HEAD}poll: 1s\npoll: 2s`, '5:1', 'appears twice'],
    [`${HEAD}matrix: {__proto__: [1]}`, '4:10', 'reserved'],
    ['job:\n\tcommand: a', '2:1', 'Indent with spaces'],
    [`${HEAD}---\n${HEAD}`, '4:1', 'second document'],
    [`\`\`\`yaml\n${HEAD}\`\`\``, '1:1', 'Markdown fence'],
    [`poll:\u00A01s\n${HEAD}`, '1:6', 'no-break space'],
    ['$schema: commandComponent.schema.json\ncommand: a\nversion: 1', '1:1', 'a component, not a job'],
    ['# nothing\n', '1:1', 'nothing here'],
    [`x-0: &a0 x\n${bomb}`, '', 'without bound'],
    ['job: &a [*a]', '1:', 'without bound'],
    ['['.repeat(20_000), '1:', ''],
  ])('in %j is placed at %s', async (text, place, words) => {
    const problem = await problemOf(() => readFiles(text));
    expect(problem.kind).toBe('invalid');
    expect(problem.place).toContain(`batch.yml:${place}`);
    expect(`${problem.message} ${problem.remedy}`).toContain(words);
  });

  it('in a named file is placed in that file', async () => {
    const problem = await problemOf(() => readFiles('job: job.yml', { 'job.yml': 'command: a\nenviroment: b' }));
    expect(problem).toMatchObject({ place: 'job.yml:2:1', remedy: 'Did you mean "environment"?' });
  });
});

describe('a message', () => {
  const step = (fields) => ({ type: 'pipeline', jobs: { a: fields } });

  it.each([
    ['job.yml', 'job'],
    [{ ...JOB, code: '.' }, 'job.code'],
    [{ ...JOB, inputs: { d: { path: 'file:///data' } } }, 'job.inputs.d.path'],
    [{ ...JOB, environment: { image: 'i', conda_file: 'c.yml' } }, 'job.environment.conda_file'],
    [{ ...JOB, environment: { build: { path: 'C:\\context' } } }, 'job.environment.build.path'],
    [{ ...JOB, inputs: { d: { path: '${{params.p}}' } } }, 'job.inputs.d.path'],
    [{ ...JOB, inputs: { p: { path: 'azureml:d:1' } } }, 'job.inputs.p.path'],
    [step({ component: './c.yml' }), 'job.jobs.a.component'],
    [step({ component: { ...JOB, code: '/src' } }), 'job.jobs.a.component.code'],
  ])('cannot name a local file, as %j does', async (job, place) => {
    const problem = await problemOf(() => parseBatch({ job, matrix: { p: ['azureml:d:1', './data'] } }));
    expect(problem).toMatchObject({ code: 'local_reference', place });
  });

  it("cannot borrow the service's identity, in a job or a step", async () => {
    const job = { ...JOB, identity: { type: 'UserIdentity' } };
    for (const each of [job, step(job)]) expect((await problemOf(() => parseBatch(each))).code).toBe('user_identity');
  });

  it.each([undefined, null, 7, [], '', 'words', { job: 7 }, { job: null }, { jobs: [] }, { jobs: [[]] }])(
    'that is %j is refused',
    async (message) => expect((await problemOf(() => parseBatch(message))).kind).toBe('invalid'),
  );
});
