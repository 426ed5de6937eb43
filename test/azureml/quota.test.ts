import { expect, it } from 'vitest';
import { survey } from '../../src/azureml/checks/preflight.ts';
import { computeLine } from '../../src/cli/show/compute.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { problemOf, recordedWorkspace } from '../spec/support.ts';
import { items, JOB, world } from '../support/world.ts';

const V100 = 'Standard_NC6s_v3';
const computes = { gpu: { vmSize: V100.toUpperCase() }, spot: { vmSize: V100, vmPriority: 'LowPriority' } };
const on = (name, instance_count = 1) => ({ ...JOB, compute: `azureml:${name}`, resources: { instance_count } });
const serverless = (more) => ({ ...JOB, compute: 'serverless', resources: { instance_type: V100 }, ...more });
const stunted = (allowed, state = { targetNodeCount: 1, allocationState: 'Steady' }) => {
  const message = `Operation results in exceeding quota limits of Standard NCSv3 Family Cluster Dedicated vCPUs. Maximum allowed: ${allowed}, Current in use: ${allowed}, Additional requested: 60.`;
  const properties = { vmSize: V100, ...state, errors: [{ error: { code: 'ClusterCoreQuotaReached', message } }] };
  return { answer: ({ url }) => url.pathname.endsWith('/computes/gpu') && { body: { properties: { properties } } } };
};
const usages = (...value) => ({
  quota: {},
  answer: ({ url }) => url.pathname.endsWith('/usages') && { body: { value } },
});
const SPELT_OUT = { name: { value: 'Standard NCSv3 Family Cluster Dedicated vCPUs' }, limit: 0 };

async function check(job, options) {
  const { connection } = await recordedWorkspace({ computes, ...options });
  return (await survey(parseBatch({ job }), connection, '')).computes;
}

it.each([
  ['a quota of 0', on('gpu'), { quota: {} }, /1 node .*\(6 cores\) on the cluster gpu.*standardNCSv3Family" is 0/],
  ['one too small for the job', on('gpu', 2), { quota: { standardNCSv3Family: 11 } }, /12 cores.* is 11/],
  ["the region's", on('gpu'), { quota: { standardNCSv3Family: 24, TotalDedicatedCores: 4 } }, /TotalDedicated/],
  ['that of spot machines', on('spot'), { quota: { TotalLowPriorityCores: 0 } }, /TotalLowPriority/],
  ['that of a serverless size', serverless(), { quota: {} }, /on serverless compute/],
  ["that of a step's size", { type: 'pipeline', jobs: { a: serverless() } }, { quota: {} }, /on serverless/],
  ["a row as the API's example spells it", on('gpu'), usages(null, SPELT_OUT), /is 0 cores/],
  ["a cluster's own complaint, where the limits are hidden", on('gpu'), stunted(0), /its quota was 0 cores/],
])('refuses for %s', async (_, job, options, message) => {
  const problem = await problemOf(() => check(job, options));
  expect(problem).toMatchObject({ kind: 'invalid', code: 'no_quota', message: expect.stringMatching(message) });
});

it.each([
  ['limits that are hidden', on('gpu'), {}],
  ['a quota that just fits, all of it in use', on('gpu', 2), { quota: { standardNCSv3Family: 12 }, coresInUse: 12 }],
  ['a limit of -1', on('gpu'), { quota: { standardNCSv3Family: -1, TotalDedicatedCores: -1 } }],
  ['spot machines of a family with no dedicated quota', on('spot'), { quota: {} }],
  ['the same on serverless compute', serverless({ queue_settings: { job_tier: 'spot' } }), { quota: {} }],
  ["another workspace's share", on('gpu'), usages({ ...SPELT_OUT, id: '/subscriptions/s/workspaces/other/usages/x' })],
  ['rows of a strange shape', on('gpu'), usages(7, { name: 'standardNCSv3Family', limit: null })],
  ['a complaint about cores in use', on('gpu'), stunted(24)],
  ['a complaint from before the quota was raised', on('gpu'), { ...stunted(0), quota: { standardNCSv3Family: 6 } }],
])('lets pass %s', async (_, job, options) => {
  await expect(check(job, options)).resolves.toBeInstanceOf(Array);
});

it.each([
  ['is idle', { targetNodeCount: 0, allocationState: 'Steady' }],
  ['is growing', { targetNodeCount: 1, allocationState: 'Resizing' }],
])('only shows the complaint of a cluster that %s, since it may be stale', async (_, state) => {
  expect((await check(on('gpu'), stunted(0, state))).map(computeLine)).toEqual([expect.stringMatching(/quota of 0/)]);
});

it('the service fails a batch with no quota without making a job', async () => {
  const { run, azure } = world({ computes, quota: {} });
  const { state, reason } = await run(items(3, { job: on('gpu') }));
  expect([state, azure.jobs()]).toEqual(['failed', []]);
  expect(reason).toMatch(/is 0 cores.*ask for quota/);
});
