import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../../support/command-line.ts';

const EXAMPLE = resolve('examples/regions/batch.yml');

test('the example does without a region that is down, and shows where the other two put their outputs', async () => {
  const here = project();
  const summary = await here.json('run', EXAMPLE, '--local', '--faults', 'lab-eu:outage=unreachable');
  expect(summary).toMatchObject({ state: 'succeeded', best: { params: { window: '8', margin: '0.04' } } });

  const items = await here.json('results');
  const sites = new Set(items.map(({ attempts }) => attempts.at(-1).site));
  expect(sites).toEqual(new Set([undefined, 'research-us/lab-us']));
  expect(items.filter(({ outputs }) => existsSync(join(outputs.trades, 'trades.txt')))).toHaveLength(16);
});

test('a fault for a workspace that the batch does not have is refused', async () => {
  const { status, stderr } = await project().amlherd('run', EXAMPLE, '--local', '--faults', 'lab-ue:outage=quota');
  expect(status).toBe(2);
  expect(stderr).toMatch(/no workspace named lab-ue here\.\s+Choose from local, lab-eu, lab-us\./);
});
