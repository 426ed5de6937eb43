import { describe, expect, it } from 'vitest';
import { resolveReferences } from '../../../src/azureml/assets/references.ts';
import { Jobs } from '../../../src/azureml/jobs/jobs.ts';
import { planBatch } from '../../../src/batches/intake/plan.ts';
import { renderJob } from '../../../src/core/job/render.ts';
import { unusedClusterSettings } from '../../../src/spec/cluster/cluster-unused.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { project } from '../../support/command-line.ts';
import { bodiesOf, bodyOf, problemOf, readFiles, recordedWorkspace } from '../support.ts';
import { clusterFile, clusterYaml, envOf } from './support.ts';

const clustersOf = (document) => [...planBatch(parseBatch(document)).items].map(({ cluster }) => cluster);
const argumentsOf = ({ command }) => command.replace(/^.*? train\.py ?/, '');

const FILE = `kind: distributed
spec:
  cluster:
    kind: dask
    spec:
      image: example.test/train:1
      main: {}
      worker:
        replicas: 2
  runtime:
    spec:
      entryPoint: train.py
`;

describe('a cluster file', () => {
  it.each([
    ['dask', {}, 3, { distributionType: 'PyTorch', processCountPerInstance: 1 }],
    ['PyTorch', {}, 3, { distributionType: 'PyTorch', processCountPerInstance: 1 }],
    [
      'tensorflow',
      { ps: { replicas: 2 } },
      5,
      { distributionType: 'TensorFlow', workerCount: 3, parameterServerCount: 2 },
    ],
    ['HOROVOD', { config: { env: envOf({ SLOTS: 4 }) } }, 3, { distributionType: 'Mpi', processCountPerInstance: 4 }],
    [
      'ray',
      { main: { config: { startOptions: '--num-cpus 0' } } },
      3,
      { distributionType: 'Ray', headNodeAdditionalArgs: '--num-cpus 0' },
    ],
  ])('for %s is one command job', (kind, spec, instanceCount, distribution) => {
    const body = bodyOf(clusterFile(kind, { spec, compute: 'azureml:gpu', limits: { timeout: '2h' } }));
    expect(body).toMatchObject({ jobType: 'Command', computeId: 'WS/computes/gpu', limits: { timeout: 'PT2H' } });
    expect([body.resources, body.distribution]).toEqual([{ instanceCount }, distribution]);
  });

  it("is a batch's job, takes parameters anywhere, and settles to itself through JSON", async () => {
    const job = clusterYaml('dask', {
      spec: { worker: { replicas: '${{params.workers}}', config: { env: envOf({ NOTE: '${{params.note}}' }) } } },
      runtime: { kwargs: '--note ${{ params.note }}' },
    });
    const batch = await readFiles("job: cluster.yml\nmatrix: {workers: [0, 3], note: [it's $x]}", {
      'cluster.yml': job,
    });
    expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
    const [alone, three] = planBatch(batch).items;
    expect([Object.keys(alone.cluster.roles), alone.job.resources.instanceCount]).toEqual([['main'], 1]);
    expect(three.cluster.roles.worker).toEqual({
      name: 'worker',
      replicas: 3,
      env: { NOTE: "it's $x", OCI__MODE: 'WORKER' },
    });
    expect(argumentsOf(three.job)).toBe(`--note ''"\${PARAM_NOTE}"''`);
  });

  it('takes --set and the changes of a retry rule', async () => {
    const set = { compute: 'azureml:a', 'spec.cluster.spec.worker.replicas': '7' };
    const batch = await readFiles(FILE, {}, { set });
    expect(bodiesOf(batch)[0]).toMatchObject({ computeId: 'WS/computes/a', resources: { instanceCount: 8 } });
    const retried = renderJob(batch.jobs[0], {}, { compute: 'azureml:b', timeout: '1m' });
    expect(retried).toMatchObject({ compute: 'azureml:b', limits: { timeout: 60 } });
  });

  it('registers the image of every item', async () => {
    const { connection } = await recordedWorkspace();
    const batch = parseBatch(clusterFile('dask', { spec: { image: 'x:${{params.v}}' }, matrix: { v: [1, 2] } }));
    expect(Object.keys(await resolveReferences(batch, connection))).toHaveLength(2);
  });

  it('for Ray goes to a version of the API that knows Ray', async () => {
    const { connection, puts } = await recordedWorkspace();
    for (const kind of ['ray', 'dask']) await new Jobs(connection).put(kind, bodyOf(clusterFile(kind)), 0, Infinity);
    expect(puts(/jobs/).map(({ url }) => url.searchParams.get('api-version').endsWith('preview'))).toEqual([
      true,
      false,
    ]);
  });

  it('is shown by plan, with what would go unused, even when run refuses it', async () => {
    const runtime = { uri: 'oci://bucket@space/code' };
    const { amlherd } = project({
      'c.yml': clusterYaml('dask', { type: 'remote', runtime, spec: { workDir: 'oci://b/w' } }),
    });
    const { status, stdout, stderr } = await amlherd('plan', 'c.yml');
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/dask cluster +3 nodes.*OCI__WORKER_COUNT=2.*worker, 2 nodes\s+OCI__MODE=WORKER/s),
    ]);
    expect(stderr).toMatch(/would refuse.*Unused: workDir/s);
    expect(await amlherd('run', 'c.yml', '--local')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Azure Blob'),
    });
  });
});

