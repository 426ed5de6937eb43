// What a large table of rows costs, from its file to its results. Memory is the process's peak, so each runs afresh.
import { spawnSync } from 'node:child_process';
import { appendFileSync, createReadStream, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { fileURLToPath } from 'node:url';
import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { hashLocalFiles } from '../../dist/src/azureml/assets/upload.js';
import { countPages } from '../../dist/src/core/state/page.js';
import { findHead } from '../../dist/src/engine/heads/lookup.js';
import { changePage } from '../../dist/src/engine/pages/pages.js';
import { Ledger } from '../../dist/src/ledger/ledger.js';
import { FileStore } from '../../dist/src/ledger/stores/file-store.js';
import { parseBatch, readBatch } from '../../dist/src/spec/read-batch.js';
import { systemClock } from '../../dist/src/support/clock.js';
import { VirtualClock } from '../../dist/test/support/doubles/virtual-clock.js';
import { diskStore } from './growth.mjs';
import { remoteAzure } from './remote-azure.mjs';
import { amlherdOn, azureOn } from './rig.mjs';

const MAIN = fileURLToPath(new URL('../../dist/bin/main.js', import.meta.url));
const JOB = { command: 'python score.py ${{inputs.id}}', environment: 'azureml:env:1', compute: 'azureml:gpu' };
const DURATIONS = { durations: '30 to 90 s' };

const folder = mkdtempSync(join(tmpdir(), 'amlherd-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));

const cpuOf = ({ userCPUTime, systemCPUTime }) => (userCPUTime + systemCPUTime) / 1e6;
const peakOf = ({ maxRSS }) => `${Math.round(maxRSS / 1024)} MB`;

/** Each row has `width` bytes. The file is written in parts, which keeps it out of the measured memory. */
function writeTable(name, count, width) {
  const path = join(folder, name);
  const row = (id) => `${`${id % 10 ** (width - 3)},`.padEnd(width - 1, 'x')}\n`;
  writeFileSync(path, 'id,text\n');
  for (let first = 0; first < count; first += 1000) {
    appendFileSync(path, Array.from({ length: 1000 }, (_, at) => row(first + at)).join(''));
  }
  return path;
}

/** Reads and hashes a file as `run` does, and then runs every job. */
export async function toTheEnd({ count }) {
  const rows = writeTable('rows.csv', count, 1000);
  const [clock, store] = [new VirtualClock(), diskStore(folder)];
  const amlherd = amlherdOn(clock, remoteAzure(clock, folder, DURATIONS), { store });
  const before = cpuOf(process.resourceUsage());
  const start = async () => {
    const batch = await readBatch({ job: JOB, rows, concurrency: 1000 });
    return (await clock.run(amlherd.herd.start({ batch, content: await hashLocalFiles(batch) }))).id;
  };
  const { counts } = await clock.run(amlherd.finish(await start()));
  const usage = process.resourceUsage();
  return [
    {
      rows: count,
      succeeded: counts.succeeded,
      'ledger bytes read a job': Math.round(store.bytesRead / count),
      'CPU a job': `${(((cpuOf(usage) - before) * 1000) / count).toFixed(2)} ms`,
      'peak memory': peakOf(usage),
    },
  ];
}

/** The service reads these tables from a datastore at once, on the real clock, until each batch has a job or has failed. */
export async function fromDatastore({ tables, count, width }) {
  const names = Array.from({ length: tables }, (_, at) => basename(writeTable(`rows-${at}.csv`, count, width)));
  const azure = azureOn(systemClock, { ...DURATIONS, unrelated: 0 });
  // The simulated workspace would hold the files in this process's memory.
  const sendRequest = async (request) => {
    const name = basename(new URL(request.url).pathname);
    if (!names.includes(name)) return azure.httpClient.sendRequest(request);
    const path = join(folder, name);
    const headers = createHttpHeaders({ 'content-length': statSync(path).size, 'x-ms-blob-type': 'BlockBlob' });
    const end = Number(request.headers.get('range')?.split('-')[1] ?? Infinity);
    return {
      request,
      status: end < Infinity ? 206 : 200,
      headers,
      ...(request.method === 'GET' && { readableStreamBody: createReadStream(path, { end }) }),
    };
  };
  const { id, endpoint, token } = azure;
  const store = new FileStore(join(folder, 'ledger'));
  const { herd } = amlherdOn(systemClock, { id, endpoint, token, httpClient: { sendRequest } }, { store });
  const outcomeOf = async (name) => {
    const batch = parseBatch({
      job: JOB,
      rows: `azureml://datastores/workspaceblobstore/paths/${name}`,
      concurrency: 1,
    });
    for (const { id } = await herd.start({ batch }); ; await systemClock.sleep(50)) {
      const { state, attempts, counts } = await herd.get(id);
      if (attempts > 0 || state === 'failed') return attempts > 0 ? `${counts.total} items` : 'refused';
    }
  };
  const [delay, began, before] = [monitorEventLoopDelay(), performance.now(), cpuOf(process.resourceUsage())];
  delay.enable();
  const outcomes = await Promise.all(names.map(outcomeOf));
  const usage = process.resourceUsage();
  return [
    {
      tables: `${tables} of ${count} rows, ${(count * width) / 1e6} MB`,
      outcome: outcomes.join(', '),
      time: `${((performance.now() - began) / 1000).toFixed(1)} s`,
      CPU: `${(cpuOf(usage) - before).toFixed(1)} s`,
      'event loop held': `${Math.round(delay.max / 1e6)} ms`,
      'peak memory': peakOf(usage),
    },
  ];
}

/** What the command used. One that ends otherwise than expected measures nothing, so it throws. */
function amlherd(command, status = 0) {
  const report = `import{writeSync as w}from'node:fs';process.on('exit',()=>w(3,JSON.stringify(process.resourceUsage())))`;
  const args = ['--import', `data:text/javascript,${report}`, MAIN, ...command.split(' ')];
  const env = { ...process.env, AMLHERD_HOME: join(folder, 'home'), AMLHERD_OWNER: 'bench' };
  const result = spawnSync(process.execPath, args, { cwd: folder, env, stdio: ['ignore', 'ignore', 'pipe', 'pipe'] });
  if (result.status !== status) throw new Error(`${command}: exit status ${result.status}\n${result.stderr}`);
  return JSON.parse(result.output[3]);
}

function writeBatch(name, count, width) {
  const batch = { job: { ...JOB, command: 'true ${{inputs.id}}' }, metric: { name: 'loss', goal: 'minimize' } };
  writeFileSync(
    join(folder, `${name}.json`),
    JSON.stringify({ ...batch, rows: writeTable(`${name}.csv`, count, width) }),
  );
  return `${name}.json`;
}

/** Stores the latest batch's pages with a value for each item, in an order that has nothing to do with the pages. */
async function fill() {
  const ledger = new Ledger(new FileStore(join(folder, 'home', 'ledger')));
  const head = await findHead(ledger, '@latest', 'bench');
  const { id, revision, createdAt: at, total } = head;
  const succeed = (item) => {
    const job = `${id}-${item.number}-1`;
    const attempts = [{ job, revision, target: '', recordedAt: at, startedAt: at, status: 'Completed', end: { at } }];
    Object.assign(item, { state: 'succeeded', attempts, reading: { job, value: (item.number * 7919) % total } });
  };
  for (let page = 0; page < countPages(total); page++)
    await changePage(ledger, head, page, ({ items }) => items.forEach(succeed));
}

export async function commandLine() {
  const listings = ['rank', 'item'].flatMap((order) =>
    ['table', 'json', 'csv'].map((format) => `results @latest --order ${order} --format ${format}`),
  );
  const [small, large] = [[], []];
  for (const [count, usages] of [
    [10_000, small],
    [100_000, large],
  ]) {
    usages.push(amlherd(`run ${writeBatch(`rows-${count}`, count, 1000)} --local --timeout 1ms`, 4));
    await fill();
    usages.push(...listings.map((command) => amlherd(command)));
  }
  const shown = (usage) => `${cpuOf(usage).toFixed(1)} s, ${peakOf(usage)}`;
  return ['run, until it is accepted', ...listings].map((command, at) => ({
    command,
    '10,000 rows: CPU, memory': shown(small[at]),
    '100,000 rows': shown(large[at]),
    'CPU ratio': (cpuOf(large[at]) / cpuOf(small[at])).toFixed(1),
  }));
}

export function refusedFile() {
  const usage = amlherd(`plan ${writeBatch('long', 20_000_000, 8)}`, 2);
  const baseline = amlherd(`plan ${writeBatch('short', 1000, 8)} --limit 1`);
  const CPU = `${cpuOf(usage).toFixed(1)} s, against ${cpuOf(baseline).toFixed(1)} s to plan 1,000 rows`;
  return [{ work: 'refuse 20 million rows, 160 MB', CPU, 'peak memory': peakOf(usage) }];
}
