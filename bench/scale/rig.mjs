// The real orchestrator, ledger and client, against the simulated workspace, on a virtual clock.
import { fixedCredential } from '../../dist/src/azureml/auth/tokens.js';
import { Workspace } from '../../dist/src/azureml/workspace.js';
import { herdOf } from '../../dist/src/batches/herd.js';
import { seededRandom } from '../../dist/src/core/base/random.js';
import { loadApp } from '../../dist/src/hosting/functions-host/app.js';
import { Host } from '../../dist/src/hosting/functions-host/host.js';
import { Ledger } from '../../dist/src/ledger/ledger.js';
import { parseBatch } from '../../dist/src/spec/read-batch.js';
import { failures, simulatedWorkspace } from '../../dist/test/support/doubles/azure.js';
import { MemoryStore } from '../../dist/test/support/doubles/memory-store.js';
import { playwright } from './pack-work.mjs';

export const MINUTE = 60_000;
export const LAG_MS = 30_000;
export const FAULTS = { throttle: true, latencyMs: 1000, lagMs: LAG_MS, pageSize: 50 };

const app = await loadApp(() => import('../../dist/functions/index.js'));
const { orchestrationsOf } = await import('../../dist/functions/services.js');

const between = (low, high) => (draw) => (low + draw * (high - low)) * MINUTE;
export const DURATIONS = {
  '10 to 60 min': between(10, 60),
  '1 to 6 min': between(1, 6),
  '30 to 90 s': between(0.5, 1.5),
  // Pareto with shape 1.2 from 10 minutes, cut off at 12 hours. Its mean is about 39 minutes.
  'heavy-tailed': (draw) => Math.min(10 / (1 - draw) ** (1 / 1.2), 720) * MINUTE,
};

/** An attempt's fate follows from its item and number alone, so every contender gets the same draws. */
export function fates({ durations, failing = 0 }) {
  return (item, attempt) => {
    const random = seededRandom(item * 16 + attempt);
    return { ms: Math.round(DURATIONS[durations](random())), fails: random() < failing };
  };
}

/** Azure's published buckets, 1 s for a PUT, listings of 50 that lag by 30 s, and 50,000 unrelated jobs. */
export function azureOn(
  clock,
  { stranger = 0, slots, unrelated = 50_000, work, script = work && playwright(work), ...jobs },
) {
  const fateOf = fates(jobs);
  const azure = simulatedWorkspace({
    clock,
    slots,
    random: seededRandom(1),
    faults: { ...FAULTS, stranger },
    script:
      script ??
      (({ variables }) => {
        const { ms, fails } = fateOf(Number(variables.AMLHERD_ITEM), Number(variables.AMLHERD_ATTEMPT));
        return { phases: [['Running', ms]], end: fails ? failures.programExit(1) : 'Completed' };
      }),
  });
  for (let at = 0; at < unrelated; at++) azure.addJob(`unrelated-${at}`);
  return azure;
}

export const jobsOf = (azure) => azure.jobs().filter(({ name }) => !name.startsWith('unrelated-'));

export function amlherdOn(clock, azure, { store = new MemoryStore(), ...hooks } = {}) {
  const random = seededRandom(2);
  const { id, endpoint, httpClient, token } = azure;
  const workspace = new Workspace({
    workspace: id,
    endpoint,
    httpClient,
    credential: fixedCredential(token),
    clock,
    random,
  });
  const services = {
    ledger: new Ledger(store),
    clock,
    random,
    defaultWorkspace: () => id,
    connect: async () => workspace,
    publish: async () => {},
  };
  const host = new Host(app, { clock, extraInputs: { services }, ...hooks });
  const herd = herdOf({ ...services, orchestrations: orchestrationsOf(host.client) });
  return {
    host,
    herd,
    /** `shape` may make another batch of the plain one. */
    async start(count, concurrency, shape = (plain) => plain) {
      const job = {
        command: 'python train.py --n ${{inputs.n}}',
        environment: 'azureml:env:1',
        compute: 'azureml:gpu',
      };
      const batch = parseBatch(shape({ job, matrix: { n: { from: 1, to: count, step: 1 } }, concurrency }));
      return (await herd.start({ batch })).id;
    },
    async finish(batch) {
      for (;;) {
        const summary = await herd.get(batch);
        if (summary.endedAt) return summary;
        await clock.sleep(10 * MINUTE);
      }
    },
  };
}
