import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { batchFile, eventually, project, waitFor } from '../../support/command-line.ts';
import { card, column, picture, press, textOf, visit } from './browser.ts';

const metric = { name: 'score', goal: 'maximize', regex: 'score=(\\S+)' };

/** A project whose browser only notes the address that it is given. */
function desk(batch) {
  const here = project({ 'batch.yml': batch, browser: '#!/bin/sh\necho "$1" > "$HERE/opened"\n' });
  chmodSync(here.path('browser'), 0o755);
  here.variables.BROWSER = here.path('browser');
  async function open(...args) {
    const command = here.start('open', ...args);
    await eventually(() => here.lines('opened')).toHaveLength(1);
    return { ...command, page: await visit(here.lines('opened')[0]) };
  }
  return { ...here, open };
}

test('with no service, it shows what `run --local` made, runs a retry itself, and then lets go', async () => {
  const command = '[ "$PARAM_N" != 2 ] || [ -e "$HERE/mended" ] || exit 3; echo "score=$PARAM_N"';
  const { amlherd, open, write, json } = desk(batchFile(command, 3, { metric, retry: { attempts: 1 } }));
  expect((await amlherd('run', 'batch.yml', '--local')).status).toBe(1);
  const { page } = await open();
  await page.locator('.batches a').click();
  await column(page, 'Item').toEqual(['1', '0', '2']);

  write('mended');
  await press(page, 'Retry 1 item');
  await press(page.getByRole('dialog'), 'Retry 1 item');
  await column(page, 'Item').toEqual(['2', '1', '0']);
  await card(page, 'Leaderboard').getByRole('link', { name: 'Item 2', exact: true }).click();
  await textOf(card(page, 'Attempt 2').locator('pre')).toMatch('score=2');
  expect(await page.getByText('Open in Studio').count()).toBe(0);

  expect(await json('retry', '@latest', '--items', 0)).toMatchObject({ state: 'succeeded', attempts: 5 });
});

test('looking at an interrupted batch starts nothing, and Resume does', async () => {
  const { start, open, lines, write } = desk(batchFile(`echo began >> "$HERE/runs"; ${waitFor('go')}`));
  const run = start('run', 'batch.yml', '--local');
  await eventually(() => lines('runs')).toHaveLength(1);
  await run.kill('SIGINT');
  write('go');

  const { page, kill } = await open('@latest');
  await textOf(page.locator('.notice')).toMatch(/No command is running this batch/);
  await page.getByRole('link', { name: 'Item 0', exact: true }).click();
  await textOf(page.locator('dialog pre')).not.toMatch(/^…?$/);
  await press(page, 'Cancel item');
  await textOf(page.locator('.question')).toMatch('This also resumes the rest of the batch.');
  await press(page, 'Go back');
  await press(page, 'Close');
  expect(lines('runs')).toHaveLength(1);
  await press(page, 'Resume');
  await textOf(page.locator('h1')).toMatch(/succeeded/);
  expect(lines('runs')).toHaveLength(2);
  expect((await kill('SIGINT')).status).toBe(130);
});

test('an interrupted batch is listed as that, and canceling it starts none of its queued commands', async () => {
  const { start, open, lines, amlherd } = desk(batchFile(`echo began >> "$HERE/runs"; ${waitFor('go')}`, 3));
  const run = start('run', 'batch.yml', '--local', '--slots', 1);
  await eventually(() => lines('runs')).toHaveLength(1);
  await eventually(async () => (await amlherd('status', '@latest', '--json')).stdout).toMatch(/"active": ?3/);
  await run.kill('SIGINT');
  await amlherd(
    'schedule',
    'set',
    'nightly',
    '--cron',
    '0 2 * * *',
    '--timezone',
    'UTC',
    '--file',
    'batch.yml',
    '--local',
  );

  const { page } = await open();
  await textOf(page.locator('.batches')).toMatch(/interrupted\s+0 of 3 ended · 3 left unfinished/);
  await textOf(card(page, 'Schedules')).toMatch(/amlherd open starts none of these/);
  await textOf(card(page, 'Schedules')).not.toMatch(/20\d\d/);
  await picture(page, 'interrupted');
  await page.locator('.batches a').click();
  await column(page, 'State').toHaveLength(3);
  await picture(page, 'interrupted-batch');
  await press(page, 'Cancel batch');
  await press(page.getByRole('dialog'), 'Cancel batch');
  await textOf(page.locator('h1')).toMatch(/canceled/);
  expect(lines('runs')).toHaveLength(1);
});

test('a cancel that was itself interrupted can be finished, which starts nothing', async () => {
  const { start, open, lines } = desk(batchFile(`echo began >> "$HERE/runs"; ${waitFor('go')}`, 2));
  const run = start('run', 'batch.yml', '--local', '--slots', 1);
  await eventually(() => lines('runs')).toHaveLength(1);
  run.child.kill('SIGSTOP');
  const cancel = start('cancel', '@latest');
  await eventually(() => cancel.output.stderr).toContain(`kill -KILL ${run.child.pid}`);
  await cancel.kill();
  await run.kill();

  const { page } = await open('@latest');
  await textOf(page.locator('.heading button')).toBe('Finish canceling\nCancel again');
  await picture(page, 'finish-canceling');
  await press(page, 'Finish canceling');
  await textOf(page.locator('h1')).toMatch(/canceled/);
  await column(page, 'State').toEqual(['canceled', 'canceled']);
  expect(lines('runs')).toHaveLength(1);
});

test("a stage's item shows where its outputs are on this machine", async () => {
  const { job } = JSON.parse(batchFile('echo made > ${{outputs.model}}/file'));
  const stages = { fit: { job: { ...job, outputs: { model: { type: 'uri_folder' } } } } };
  const { amlherd, open } = desk(JSON.stringify({ stages, poll: '1s' }));
  expect(await amlherd('run', 'batch.yml', '--local')).toMatchObject({ status: 0 });
  const { page } = await open('@latest');
  await card(page, 'Items').getByRole('link', { name: 'Item 0', exact: true }).click();
  await textOf(page.getByRole('dialog', { name: 'Item fit/0' })).toMatch(/model\s+\/.*workspaces/);
});

test('once `open` has been started again, a tab that was left open says that its key is out of date', async () => {
  const { open, start } = desk('');
  const { page, kill } = await open();
  await textOf(page.locator('main')).toMatch(/No batches yet/);
  await kill('SIGINT');
  const again = start('open', '--port', new URL(page.url()).port, '--no-browser');
  await textOf(page.getByRole('alert')).toMatch(/^The key that this tab had no longer works/);
  await page.goto(again.output.stdout.trim());
  await textOf(page.locator('main')).toMatch(/No batches yet/);
});

test("with a service, it hands the browser the service's key, and prints the address without it", async () => {
  const { start, open, variables, amlherd } = desk('');
  variables.AMLHERD_KEY = 'a+key/with=signs&more';
  const server = start('serve', '--local', '--port', 0, '--json');
  await eventually(() => server.output.stdout).toContain('}');
  variables.AMLHERD_URL = JSON.parse(server.output.stdout).AMLHERD_URL;

  const { page, ended } = await open();
  await textOf(page.locator('main')).toMatch(/No batches yet/);
  expect(await ended).toEqual({ status: 0, stdout: `${variables.AMLHERD_URL}/api/dashboard\n`, stderr: '' });
  await page.goto(variables.AMLHERD_URL);
  await textOf(page.locator('main')).toMatch(/No batches yet/);
  variables.AMLHERD_KEY = 'wrong';
  expect(await amlherd('open')).toMatchObject({ status: 3, stderr: expect.stringContaining('refused the key') });
});
