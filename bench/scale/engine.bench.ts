// 10,000 simulated jobs on Microsoft's Durable engine over Azurite, on the real clock, with the storage operations that
// they take. It borrows the engine tier's harness, and so runs under Vitest: npm run bench:engine
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { deploy } from '../../test/tiers/engine/deployment.ts';

const JOBS = 10_000;
const IDLE_MS = 120_000;
const MONTH_MS = 30 * 86_400_000;

/** Assumed prices in dollars for 10,000 operations. Put in your region's. */
const PRICES = { 'blob writes and lists': 0.05, 'blob reads': 0.004, queue: 0.004, table: 0.00036 };

/** The engine tier polls faster than host.json says, which would be counted here. */
const DEPLOYED_INTERVALS = {
  AzureWebJobs__extensions__durableTask__storageProvider__maxQueuePollingInterval: '00:00:02',
  AzureWebJobs__extensions__queues__maxPollingInterval: '00:00:02',
};

function kindOf(service, { method, url }) {
  if (service !== 'Blob') return service.toLowerCase();
  const isDear = (method === 'PUT' && !url.includes('comp=lease')) || url.includes('comp=list');
  return isDear ? 'blob writes and lists' : 'blob reads';
}

/** The same storage account, behind proxies that count what passes. */
async function counted(connection, counts) {
  let through = connection;
  for (const [, service, origin] of connection.matchAll(/(\w+)Endpoint=(http:\/\/[^/]+)/g)) {
    const proxy = createServer((request, response) => {
      counts[kindOf(service, request)] += 1;
      const onward = forward(origin + request.url, { method: request.method, headers: request.headers }, (reply) => {
        reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      });
      request.pipe(onward.on('error', () => response.destroy()));
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    through = through.replace(origin, `http://127.0.0.1:${proxy.address().port}`);
  }
  return through;
}

it('runs 10,000 jobs on the real engine', { timeout: 3_600_000 }, async ({ onTestFinished }) => {
  const counts = Object.fromEntries(Object.keys(PRICES).map((kind) => [kind, 0]));
  const service = await deploy({
    script: () => ({ phases: [['Running', 20_000]] }),
    adjust: async (settings) => ({
      ...settings,
      ...DEPLOYED_INTERVALS,
      AzureWebJobsStorage: await counted(settings.AzureWebJobsStorage, counts),
    }),
  });
  onTestFinished(service.stop);
  async function measure(work) {
    const before = { ...counts };
    await work();
    return Object.keys(PRICES).map((kind) => ({ kind, operations: counts[kind] - before[kind] }));
  }

  await sleep(30_000);
  const idle = await measure(() => sleep(IDLE_MS));
  const began = Date.now();
  let summary = {};
  const busy = await measure(async () => {
    const job = { command: 'python train.py', environment: 'azureml:env:1' };
    const body = JSON.stringify({ job, matrix: { n: { from: 1, to: JOBS, step: 1 } }, concurrency: 2000 });
    const { id } = await (await service.fetch('/api/batches', { method: 'POST', body })).json();
    while (!summary.endedAt)
      summary = await sleep(5000).then(async () => (await service.fetch(`/api/batches/${id}`)).json());
  });

  expect(summary).toMatchObject({ state: 'succeeded', attempts: JOBS });
  expect(service.azure.jobs()).toHaveLength(JOBS);
  const dollars = (kind, operations) => ((operations * PRICES[kind]) / 10_000).toFixed(4);
  console.log(`${JOBS} jobs in ${Math.round((Date.now() - began) / 1000)} s`);
  console.table(
    busy.map(({ kind, operations }, at) => {
      const monthly = Math.round((idle[at].operations * MONTH_MS) / IDLE_MS);
      const batch = { 'a job': (operations / JOBS).toFixed(3), 'the batch, $': dollars(kind, operations) };
      return { kind, ...batch, 'an idle month': monthly, 'that month, $': dollars(kind, monthly) };
    }),
  );
});
