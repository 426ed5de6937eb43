// One batch over three workspaces. The first has no quota, and the second cannot be reached for two hours.
import assert from 'node:assert/strict';
import { seededRandom } from '../../dist/src/core/base/random.js';
import { scripts, simulatedWorkspace } from '../../dist/test/support/doubles/azure.js';
import { VirtualClock } from '../../dist/test/support/doubles/virtual-clock.js';
import { amlherdOn, FAULTS, fates, MINUTE } from './rig.mjs';

const COUNT = 10_000;
const SLOTS = 250;
const OUTAGE = { outageFromMs: 60 * MINUTE, outageUntilMs: 180 * MINUTE };
const ROLES = ['has no quota', 'is unreachable', 'is well'];
const CASES = [
  { home: 'is well', quota: 'can be read', outage: 'unreachable' },
  { home: 'has no quota', quota: 'is hidden', outage: 'unreachable' },
  { home: 'is unreachable', quota: 'is hidden', outage: 'silent' },
];
const NO_QUOTA = { computes: { gpu: { vmSize: 'STANDARD_NC6S_V3' } }, quota: {} };
const OTHERS = ['lab-eu', '11111111-1111-1111-1111-111111111111/research/lab-us'];

const fateOf = fates({ durations: '10 to 60 min' });

/**
 * When a first-come scheduler with no delays would finish. It is told of both faults, so it sends nothing to the first
 * workspace, and nothing to the second during its outage. It learns of a job that ended there once the outage is over.
 */
function toldOfTheFaults() {
  const slots = [true, false].flatMap((isHit) => Array.from({ length: SLOTS }, () => ({ isHit, freeAt: 0 })));
  for (let item = 0; item < COUNT; item++) {
    const slot = slots.reduce((first, each) => (each.freeAt < first.freeAt ? each : first));
    slot.freeAt += fateOf(item, 1).ms;
    if (slot.isHit && slot.freeAt >= OUTAGE.outageFromMs) slot.freeAt = Math.max(slot.freeAt, OUTAGE.outageUntilMs);
  }
  return Math.max(...slots.map(({ freeAt }) => freeAt));
}

export async function workspaces() {
  const floorMs = toldOfTheFaults();
  const rows = [];
  for (const each of CASES) {
    const { ms, jobs, wasted } = await measure(each);
    rows.push({
      'The home workspace': each.home,
      'The want of quota': each.quota,
      'Connections in the outage': each.outage === 'silent' ? 'hang' : 'are refused',
      Time: `${Math.round(ms / 1000)} s`,
      'Told of the faults': `${Math.round(floorMs / 1000)} s`,
      Ratio: (ms / floorMs).toFixed(3),
      Wasted: `${wasted} of ${jobs} jobs, ${((100 * wasted) / jobs).toFixed(2)}%`,
    });
  }
  return rows;
}

async function measure({ outage, quota, home: role }) {
  const home = ROLES.indexOf(role);
  const clock = new VirtualClock();
  // An item takes as long in any attempt, as it does in the model.
  const script = ({ variables }) => ({ phases: [['Running', fateOf(Number(variables.AMLHERD_ITEM), 1).ms]] });
  const three = [
    { faults: FAULTS, script: scripts.noQuota, ...(quota === 'can be read' && NO_QUOTA) },
    { faults: { ...FAULTS, outage, ...OUTAGE }, script },
    { faults: FAULTS, script },
  ];
  const others = Object.fromEntries(three.toSpliced(home, 1).map((options, at) => [OTHERS[at], options]));
  const azure = simulatedWorkspace({ clock, random: seededRandom(1), ...three[home], others });
  const sites = OTHERS.map((workspace) => ({ workspace })).toSpliced(home, 0, {});
  const targets = sites.map((site) => ({ ...site, compute: 'azureml:gpu', slots: SLOTS }));

  const amlherd = amlherdOn(clock, azure);
  const summary = await clock.run(
    amlherd.start(COUNT, 3 * SLOTS, (plain) => ({ ...plain, targets })).then(amlherd.finish),
  );
  amlherd.host.stop();
  assert.equal(summary.counts.succeeded, COUNT);
  const jobs = [azure, ...Object.values(azure.others)].flatMap((workspace) => workspace.jobs());
  assert.equal(jobs.filter(({ status }) => status === 'Completed').length, COUNT, 'An item completed twice.');
  const ms = Date.parse(summary.endedAt) - Date.parse(summary.createdAt);
  return { ms, jobs: jobs.length, wasted: jobs.length - COUNT };
}
