// What packs gain. Each table has the same batch without `pack` beside it, and ideal workers on a queue.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { VirtualClock } from '../../dist/test/support/doubles/virtual-clock.js';
import { time } from './commands.mjs';
import { diskStore } from './growth.mjs';
import { idealWorkers, playwright } from './pack-work.mjs';
import { remoteAzure } from './remote-azure.mjs';
import { amlherdOn, azureOn } from './rig.mjs';

const HOUR = 3_600_000;
const seconds = (ms) => `${Math.round(ms / 1000)} s`;
const times = (figure, floor) => (figure / floor).toFixed(3);
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

async function runBatch(clock, azure, { count, nodes }, pack, options) {
  const amlherd = amlherdOn(clock, azure, options);
  const summary = await clock.run(
    amlherd.start(count, nodes, (plain) => ({ ...plain, pack, tolerate: '1%' })).then(amlherd.finish),
  );
  amlherd.host.stop();
  assert.equal(summary.state, 'succeeded');
  return { ...summary, ms: Date.parse(summary.endedAt) - Date.parse(summary.createdAt) };
}

/** The workspace is in another process, so the memory is amlherd's own. It is the process's peak: packs go first. */
export async function short({ count, only }) {
  const work = { lengths: '10 s', failing: 0.01 };
  const size = { count, nodes: 500 };
  async function contender(name, pack) {
    const folder = mkdtempSync(join(tmpdir(), 'amlherd-bench-'));
    const clock = new VirtualClock();
    const azure = remoteAzure(clock, folder, { work, unrelated: 0 });
    const { ms, attempts } = await runBatch(clock, azure, size, pack, { store: diskStore(folder) });
    rmSync(folder, { recursive: true });
    const memory = pack ? `${Math.round(process.resourceUsage().maxRSS / 1024)} MB` : '';
    return row(name, ms, { jobs: attempts, writes: azure.writes(), 'peak memory': memory });
  }
  const row = (name, ms, more) => ({
    '': name,
    items: count,
    time: seconds(ms),
    'times the floor': times(ms, idealWorkers(work, size).workMs / size.nodes),
    ...more,
  });
  return [
    await contender('pack: auto', 'auto'),
    ...(only ? [] : [await contender('unpacked')]),
    row('ideal workers', idealWorkers(work, size).ms, { jobs: size.nodes, writes: '', 'peak memory': '' }),
  ];
}

export async function preempted({ seeds, pack }) {
  const size = { count: 100_000, nodes: 500 };
  const rows = [];
  for (const seed of seeds) {
    const work = { lengths: 'heavy-tailed', preempted: 0.05, seed };
    const clock = new VirtualClock();
    const runs = new Uint8Array(size.count);
    const azure = azureOn(clock, { unrelated: 0, script: playwright(work, (item) => runs[item]++) });
    const { ms, attempts } = await runBatch(clock, azure, size, pack);
    const lost = azure.jobs().filter(({ status }) => status !== 'Completed').length;
    const idealMs = idealWorkers(work, size).ms;
    rows.push({
      seed,
      time: seconds(ms),
      'ideal workers': seconds(idealMs),
      ratio: times(ms, idealMs),
      jobs: attempts,
      preempted: lost,
      // A preemption cuts off one item. Any further run would be of an item that had ended.
      'runs beyond those': Math.max(0, runs.reduce((a, b) => a + b, 0) - size.count - lost),
    });
  }
  return [
    ...rows,
    {
      ...Object.fromEntries(Object.keys(rows[0]).map((key) => [key, ''])),
      seed: 'median',
      ratio: median(rows.map(({ ratio }) => ratio)),
    },
  ];
}

/** A node is held from its job's creation to its end. The floor is all work over eight GPUs. */
export async function gpus({ only }) {
  const work = { lengths: '10 to 60 min' };
  const size = { count: 800, nodes: 10, lanes: 8 };
  const ideal = idealWorkers(work, size);
  const row = (name, ms, nodeMs, jobs) => ({
    '': name,
    time: `${(ms / HOUR).toFixed(1)} h`,
    'node-hours': (nodeMs / HOUR).toFixed(1),
    'times the floor': times(nodeMs, ideal.workMs / size.lanes),
    jobs,
  });
  const rows = [];
  for (const pack of [{ gpus: 1 }, ...(only ? [] : [undefined])]) {
    const clock = new VirtualClock();
    const azure = azureOn(clock, { unrelated: 0, work });
    const { ms, attempts } = await runBatch(clock, azure, size, pack);
    const nodeMs = azure.jobs().reduce((sum, { createdAt, endedAt }) => sum + endedAt - createdAt, 0);
    rows.push(row(pack ? 'pack: {gpus: 1}' : 'unpacked', ms, nodeMs, attempts));
  }
  return [...rows, row('ideal workers', ideal.ms, ideal.nodeMs, size.nodes)];
}

/** On the real clock. The contenders take turns, so that a busy spell of the machine meets them all. */
export function commands({ only }) {
  const folder = mkdtempSync(join(tmpdir(), 'amlherd-bench-'));
  const batch = {
    job: { command: 'true ${{inputs.n}}', environment: 'azureml:env:1' },
    matrix: { n: { from: 1, to: 10_000, step: 1 } },
  };
  writeFileSync(join(folder, 'packed.json'), JSON.stringify({ ...batch, pack: 'auto' }));
  writeFileSync(join(folder, 'unpacked.json'), JSON.stringify(batch));
  writeFileSync(join(folder, 'numbers'), [...Array(10_000).keys()].join('\n'));
  const contenders = {
    'pack: auto': 'amlherd run packed.json --local',
    'GNU parallel': 'parallel --will-cite -j4 true :::: numbers',
    'xargs -P': 'xargs -P4 -n1 -a numbers true',
  };
  const rounds = [1, 2, 3].map(() => Object.values(contenders).map((command) => time(folder, command)));
  const medians = Object.keys(contenders).map((name, at) => [name, median(rounds.map((round) => round[at]))]);
  if (!only) medians.push(['unpacked, timed once', time(folder, 'amlherd run unpacked.json --local')]);
  rmSync(folder, { recursive: true });
  return medians.map(([name, ms]) => ({
    '': name,
    time: `${(ms / 1000).toFixed(1)} s`,
    'times GNU parallel': times(ms, medians[1][1]),
  }));
}
