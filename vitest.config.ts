import { defineConfig } from 'vitest/config';

const common = { setupFiles: ['test/support/setup.ts'], testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...common,
          name: 'fast',
          include: ['test/**/*.test.ts'],
          exclude: [
            'test/browser/**',
            'test/engine/**',
            'test/frameworks/**',
            'test/infra/**',
            'test/package/**',
            'test/mlflow/**',
          ],
        },
      },
      {
        test: {
          ...common,
          name: 'browser',
          include: ['test/browser/*.test.ts'],
          expect: { poll: { timeout: 60_000 } },
        },
      },
      { test: { ...common, name: 'mlflow', include: ['test/mlflow/*.test.ts'] } },
      { test: { ...common, name: 'bench', include: ['bench/scale/*.bench.ts'], globalSetup: 'test/engine/build.ts' } },
      { test: { ...common, name: 'infra', include: ['test/infra/*.test.ts'] } },
      // npm must reach its registry, so this one guards only the programs that it has installed.
      { test: { name: 'package', include: ['test/package/*.test.ts'], testTimeout: 420_000 } },
      { test: { ...common, name: 'frameworks', include: ['test/frameworks/*.test.ts'], testTimeout: 300_000 } },
      {
        test: {
          ...common,
          name: 'engine',
          include: ['test/engine/*.test.ts'],
          globalSetup: 'test/engine/build.ts',
          testTimeout: 420_000,
        },
      },
    ],
  },
});
