import { expect, it } from 'vitest';
import { bodiesOf, JOB, problemOf, readFiles } from '../spec/support.ts';

const read = (job, defaults, others = {}) => readFiles(JSON.stringify({ job }), others, { defaults });
const bodyOf = async (...args) => bodiesOf(await read(...args))[0];

const INNER_EYE = { compute: 'gpu', nodes: 2, timeout: '3.5h', shm_size: '440g', experiment: 'lungs' };

it('fills in the cluster, nodes, duration, shared memory and experiment', async () => {
  expect(await bodyOf(JOB, INNER_EYE)).toMatchObject({
    computeId: 'WS/computes/gpu',
    experimentName: 'lungs',
    resources: { instanceCount: 2, shmSize: '440g' },
    distribution: { distributionType: 'Mpi' },
    limits: { timeout: 'PT3H30M' },
  });
});

it('leaves alone whatever the job says itself', async () => {
  const own = { compute: 'serverless', experiment_name: 'mine', limits: { timeout: 60 } };
  const job = { ...JOB, ...own, resources: { instance_count: 1, shm_size: '1g' } };
  expect(await read(job, INNER_EYE)).toEqual(await read(job, {}));
});

it('makes the same batch as writing the value in the job', async () => {
  const written = { ...JOB, compute: 'azureml:gpu', limits: { timeout: 7200 } };
  const filled = await read(JOB, { compute: 'gpu', timeout: '2h' });
  expect(JSON.stringify(filled)).toBe(JSON.stringify(await read(written, {})));
});

it("runs a command in the image's own folder only when no code is uploaded", async () => {
  const defaults = { image: 'repo/image:1', environment: 'loses', working_directory: '/home/my project' };
  const [bare, withCode] = [
    await read({ command: 'kedro run' }, defaults),
    await read({ command: 'kedro run', code: '.' }, defaults),
  ];
  expect(bare.jobs[0]).toMatchObject({
    command: "cd '/home/my project' && kedro run",
    environment: { image: 'repo/image:1' },
  });
  expect(withCode.jobs[0].command).toBe('kedro run');
});

it("chooses a step's compute by its tag, and refuses two", async () => {
  const defaults = { compute: 'cpu', compute_by_tag: { big: 'gpu', huge: 'gpu8' }, environment: 'env:1' };
  const pipeline = (tags) => ({
    type: 'pipeline',
    jobs: { a: { command: 'a', tags: { other: '' } }, b: { command: 'b', tags } },
  });
  const { settings, jobs } = await bodyOf(pipeline({ big: '' }), defaults);
  expect([settings.default_compute, jobs.a.computeId, jobs.b.computeId]).toEqual([
    'WS/computes/cpu',
    undefined,
    'WS/computes/gpu',
  ]);
  expect((await problemOf(() => read(pipeline({ big: '', huge: '' }), defaults))).message).toMatch(/big and huge/);
});

it('merges conda files, and puts the package index first', async () => {
  const files = {
    'a.yml': 'name: a\nchannels: [defaults]\ndependencies:\n  - python=3.10\n  - pip: [torch]',
    'b.yml': 'name: b\nchannels: [pytorch, defaults]\ndependencies:\n  - pip: [torch, tqdm]\n  - numpy',
  };
  const job = { ...JOB, environment: { image: 'base', conda_file: ['a.yml', 'b.yml'] } };
  const { jobs } = await read(job, { pip_index_url: 'https://example.com/simple' }, files);
  const pip = ['--index-url https://example.com/simple', expect.stringMatching(/^--extra-index-url /), 'torch', 'tqdm'];
  expect(jobs[0].environment.conda_file).toEqual({
    name: 'a',
    channels: ['defaults', 'pytorch'],
    dependencies: ['python=3.10', 'numpy', { pip }],
  });
});
