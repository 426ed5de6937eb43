// What amlherd itself costs as a batch grows. Run each size in a fresh process: memory is the process's peak.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MemoryStore } from '../../dist/test/support/doubles/memory-store.js';
import { VirtualClock } from '../../dist/test/support/doubles/virtual-clock.js';
import { remoteAzure } from './remote-azure.mjs';
import { amlherdOn } from './rig.mjs';

/** Keeps pages on disk and out of the measured memory. It is synchronous underneath, as a virtual clock needs. */
export function diskStore(folder) {
  const index = new MemoryStore();
  const fileOf = (key) => join(folder, key.replaceAll('/', '.'));
  const store = {
    bytesRead: 0,
    bytesWritten: 0,
    list: (name) => index.list(name),
    delete: (key) => index.delete(key),
    async read(key) {
      const stored = await index.read(key);
      if (!stored) return undefined;
      const text = readFileSync(fileOf(key), 'utf8');
      store.bytesRead += text.length;
      return { etag: stored.etag, text };
    },
    async write(key, text, etag) {
      const written = await index.write(key, '', etag);
      if (written) writeFileSync(fileOf(key), text);
      store.bytesWritten += text.length;
      return written;
    },
  };
  return store;
}

const withOutput = ({ job, ...rest }) => ({
  ...rest,
  job: {
    ...job,
    outputs: { out: { type: 'uri_folder', path: 'azureml://datastores/workspaceblobstore/paths/out/${{name}}/' } },
  },
});

/** A stage whose every item is a row of the next, and as baselines plain batches with the items of each of the two. */
const SHAPES = {
  withOutput,
  withAddress({ matrix, ...plain }) {
    const address = 'azureml://datastores/workspaceblobstore/paths/out/batch-000000-000000-abcdef--first_1-50000-1/';
    return { ...withOutput(plain), matrix: { ...matrix, from_item: ['50000'], from_outputs_out: [address] } };
  },
  staged(plain) {
    const { concurrency, ...first } = withOutput(plain);
    return { concurrency, stages: { first, second: { job: first.job, rows: { stage: 'first' } } } };
  },
};

export async function growth({ count, shape }) {
  const folder = mkdtempSync(join(tmpdir(), 'amlherd-bench-'));
  const clock = new VirtualClock();
  const store = diskStore(folder);
  let events = 0;
  const onEpisode = ({ history }) => {
    events = Math.max(events, history.length);
  };
  const amlherd = amlherdOn(clock, remoteAzure(clock, folder, { durations: '30 to 90 s' }), { store, onEpisode });
  const before = process.cpuUsage();
  const { counts } = await clock.run(amlherd.start(count, 1000, SHAPES[shape]).then(amlherd.finish));
  const { user, system } = process.cpuUsage(before);
  amlherd.host.stop();
  rmSync(folder, { recursive: true });
  return [
    {
      items: counts.total,
      succeeded: counts.succeeded,
      'CPU an item': `${((user + system) / 1000 / counts.total).toFixed(2)} ms`,
      'ledger bytes written an item': Math.round(store.bytesWritten / counts.total),
      'ledger bytes read an item': Math.round(store.bytesRead / counts.total),
      'peak memory': `${Math.round(process.resourceUsage().maxRSS / 1024)} MB`,
      'longest history': `${events} events`,
    },
  ];
}
