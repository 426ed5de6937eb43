// The example, run as its workflow runs it. Each runner has a home of its own, so all that they share is Azurite and
// the workspace, which is in another process.
import { cpSync, readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { sharedLedger } from '../../src/hosting/embedded/shared-ledger.ts';
import { startAzurite } from '../support/azurite.ts';
import { eventually, project, waitFor } from '../support/command-line.ts';

const EXAMPLE = 'examples/pull-request';
const { steps } = parse(readFileSync(`${EXAMPLE}/workflow.yml`, 'utf8')).jobs.evaluate;
const STEP = steps.find(({ name }) => name === 'Evaluate').run;

it('carries a pull request through a killed runner, a new push, a canceled run and its rerun', async () => {
  const here = project();
  cpSync(EXAMPLE, here.path('.'), { recursive: true });
  const held = `command: echo $AMLHERD_BATCH >> "$HERE/started"; ${waitFor('go')}; node`;
  here.write('batch.yml', `${readFileSync(`${EXAMPLE}/batch.yml`, 'utf8').replace('command: node', held)}poll: 1s\n`);
  const [azurite] = await Promise.all([startAzurite(), here.serve('--slots', 8)]);
  onTestFinished(azurite.stop);
  Object.assign(here.variables, { AMLHERD_LEDGER: azurite.connection, AMLHERD_OWNER: 'author' });
  const ledger = sharedLedger(here.variables);

  const lapse = (batch) => ledger.leases.update(batch, (lease) => ({ ...lease, until: 0 }));

  let runners = 0;
  function runner(key) {
    here.variables.AMLHERD_HOME = here.path(`runner-${++runners}`);
    const words = STEP.replace('$GROUP', 'pr-7').replace('$KEY', key).replaceAll('"', '').split(' ');
    return here.start(...words.slice(2), '--json');
  }
  const started = (count) => eventually(() => here.lines('started')).toHaveLength(count);
  const statuses = async (batch) =>
    (await here.servedJobs()).filter(({ name }) => name.startsWith(batch)).map(({ status }) => status);
  const thrice = (status) => [status, status, status];

  // The first push's runner vanishes. The second push cancels its jobs.
  const first = runner('push-1');
  await started(3);
  await first.kill();
  const second = runner('push-2');
  await started(6);
  const [old, current] = new Set(here.lines('started'));
  await eventually(() => statuses(old)).toEqual(thrice('Canceled'));
  expect(await statuses(current)).toEqual(thrice('Running'));
  await eventually(async () => (await ledger.heads.read(old)).end?.verdict).toBe('canceled');

  // Someone cancels the run, and then runs it again.
  expect((await second.kill('SIGINT')).status).toBe(130);
  await eventually(() => statuses(current)).toEqual(thrice('Canceled'));
  const third = runner('push-2');
  await started(9);

  // That runner vanishes too, and its replacement takes up the very same jobs once the lease has lapsed.
  await third.kill();
  await lapse(current);
  here.write('go');
  const { status, stdout, stderr } = await runner('push-2').ended;
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ id: current, owner: 'author', group: 'pr-7', attempts: 6 });
  expect(here.lines('started')).toHaveLength(9);

  const [markdown, byTags] = await Promise.all([
    here.amlherd('results', '--format', 'markdown'),
    here.json('cancel', current, '--by-tags'),
  ]);
  expect(markdown.stdout).toMatch(/^\|.*succeeded.*\|$/m);
  expect(byTags).toMatchObject({ found: 6, canceled: [] });
}, 240_000);
