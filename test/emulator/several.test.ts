import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { checkAddressees, faultsOf } from '../../src/emulator/model/faults.ts';
import { idNamed } from '../../src/emulator/model/identity.ts';
import { writeMounts } from '../../src/emulator/runner/mounts.ts';
import { parseFaults } from '../support/doubles/azure.ts';
import { scratch } from '../support/scratch.ts';
import { commandJob, eventually, pathOf, served, simulated, WS } from './support.ts';

const FAR = '11111111-1111-1111-1111-111111111111/research/lab-us';
const [EU, US] = [pathOf('lab-eu'), pathOf(FAR)];

const putIn = ({ send }, path, name, more = {}) =>
  send('PUT', `${path}/jobs/${name}`, commandJob({ environmentId: `${path}/environments/e/versions/1`, ...more }));

function three(options = {}) {
  const azure = simulated({ others: { 'lab-eu': options, [FAR]: {} } });
  return { ...azure, eu: azure.workspace.others['lab-eu'], us: azure.workspace.others[FAR] };
}

/** One address on each of a workspace's planes. */
async function planesOf({ get, send }, path) {
  const { location, properties } = await get(path);
  const { accountName, containerName } = (await get(`${path}/datastores/workspaceblobstore`)).properties;
  const { sasToken } = (await send('POST', `${path}/datastores/workspaceblobstore/listSecrets`, {})).body;
  return [
    `${path}/jobs/a`,
    properties.discoveryUrl,
    `${path.split('/resourceGroups')[0]}/providers/Microsoft.MachineLearningServices/locations/${location}/vmSizes`,
    `/history/v1.0${path}/runs/a`,
    `/mlflow/v1.0${path}/api/2.0/mlflow/runs/get?run_id=a`,
    `/${accountName}/${containerName}?restype=container&comp=list&${sasToken}`,
  ];
}

describe('simulated', () => {
  it('keeps the jobs of each apart, also under one name', async () => {
    const azure = three({ script: () => ({ phases: [['Running', Infinity]] }) });
    for (const path of [WS, EU]) expect((await putIn(azure, path, 'a')).body.id).toBe(`${path}/jobs/a`);
    await azure.clock.advance(HOUR);
    expect([azure.workspace, azure.eu, azure.us].map((one) => one.job('a')?.status)).toEqual([
      'Completed',
      'Running',
      undefined,
    ]);
    const { headers } = await azure.send('POST', `${EU}/jobs/a/cancel`);
    expect((await azure.send('GET', headers.location)).status).toBe(202);
  });

  it.each([
    ['lab-us', 'ResourceNotFound'],
    ['research/lab-us', 'ResourceGroupNotFound'],
    ['other/research/lab-us', 'SubscriptionNotFound'],
  ])('does not find %s', async (name, code) => {
    expect((await three().get(pathOf(name))).error.code).toBe(code);
  });

  it.each(['unreachable', 'silent'])('an outage, %s, meets every plane of one and none of another', async (outage) => {
    const azure = simulated({ quota: {}, others: { 'lab-eu': { quota: {} } } });
    for (const path of [WS, EU]) await putIn(azure, path, 'a');
    const planes = [await planesOf(azure, WS), await planesOf(azure, EU)];
    const views = [azure.workspace, azure.workspace.others['lab-eu']];
    const answers = async (url) =>
      (await azure.send('GET', url, undefined, { timeout: MINUTE }).catch(() => ({}))).status;
    for (const down of [0, 1]) {
      views[down].setFaults({ outage });
      for (const url of planes[down]) expect(await answers(url), url).toBeUndefined();
      for (const url of planes[1 - down]) expect(await answers(url), url).toBe(200);
      views[down].setFaults({ outage: undefined });
    }
  });

  it('shares the buckets within a subscription, and not beyond it', async () => {
    const azure = three({ faults: { throttle: true } });
    azure.us.setFaults({ throttle: true });
    for (let n = 0; n < 250; n++) await azure.get(EU);
    expect((await azure.send('GET', WS)).status).toBe(429);
    expect((await azure.send('GET', US)).status).toBe(200);
  });

  it.each([
    { computeId: `${WS}/computes/cpu` },
    { environmentId: `azureml:${WS}/environments/e/versions/1` },
    { codeId: `${US}/codes/c/versions/1` },
    { inputs: { data: { jobInputType: 'uri_folder', uri: `${WS}/data/d/versions/1` } } },
    { jobType: 'Pipeline', jobs: { step: { componentId: `${WS}/components/c/versions/1` } } },
  ])('refuses a job that names %j', async (more) => {
    const azure = three();
    expect((await putIn(azure, EU, 'a', more)).body.error.message).toContain('belongs to another workspace');
    expect(azure.eu.jobs()).toEqual([]);
  });

  it("refuses code in another's storage, an output there, and another's signature", async () => {
    const azure = three();
    const codeUri = `${azure.workspace.endpoint}/localstorage/code-a/src`;
    expect((await azure.send('PUT', `${EU}/codes/c/versions/1`, { properties: { codeUri } })).status).toBe(400);
    const outputs = { out: { jobOutputType: 'uri_folder', uri: 'wasbs://c@localstorage.blob.core.windows.net/out' } };
    expect((await putIn(azure, EU, 'a', { outputs })).body.error.message).toContain('must be in a datastore');
    const listing = (await planesOf(azure, WS)).at(-1);
    expect((await azure.send('GET', listing.replace('localstorage', azure.eu.account))).status).toBe(403);
  });

  it('reads a datastore path at home, and a storage address anywhere', async () => {
    const { eu, get } = three({ sharedDatastores: ['lake'] });
    expect(eu.locate('azureml://datastores/x/paths/a')).toBe(`${eu.account}/datastore-x/a`);
    for (const uri of [
      'azureml://datastores/lake/paths/a/',
      'wasbs://datastore-lake@localstorage.blob.127.0.0.1:9/a',
      'abfss://datastore-lake@localstorage.dfs.core.windows.net/a',
      'https://localstorage.blob.core.windows.net/datastore-lake/a',
    ]) {
      expect(eu.locate(uri)).toBe('localstorage/datastore-lake/a');
    }
    expect((await get(`${EU}/datastores/lake`)).properties.accountName).toBe('localstorage');
    const long = `azureml://subscriptions/${eu.id.subscriptionId}/resourcegroups/local/workspaces/local/datastores/x/paths/a`;
    expect(() => eu.locate(long)).toThrow();
  });
});

