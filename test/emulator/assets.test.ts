import { ContainerClient } from '@azure/storage-blob';
import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { MLFLOW, served, simulated } from './support.ts';

async function defaultContainer({ get, send }, options) {
  const { protocol, endpoint, accountName, containerName } = (await get('datastores/workspaceblobstore')).properties;
  const { sasToken } = (await send('POST', 'datastores/workspaceblobstore/listSecrets')).body;
  return new ContainerClient(
    `${protocol}://${endpoint}/${accountName}/${containerName}?${sasToken}`,
    undefined,
    options,
  );
}

describe.each([
  ['on a socket', async () => defaultContainer(await served())],
  ['as an httpClient', (at = simulated()) => defaultContainer(at, { httpClient: at.workspace.httpClient })],
])('blobs, through the storage SDK %s', (_transport, open) => {
  it('are uploaded in blocks, and read by range', async () => {
    const blob = (await open()).getBlockBlobClient('a b/ü&.txt');
    await blob.uploadData(Buffer.from('0123456789'), { maxSingleShotSize: 1, blockSize: 4, metadata: { done: 'yes' } });
    expect(await blob.getProperties()).toMatchObject({ contentLength: 10, metadata: { done: 'yes' } });
    expect(`${await blob.downloadToBuffer(3, 4)}`).toBe('3456');
    await expect(blob.download(10)).rejects.toMatchObject({ statusCode: 416 });
    await expect(blob.upload('x', 1, { conditions: { ifNoneMatch: '*' } })).rejects.toMatchObject({
      code: 'BlobAlreadyExists',
    });
  });

  it('are listed by prefix, a page at a time', async () => {
    const container = await open();
    for (const name of ['a/2', 'a/1&', 'a/deep/3', 'ab']) await container.getBlockBlobClient(name).upload('x', 1);
    const pages = [];
    for await (const { segment } of container.listBlobsFlat({ prefix: 'a/' }).byPage({ maxPageSize: 2 })) {
      pages.push(segment.blobItems.map(({ name }) => name));
    }
    expect(pages).toEqual([['a/1&', 'a/2'], ['a/deep/3']]);
  });
});

describe('assets', () => {
  it('signs an address for one container, for a while', async () => {
    const at = simulated();
    const { url } = (await defaultContainer(at)).getBlobClient('missing');
    const status = async (address) => (await at.send('GET', address)).status;
    expect([await status(url), await status(url.replace('azureml-blobstore', 'azureml'))]).toEqual([404, 403]);
    expect(await status(url.replace('missing', '..%2F..%2Fjournal.jsonl'))).toBe(400);
    await at.clock.advance(9 * HOUR);
    expect(await status(url)).toBe(403);
  });

  it('has any environment, unless told which', async () => {
    const latest = 'environments/sklearn/versions?$orderBy=createdtime desc&$top=1';
    expect((await simulated().get(latest)).value).toMatchObject([{ name: '1' }]);
    const { get, send } = simulated({ environments: ['sklearn:9', 'sklearn:2'] });
    expect(await get(latest)).toMatchObject({ value: [{ name: '2' }], nextLink: expect.any(String) });
    expect((await send('GET', 'environments/sklearn/versions/3')).status).toBe(404);
  });

  it("never changes a version's path", async () => {
    const { send, get } = simulated();
    const put = async (dataUri) =>
      (await send('PUT', 'data/d/versions/1', { properties: { dataType: 'uri_folder', dataUri } })).status;
    expect([await put('azureml://a'), await put('azureml://a'), await put('azureml://b')]).toEqual([201, 200, 400]);
    expect((await get('data/d')).properties).toEqual({ latestVersion: '1', nextVersion: '2' });
  });
});

describe('MLflow', () => {
  it('gives last values late, and a long history in pages', async () => {
    const metrics = { loss: Array.from({ length: 1500 }, (_, step) => step), bad: Number.NaN };
    const { put, get, clock } = simulated({ script: () => ({ metrics, metricsLagMs: HOUR }) });
    await put('a');
    await clock.advance(5 * MINUTE);
    const early = (await get(`${MLFLOW}/runs/get?run_id=a`)).run;
    expect([early.info.status, early.data.metrics]).toEqual(['FINISHED', undefined]);

    await clock.advance(HOUR);
    const { data } = (await get(`${MLFLOW}/runs/get?run_id=a`)).run;
    expect(data.metrics).toMatchObject([{ key: 'loss', value: 1499, step: '1499' }, { value: 'NaN' }]);
    const history = `${MLFLOW}/metrics/get-history?run_id=a&metric_key=loss`;
    const { next_page_token } = await get(history);
    expect((await get(`${history}&page_token=${next_page_token}`)).metrics).toHaveLength(501);
  });

  it('lets a script end a nested run of its own, but not its job', async () => {
    const { put, get, send } = simulated();
    await put('a');
    const { experiment_id } = (await get(`${MLFLOW}/runs/get?run_id=a`)).run.info;
    const tags = [{ key: 'mlflow.parentRunId', value: 'a' }];
    const nested = (await send('POST', `${MLFLOW}/runs/create`, { experiment_id, tags })).body.run.info.run_id;
    const finish = async (run_id) =>
      (await send('POST', `${MLFLOW}/runs/update`, { run_id, status: 'FINISHED' })).body.run_info.status;
    expect([await finish(nested), await finish('a')]).toEqual(['FINISHED', 'SCHEDULED']);
  });

  it('searches with AND, and refuses OR', async () => {
    const { put, get, send, clock } = simulated({ script: ({ name }) => ({ metrics: { size: name.length } }) });
    for (const name of ['a', 'bb', 'ccc']) await put(name, { experimentName: 'e' });
    await clock.advance(HOUR);
    const { experiment } = await get(`${MLFLOW}/experiments/get-by-name?experiment_name=e`);
    const search = (filter) =>
      send('POST', `${MLFLOW}/runs/search`, { experiment_ids: [experiment.experiment_id], filter });
    const { body } = await search("attributes.run_id IN ('a', 'bb') AND metrics.size > 1");
    expect(body.runs).toMatchObject([{ info: { run_id: 'bb' } }]);
    expect((await search('metrics.size > 1 OR metrics.size < 1')).status).toBe(400);
  });
});
