// A whole run of the built command in `npm test`, and so on every version of Node.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { project } from '../support/command-line.ts';

const EXAMPLE = fileURLToPath(new URL('../../examples/first-batch/batch.yml', import.meta.url));

it('runs the example to success, showing its resubmissions and its leaders, and leaves its results on disk', async () => {
  const { amlherd, json, path } = project();
  const run = await amlherd('run', EXAMPLE, '--local', '--set', 'width=16', '--set', 'lr=[1e-4, 1e-3, 3e-2]');
  expect(run.status, run.stderr).toBe(0);
  expect(run.stderr).toMatch(/item 2, attempt 1: program, retrying .* data loader/);
  expect(run.stdout).toMatch(/^succeeded in .*\n3 succeeded; 4 jobs\n/);
  expect(run.stdout).toMatch(/Best by lowest val_loss\n +1\. +0\.\d+ +item 2 +lr=3e-2 width=16\n/);

  const items = await json('results', '--order', 'item');
  expect(items.map(({ attempts }) => attempts.map(({ status }) => status))).toEqual([
    ['Completed'],
    ['Completed'],
    ['Failed', 'Completed'],
  ]);
  expect(items[2]).toMatchObject({ item: 2, params: { lr: '3e-2', width: '16' }, state: 'succeeded' });
  expect(JSON.parse(readFileSync(join(items[2].outputs.model, 'weights.json'), 'utf8'))).toHaveLength(16);
  expect(readdirSync(path('.amlherd/ledger'))).not.toContain('unfinished');
});