describe('served', () => {
  const reading = (uri) => ({ command: 'cat ${{inputs.data}}', inputs: { data: { jobInputType: 'uri_file', uri } } });

  it("gives a mounted folder to the first alone, and to the others' jobs by its storage address", async () => {
    const folder = scratch();
    writeMounts(folder, { lake: scratch({ 'a.txt': 'from home' }) });
    const azure = await served({ folder, others: [idNamed('lab-eu')] });
    const [eu] = azure.workspace.others;
    await putIn(azure, EU, 'named', reading('azureml://datastores/lake/paths/a.txt'));
    await putIn(azure, EU, 'addressed', reading('wasbs://datastore-lake@localstorage.blob.127.0.0.1:9/a.txt'));
    await eventually(() => expect(eu.jobs().map(({ status }) => status)).toEqual(['Failed', 'Completed']));
    expect(eu.blob('azureml/ExperimentRun/dcid.addressed/user_logs/std_log.txt')).toBe('from home');
    expect((await azure.send('GET', US)).status).toBe(404);
  });

  it('makes any that is asked for, shares the slots, and runs what was queued there after a restart', async () => {
    const before = await served({ others: 'any', slots: 1 });
    const { folder } = before;
    const reader = await served({ folder, others: 'any', readOnly: true });
    expect((await before.send('GET', EU, undefined, { headers: { authorization: 'Bearer no' } })).status).toBe(401);
    expect(existsSync(join(folder, 'others'))).toBe(false);
    await before.put('holds', { command: 'sleep 600' });
    await putIn(before, US, 'waits', { command: 'echo $AZUREML_ARM_WORKSPACE_NAME' });
    expect((await reader.get(`${US}/jobs/waits`)).properties.status).toBe('Queued');
    await before.workspace.close();

    const [us] = (await served({ folder, others: 'any' })).workspace.others;
    await eventually(() => expect(us.job('waits').status).toBe('Completed'));
    const { logFiles } = await reader.get(`/history/v1.0${US}/runs/waits/details`);
    expect((await reader.send('GET', logFiles['user_logs/std_log.txt'])).text).toBe('lab-us\n');
  });
});

describe('a profile of faults', () => {
  const profile = parseFaults('errors=20%, Lab-EU:outage=quota:10s-2m,lab-eu:errors=0');

  it('addresses a workspace by name', () => {
    expect(faultsOf(profile, 'local')).toMatchObject({ errors: 0.2, outage: undefined });
    expect(faultsOf(profile, 'lab-eu')).toMatchObject({ errors: 0, outage: 'quota', outageFromMs: 10_000 });
  });

  it('is refused for a workspace that is not there, or for too much in one', () => {
    expect(() => checkAddressees(profile, ['local', 'lab-ue'])).toThrow('no workspace named lab-eu');
    expect(() => parseFaults('errors=60%,lab-eu:lost=60%')).toThrow('is not a fault');
  });
});
