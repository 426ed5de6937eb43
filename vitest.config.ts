// One project for each tier of docs/testing.md.
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const common = { setupFiles: ['test/support/setup.ts'], testTimeout: 120_000, hookTimeout: 120_000, unstubEnvs: true };

/** Stories of several real processes on the real clock. */
const PROCESSES = [
  'test/cli/{az-habits,control,crashes,settings,workspace}.test.ts',
  'test/deployment/live.test.ts',
  'test/ledger/file-store.test.ts',
  'test/library.test.ts',
  'test/merge/example.test.ts',
  'test/results/command-line.test.ts',
  'test/runner/pull-request.test.ts',
  'test/secrets/{example,node-fetcher,planted}.test.ts',
  'test/service/serve.test.ts',
];

/** A process has one Functions app, and these make their own. */
const OWN_APP = 'test/host/{orchestrations,triggers}.test.ts';

const FOLDERS = {
  browser: { expect: { poll: { timeout: 60_000 } } },
  engine: { globalSetup: 'test/engine/build.ts', testTimeout: 420_000 },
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
    exclude: [...PROCESSES, OWN_APP, ...Object.keys(FOLDERS).map((name) => `test/${name}/**`)],
    isolate: false,
  },
  host: { include: [OWN_APP] },
  processes: { include: PROCESSES },
  bench: { include: ['bench/scale/*.bench.ts'], globalSetup: 'test/engine/build.ts' },
  ...Object.fromEntries(
    Object.entries(FOLDERS).map(([name, options]) => [name, { include: [`test/${name}/*.test.ts`], ...options }]),
  ),
};

export default defineConfig({
  test: {
    maxWorkers: Math.min(availableParallelism(), 8),
    projects: Object.entries(TIERS).map(([name, options]) => ({ test: { ...common, name, ...options } })),
  },
});
