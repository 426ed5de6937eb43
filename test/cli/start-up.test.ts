import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';

/** The files and packages that loading these files loads at once. */
function loadedBy(...files) {
  const loaded = new Set(files);
  for (const file of loaded) {
    const text = file.endsWith('.ts') ? readFileSync(file, 'utf8') : '';
    for (const [, target] of text.matchAll(/^(?:import|export) (?!type )[^;]*? from '([^']+)'/gm)) {
      loaded.add(target.startsWith('.') ? join(dirname(file), target) : target);
    }
  }
  return [...loaded];
}

it("`status` starts without the shell's parser", () => {
  expect(loadedBy('src/cli/commands/start/plan.ts')).toContain('unbash');
  expect(loadedBy('src/cli/main.ts', 'src/cli/commands/look/status.ts', 'src/client/backend.ts')).not.toContain(
    'unbash',
  );
});

it("`status` starts without the cluster frameworks and the local workspace's gateway", () => {
  const loaded = loadedBy('src/cli/main.ts', 'src/cli/commands/look/status.ts', 'src/client/backend.ts');
  expect(loaded.filter((file) => /frameworks|gateway/.test(file))).toEqual([]);
});

it('`status` starts without the code that makes pages', () => {
  expect(loadedBy('src/batches/queries/reader.ts')).toContain('src/core/batch/layout.ts');
  const loaded = loadedBy('src/cli/main.ts', 'src/cli/commands/look/status.ts');
  expect(loaded.filter((file) => /engine.(pages.pages|specs.revisions)|batch.layout/.test(file))).toEqual([]);
});
