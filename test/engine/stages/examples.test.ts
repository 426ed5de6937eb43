import { appendFileSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { project } from '../../support/command-line.ts';

const example = (name) => fileURLToPath(new URL(`../../../examples/${name}`, import.meta.url));

test('the example searches, retrains the winner, scores in shards and reports', async () => {
  const here = project();
  const run = await here.amlherd('run', example('tune-and-score/batch.yml'), '--local');
  expect(run.stdout).toMatch(/^ {2}score +succeeded +3 succeeded; 3 jobs$/m);
  expect((await here.amlherd('logs', '@latest', 'report')).stdout).toBe(
    '147 customers in 3 shards are at risk. Accuracy: 0.89\n',
  );
  const csv = (await here.amlherd('results', '--format', 'csv', '--columns', 'stage,item,threshold,shard', '--top', 1))
    .stdout;
  expect(csv).toBe('stage,item,threshold,shard\nsearch,2,0.5,\nretrain,0,,\nscore,0,,0\nreport,0,,\n');
});

test('the forecast runs again only the store that changed, and merges them all', async () => {
  const here = project();
  cpSync(example('store-forecast'), here.path('.'), { recursive: true });
  const jobs = async () => (await here.json('run', 'batch.yml', '--local')).stages.map(({ attempts }) => attempts);
  expect(await jobs()).toEqual([4, 1]);
  appendFileSync(here.path('sales/west.csv'), '4,250\n');
  expect(await jobs()).toEqual([1, 1]);
  const [{ outputs }] = await here.json('results', '--stage', 'merge');
  expect(readFileSync(join(outputs.merged, 'forecast.csv'), 'utf8')).toBe(
    'store,units\neast,130\nnorth,80\nsouth,200\nwest,100\n',
  );
  expect(await jobs()).toEqual([0, 0]);
});
