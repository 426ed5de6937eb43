// One project for each tier of docs/internals/testing.md.
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const common = { setupFiles: ['test/support/setup.ts'], testTimeout: 120_000, hookTimeout: 120_000, unstubEnvs: true };

/** Stories of several real processes on the real clock, and what else is too slow to run on three versions of Node. */
const PROCESSES = [
  'test/cli/{az-habits,control,crashes,housekeeping,live-suite,notify,pull-request,repro,results,settings,shared-cluster,workspace}.test.ts',
  'test/cli/{bad-input,ranking,refusals,retry,run}.test.ts',
  'test/engine/{then/example,stages/examples,workspaces/example}.test.ts',
  'test/hosting/{serve,started-by-data,takeover}.test.ts',
  'test/hosting/functions-host/triggers.test.ts',
  'test/ledger/file-store.test.ts',
  'test/library/library.test.ts',
  'test/on-node/{node-fetcher,planted}.test.ts',
  'test/simulation/more-seeds.test.ts',
];

/** A process has one Functions app, and these make their own. */
const OWN_APP = ['test/hosting/functions-host/orchestrations.test.ts', 'test/simulation/simulation.test.ts'];

const FOLDERS = {
  browser: { expect: { poll: { timeout: 60_000 } } },
  engine: { globalSetup: 'test/tiers/engine/build.ts', testTimeout: 420_000 },
  frameworks: { testTimeout: 300_000 },
  infra: {},
  mlflow: {},
  // npm must reach its registry, so this one guards only the programs that it has installed.
  package: { setupFiles: [], testTimeout: 420_000 },
};

const TIERS = {
  // Its files share a process, since loading the app takes longer than most of them do.
  fast: {
    include: ['test/**/*.test.ts'],
    exclude: [...PROCESSES, ...OWN_APP, 'test/tiers/**'],
    isolate: false,
  },
  host: { include: OWN_APP },
  processes: { include: PROCESSES },
  bench: { include: ['bench/scale/*.bench.ts'], globalSetup: 'test/tiers/engine/build.ts' },
  ...Object.fromEntries(
    Object.entries(FOLDERS).map(([name, options]) => [name, { include: [`test/tiers/${name}/*.test.ts`], ...options }]),
  ),
};

export default defineConfig({
  test: {
    maxWorkers: Math.min(availableParallelism(), 8),
    projects: Object.entries(TIERS).map(([name, options]) => ({ test: { ...common, name, ...options } })),
  },
});
