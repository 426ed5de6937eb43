import { once } from 'node:events';
import { accessSync, constants, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { Embedded } from '../../src/hosting/embedded/embedded.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { batchFile, MAIN, project } from '../support/command-line.ts';

const HUGE = batchFile('echo ${{inputs.n}}', 0, { matrix: { n: { from: 1, to: 1_000_000 } } });

/** A project with a million waiting items that no process drives. */
async function withStoredBatch() {
  const here = project();
  here.variables.AMLHERD_OWNER = 'me';
  const { herd } = new Embedded({ home: here.path('.amlherd'), owner: 'me', variables: {}, warn() {} });
  await herd.start({ batch: parseBatch(HUGE), workspace: { subscriptionId: 's', resourceGroup: 'g', name: 'w' } });
  return here;
}

it('is built as a program', () => {
  expect(() => accessSync(MAIN, constants.X_OK)).not.toThrow();
});

it('plans with no workspace', async () => {
  const { json } = project({ 'huge.yml': HUGE });
  const { total, items } = await json('plan', 'huge.yml', '--limit', 2);
  expect(total).toBe(1_000_000);
  expect(items).toMatchObject([
    { item: 0, params: { n: '1' }, job: { jobType: 'Command' } },
    { item: 1, params: { n: '2' } },
  ]);
});

it('answers status and list without loading any library but the argument parser', async () => {
  const { amlherd, variables, path } = await withStoredBatch();
  variables.NODE_V8_COVERAGE = path('loaded');
  expect((await amlherd('status')).stdout).toContain('1,000,000 waiting');
  expect((await amlherd('list')).stdout).toContain('0/1,000,000');
  const loaded = readdirSync(path('loaded')).map((file) => readFileSync(path(`loaded/${file}`), 'utf8'));
  expect(new Set(loaded.join().match(/(?<=node_modules\/)[^/]+/g))).toEqual(new Set(['commander']));
});

it('streams results across pages, and stops quietly when the reader goes', async () => {
  const { start, json } = await withStoredBatch();
  expect((await json('results', '--limit', 1200)).map(({ item }) => item)).toEqual([...Array(1200).keys()]);

  const { child, ended } = start('results');
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await ended).toMatchObject({ status: 0, stderr: '' });
});