describe("ADS's defects are not repeated", () => {
  it('keeps values as they were typed, and false as nothing', () => {
    const typed = '      env: [{name: A, value: yes}, {name: B, value: 010}, {name: C, value: }]\n';
    const [{ env }] = clustersOf(FILE.replace('main:', 'ephemeral: false\n      main:') + typed);
    expect(env).toMatchObject({ A: 'yes', B: '010', C: '', OCI__EPHEMERAL: '', OCI__WORK_DIR: '' });
  });

  it('quotes arguments, and reads kwargs from a map', () => {
    const file = clusterFile('pytorch', { runtime: { args: ['a b', 5], kwargs: { lr: 0.1, '-v': null } } });
    expect(clustersOf(file)[0].env).toMatchObject({
      OCI__ENTRY_SCRIPT_ARGS: "'a b' 5",
      OCI__ENTRY_SCRIPT_KWARGS: '--lr 0.1 -v',
    });
    expect(argumentsOf(bodyOf(file))).toBe("'a b' 5 --lr 0.1 -v");
  });

  it('takes start options as text or as numbers', () => {
    const spec = { config: { startOptions: '--port 1' }, main: { config: { startOptions: ['--port', 2] } } };
    const [{ env, roles }] = clustersOf(clusterFile('dask', { spec }));
    expect([env.OCI__START_ARGS, roles.main.env.OCI__START_ARGS]).toEqual(['--port 1', '--port 2']);
  });

  it.each([
    [{ replicas: 0 }, undefined],
    [{}, undefined],
    [null, undefined],
    [{ config: null }, 1],
  ])('gives the worker %j its right count, and keeps it', (worker, replicas) => {
    const settled = JSON.stringify(parseBatch(clusterFile('dask', { spec: { worker } })));
    expect(clustersOf(settled)[0].roles.worker?.replicas).toBe(replicas);
  });

  it('lets no env overwrite a computed variable, and says so', () => {
    const env = envOf({ OCI__WORKER_COUNT: 9, OCI__TIMEOUT: 5 });
    const file = clusterFile('dask', { runtime: { env }, spec: { colour: 'red', main: { config: { env } } } });
    const [cluster] = clustersOf(file);
    expect({ ...cluster.env, ...cluster.roles.main.env }).toMatchObject({ OCI__WORKER_COUNT: '2', OCI__TIMEOUT: '5' });
    expect(unusedClusterSettings(parseBatch(file)).join()).toMatch(
      /Unused: colour .*Unused: OCI__WORKER_COUNT \(computed/,
    );
  });
});

describe('a wrong cluster file is refused with its line and a remedy', () => {
  const inCluster = (text) => FILE.replace('      worker:', `      ${text}\n      worker:`);
  it.each([
    ['no main', FILE.replace('      main: {}\n', ''), 5, /"main" is missing.*\{\} is enough/],
    ['two mains', FILE.replace('{}', '{replicas: 2}'), 7, /one main/],
    ['no image', FILE.replace(/ +image.*\n/, ''), 5, /no image.*"environment"/],
    ['no runtime', FILE.replace(/ {2}runtime.*/s, ''), 2, /"runtime" is missing/],
    ['no kind', FILE.replace('    kind: dask\n', ''), 3, /"kind" is missing.*dask, horovod/],
    ['an unknown kind', FILE.replace('dask', 'pytorh'), 4, /Did you mean "pytorch"/],
    ['a slip', FILE.replace('replicas', 'replica'), 9, /Did you mean "replicas"/],
    ['a negative count', FILE.replace('2', '-2'), 9, /0 or more/],
    ['a negative count by parameter', `${FILE.replace('2', '${{params.n}}')}matrix: {n: [1, -1]}`, 9, /0 or more/],
    ['half a certificate', inCluster('certificate: {cert: {id: x}}'), 8, /"caCert" is missing.*needs both/],
    ['different images', FILE.replace('replicas: 2', 'image: other'), 9, /different images.*one image/],
    ['a variable without a value', inCluster('config: {env: [{name: A}]}'), 8, /"value" is missing/],
    ['an open quote', `${FILE}      args: --name 'a`, 13, /quote is closed/],
    ['an unknown input', `${FILE}      args: ['\${{inputs.data}}']`, 13, /names nothing/],
    ['git fields without a type', `${FILE}      branch: main`, 13, /type: git/],
    ['code in OCI', `${FILE}      uri: oci://b@n/code\n    type: remote`, 13, /Azure Blob Storage/],
    ['a vault id', `${FILE}      gitSecretId: ocid1.x\n      uri: git@h:r\n    type: git`, 13, /Azure Key Vault/],
    ['certificates in OCI', inCluster('certificate: {cert: {id: x}, caCert: {id: y}}'), 8, /Azure Key Vault/],
    ['parameter servers for Dask', inCluster('ps: {replicas: 1}'), 8, /no parameter servers/],
    [
      'the older form with no count',
      'spec:\n  Framework: {kind: dask}\n  Infrastructure: {spec: {cluster: {}}}',
      3,
      /"numWorkers" is missing/,
    ],
  ])('%s', async (_, text, line, words) => {
    const { place, message, remedy } = await problemOf(() => readFiles(text));
    expect([place.split(':')[1], `${message} ${remedy}`]).toEqual([String(line), expect.stringMatching(words)]);
  });
});
