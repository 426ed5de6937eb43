import { describe, expect, it } from 'vitest';
import { resolveReferences } from '../../src/azureml/assets/references.ts';
import { lackingActions } from '../../src/azureml/checks/access.ts';
import { survey } from '../../src/azureml/checks/preflight.ts';
import { RunHistory } from '../../src/azureml/results/run-history.ts';
import { putBlob, within } from '../../src/azureml/storage/blob-upload.ts';
import { openDatastore } from '../../src/azureml/storage/datastore.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { bodyOf, problemOf, recordedWorkspace } from '../spec/support.ts';
import { items, JOB, world } from '../support/world.ts';

const INVENTORY = {
  computes: { cpu: { maxNodeCount: 4 }, gpu: { vmSize: 'NC6', maxNodeCount: 2 } },
  environments: ['env:1'],
  datastores: ['raw'],
};
const nodes = (instance_count) => ({ resources: { instance_count } });
const FORBIDDEN = { status: 403, body: { error: { code: 'AuthorizationFailed' } } };

async function check(document, answer = undefined) {
  const { connection, requests } = await recordedWorkspace({ ...INVENTORY, answer });
  return { computes: (await survey(parseBatch(document), connection, '')).computes, requests };
}

async function store(connection, datastore, path, text) {
  await putBlob(connection, within(await openDatastore(connection, datastore), path), Buffer.from(text));
}

describe('before anything is spent', () => {
  it.each([
    ['missing_compute', { job: { ...JOB, compute: 'azureml:typo' } }],
    ['missing_compute', { job: JOB, retry: { rules: [{ set: { compute: 'azureml:typo' } }] } }],
    ['missing_compute', { job: { ...JOB, compute: 'azureml:${{params.on}}' }, matrix: { on: ['cpu', 'typo'] } }],
    ['missing_asset', { job: { ...JOB, environment: 'azureml:env:2' } }],
    ['missing_asset', { job: { ...JOB, inputs: { data: { path: 'azureml:scans:1' } } } }],
    ['missing_asset', { job: { ...JOB, inputs: { data: { path: 'azureml://datastores/lak/paths/in/' } } } }],
    ['missing_asset', { job: { type: 'pipeline', jobs: { a: { ...JOB, environment: 'azureml:env:2' } } } }],
    ['too_many_nodes', { job: { ...JOB, ...nodes('${{params.n}}') }, matrix: { n: [4, 5] } }],
    [
      'too_many_nodes',
      {
        job: {
          type: 'pipeline',
          settings: { default_compute: 'gpu' },
          jobs: { a: { ...JOB, compute: null, ...nodes(3) } },
        },
      },
    ],
  ])('%s is found in %j', async (code, document) => {
    expect(await problemOf(() => check(document))).toMatchObject({ kind: 'invalid', code });
  });

  it('each cluster is asked about once, however many items use it', async () => {
    const batch = items(1000, { job: { ...JOB, compute: 'azureml:${{params.on}}' } });
    const { computes, requests } = await check({ ...batch, matrix: { ...batch.matrix, on: ['cpu', 'gpu'] } });
    expect(computes).toMatchObject([{ name: 'cpu' }, { name: 'gpu', vmSize: 'NC6', minNodes: 0, maxNodes: 2 }]);
    expect(requests.filter(({ url }) => url.pathname.includes('/computes/'))).toHaveLength(2);
    expect(requests).toHaveLength(6);
  });

  it.each([
    FORBIDDEN,
    { status: 500 },
    { status: 400 },
    { body: {} },
    { body: { properties: { properties: { scaleSettings: null } } } },
  ])('the answer %j blocks nothing', async (reply) => {
    const { requests } = await check({ job: { ...JOB, ...nodes(99) } }, () => reply);
    expect(requests.length).toBeGreaterThan(1);
  });

  it('the service fails such a batch without making a job', async () => {
    const { run, azure } = world(INVENTORY);
    const { state, reason } = await run(items(3, { job: { ...JOB, ...nodes(5) } }));
    expect([state, azure.jobs()]).toEqual(['failed', []]);
    expect(reason).toMatch(/needs 5 nodes.*at most 4/);
  });
});

describe('a dataset', () => {
  const batch = parseBatch({ job: { ...JOB, datasets: { scans: { name: 'lungs', datastore: 'raw' } } } });

  it('becomes the input of its position, downloaded or mounted', () => {
    const job = {
      ...JOB,
      command: 'ls ${{inputs.input_data_2}}',
      datasets: ['a', '', { name: 'b', mount: true, mount_point: '/b' }],
    };
    expect(bodyOf({ job }).inputs).toEqual({
      input_data_0: { jobInputType: 'uri_folder', uri: 'WS/data/a/versions/<latest>', mode: 'Download' },
      input_data_2: {
        jobInputType: 'uri_folder',
        uri: 'WS/data/b/versions/<latest>',
        mode: 'ReadOnlyMount',
        pathOnCompute: '/b',
      },
    });
    expect(() => bodyOf({ job: { ...JOB, datasets: [{ name: '', mount_point: '/b' }] } })).toThrow(/cannot be/);
  });

  it('is registered from its folder once, and found after that', async () => {
    const { connection, puts } = await recordedWorkspace();
    await store(connection, 'raw', 'lungs_old/1.txt', 'x');
    expect((await problemOf(() => resolveReferences(batch, connection))).message).toMatch(/no folder lungs\//);

    await store(connection, 'raw', 'lungs/1.txt', 'x');
    const first = await resolveReferences(batch, connection);
    expect(await resolveReferences(batch, connection)).toEqual(first);
    expect(puts(/\/data\//).map(({ body }) => JSON.parse(body).properties.dataUri)).toEqual([
      'azureml://datastores/raw/paths/lungs/',
    ]);
  });

  it('that merely cannot be read is not registered', async () => {
    const { connection, puts } = await recordedWorkspace({ answer: ({ method }) => method === 'GET' && FORBIDDEN });
    expect((await problemOf(() => resolveReferences(batch, connection))).kind).toBe('unavailable');
    expect(puts(/./)).toEqual([]);
  });
});

it('finds the actions that no role grants', async () => {
  const value = [
    { actions: ['*/read'] },
    { actions: ['Microsoft.MachineLearningServices/workspaces/*/write'], notActions: ['*/jobs/write'] },
  ];
  const { connection } = await recordedWorkspace({ answer: () => ({ body: { value } }) });
  expect(await lackingActions(connection)).toEqual(['jobs/write', 'jobs/cancel/action']);
});

it("reads a job's log from the artifact store when Run History does not list it", async () => {
  const run = { status: 'Running', startTimeUtc: '2025-01-01T00:00:00Z', logFiles: {} };
  const { connection } = await recordedWorkspace({
    answer: ({ url }) => url.pathname.endsWith('/details') && { body: run },
  });
  await store(connection, 'workspaceartifactstore', 'ExperimentRun/dcid.a/user_logs/std_log.txt', 'epoch 1');
  const { bytes, size } = await new RunHistory(connection).log('a', 6, 100);
  expect([String(bytes), size]).toEqual(['1', 7]);
});
