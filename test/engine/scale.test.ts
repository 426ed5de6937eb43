// These guard counts. Times are the benchmarks' business.
import { expect, it } from 'vitest';
import { checkAndUpload } from '../../src/batches/intake/check-and-upload.ts';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { hint } from '../../src/engine/hint.ts';
import { readBatch } from '../../src/spec/read-batch.ts';
import { scripts } from '../support/doubles/azure.ts';
import { scratch } from '../support/scratch.ts';
import { brief, byAttempt, items, JOB, world } from '../support/world.ts';

const AZURE = { throttle: true, latencyMs: SECOND, lagMs: 30 * SECOND };
const long = () => scripts.completes(10 * HOUR);
const reads = (azure) => (azure.requests()['job.get'] ?? 0) + (azure.requests()['job.list'] ?? 0);

it.each([0, 0.5])(
  'creates 1,000 jobs with one write each, when a stranger takes %d of the budget',
  async (stranger) => {
    const { start, until, azure } = world({ script: long, faults: { ...AZURE, stranger } });
    await until(await start(items(1000, { concurrency: 1000 })), ({ attempts }) => attempts === 1000);

    const requests = azure.requests();
    expect(azure.jobs()).toHaveLength(1000);
    expect(requests.throttled).toBeLessThan(requests.total / 100);
    expect(requests['job.put']).toBeLessThanOrEqual(1000 + requests.throttled);
  },
);

it('writes local code once, however many jobs run it', async () => {
  const { clock, azure, services, herd, finish } = world({ script: brief() });
  const job = { ...JOB, code: scratch({ 'train.py': 'print(1)' }) };
  const batch = await checkAndUpload(await services.connect(), await readBatch(items(200, { job })), {});
  await finish((await clock.run(herd.start({ batch }))).id);
  expect(azure.requests()).toMatchObject({ 'job.put': 200, 'asset.write': 2, 'blob.write': 1 });
});

it('spends no attempt on a 429', async () => {
  const { run, azure } = world();
  azure.inject({ kind: 'job.put', fault: { status: 429, retryAfterSeconds: 20 }, times: 30 });
  expect(await run(items(10, { retry: { attempts: 1 } }))).toMatchObject({ state: 'succeeded', attempts: 10 });
});

it('reads once for 50 jobs in a look, once a second by name and once for an event, whatever the workspace holds', async () => {
  const { start, azure, clock, services, orchestrations } = world({ script: long, faults: AZURE });
  for (let at = 0; at < 10_000; at++) azure.addJob(`unrelated-${at}`);
  const id = await start(items(1000, { concurrency: 1000, poll: '1m' }));
  await clock.advance(8 * MINUTE);
  const before = reads(azure);
  const listedBefore = azure.requests()['job.list'];
  // Each job is due to be fetched by name after 1,000 seconds, and so once in this time.
  await clock.advance(17 * MINUTE);
  expect(reads(azure) - before).toBeLessThanOrEqual(17 * (1000 / 50) + 17 * 60);
  expect(azure.requests()['job.list'] - listedBefore).toBeLessThanOrEqual(17 * (1000 / 50));

  const beforeEvent = azure.requests();
  await hint({ ...services, orchestrations }, `${id}-7-1`);
  await clock.advance(SECOND);
  expect(azure.requests()).toMatchObject({ total: beforeEvent.total + 1, 'job.list': beforeEvent['job.list'] });
});

it('runs a 3,000-point grid as one batch with one ranking, in short histories that hold no item', async () => {
  let longest = [];
  const onEpisode = ({ history }) => {
    if (history.length > longest.length) longest = [...history];
  };
  const script = byAttempt(({ item }) => ({ phases: [['Running', SECOND]], metrics: { loss: Math.abs(item - 2345) } }));
  const { start, finish, store } = world({ script, host: { onEpisode } });
  const write = store.write.bind(store);
  let bytes = 0;
  store.write = (key, text, etag) => {
    bytes += text.length;
    return write(key, text, etag);
  };
  const id = await start(items(3000, { concurrency: 1000, metric: { name: 'loss', goal: 'minimize' } }));

  expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 3000, best: { item: 2345 } });
  expect(longest.length).toBeLessThan(300);
  expect(JSON.stringify(longest)).toContain('aggregate');
  expect(JSON.stringify(longest)).not.toContain('train.py');
  expect(bytes / 3000).toBeLessThan(10_000);
});
