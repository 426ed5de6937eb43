// What a trigger costs when many blobs land at once. The ledger is in memory, and its requests are counted.
import { MemoryStore } from '../../dist/test/support/doubles/memory-store.js';
import { VirtualClock } from '../../dist/test/support/doubles/virtual-clock.js';
import { amlherdOn, azureOn, MINUTE } from './rig.mjs';

const PREFIX = 'https://lake.blob.core.windows.net/inbox/';

/** The queue extension hands over 16 messages at a time. One at a time, no two events can share a write. */
export async function burst({ count, only }) {
  const rows = [];
  for (const atOnce of only ? [16] : [16, 1]) rows.push(await measure(count, atOnce));
  return rows;
}

async function measure(count, atOnce) {
  const clock = new VirtualClock();
  let requests = 0;
  // A store in memory looks at every record for a listing, so each folder has its own.
  const folders = new Map();
  const counted =
    (method) =>
    (key, ...rest) => {
      const [folder] = key.split('/');
      if (!folders.has(folder)) folders.set(folder, new MemoryStore());
      requests++;
      return folders.get(folder)[method](key, ...rest);
    };
  const store = Object.fromEntries(['read', 'write', 'list', 'delete'].map((method) => [method, counted(method)]));
  const { host, herd } = amlherdOn(clock, azureOn(clock, { durations: '1 to 6 min', unrelated: 0 }), {
    store,
    key: 'k',
  });
  const job = { command: 'python score.py ${{inputs.path}}', environment: 'azureml:env:1', compute: 'azureml:cpu' };
  const put = {
    method: 'PUT',
    headers: { 'x-functions-key': 'k' },
    body: JSON.stringify({ prefix: PREFIX, batch: { job } }),
  };
  await host.fetch(new Request('http://127.0.0.1/api/triggers/score', put));

  async function cost(work) {
    const [before, began] = [requests, process.cpuUsage()];
    await work();
    return `${(requests - before).toLocaleString('en')} requests, ${(process.cpuUsage(began).user / 1e6).toFixed(1)} s of CPU`;
  }
  const deliver = (number) => {
    const data = { url: `${PREFIX}2030/01/01/part-${number % count}.parquet`, eTag: '0x8D4BCC2E4835CD0' };
    const text = JSON.stringify({ eventType: 'Microsoft.Storage.BlobCreated', data });
    return host.deliver('amlherd-blob-events', { id: String(number), text, dequeueCount: 1 });
  };
  const receiving = await cost(async () => {
    // A tenth of the events come twice.
    for (let first = 0; first < count * 1.1; first += atOnce)
      await Promise.all(Array.from({ length: atOnce }, (_, at) => deliver(first + at)));
  });
  await clock.advance(MINUTE);
  const starting = await cost(() => host.fire('sweeper'));
  const items = (await herd.list()).value.map(({ counts }) => counts.total.toLocaleString('en'));
  host.stop();
  return {
    'Messages at a time': atOnce,
    Receiving: receiving,
    'Starting the batch': starting,
    Items: items.join(' + '),
  };
}
