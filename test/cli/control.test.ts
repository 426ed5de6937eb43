import { existsSync } from 'node:fs';
import { expect, it } from 'vitest';
import { isLocked } from '../../src/support/lock.ts';
import { batchFile, eventually, project, waitFor } from '../support/command-line.ts';

it('steers a detached batch from other processes, whatever its poll', async () => {
  const command = `echo \${{inputs.n}} >> "$HERE/began"; ${waitFor('go-${{inputs.n}}')}`;
  const { start, amlherd, json, path, write, lines } = project({
    'batch.yml': batchFile(command, 5, { concurrency: 1, poll: '1h' }),
  });
  const { id, state, workspace } = await json('run', 'batch.yml', '--local', '--detach', '--key', 'nightly');
  const isHeld = () => isLocked(path(`.amlherd/workspaces/${workspace.name}/lock`));
  expect([state, await isHeld()]).toEqual(['running', true]);
  await eventually(() => lines('began')).toEqual(['0']);

  expect(await json('pause', id)).toMatchObject({ state: 'paused', key: 'nightly' });
  expect(await json('update', id, '--concurrency', 2)).toMatchObject({ concurrency: 2 });
  write('go-0');
  expect((await json('cancel', id, '--items', 4)).state).toBe('paused');
  await eventually(async () => (await json('status', id)).counts).toMatchObject({
    succeeded: 1,
    canceled: 1,
    waiting: 3,
  });
  const waited = await amlherd('watch', id, '--timeout', '1s');
  expect(waited).toMatchObject({ status: 4, stderr: expect.stringContaining('driven by another process') });
  expect(lines('began')).toEqual(['0']);

  const resumed = start('resume', id);
  await eventually(() => lines('began').sort()).toEqual(['0', '1', '2']);
  expect((await amlherd('delete', id, '--yes')).stderr).toContain('Cancel it first');
  expect(await json('cancel', id)).toMatchObject({
    state: 'canceled',
    counts: { succeeded: 1, canceled: 4 },
    attempts: 3,
  });
  expect((await resumed.ended).status).toBe(1);
  await eventually(isHeld).toBe(false);

  expect(await amlherd('delete', id, '--jobs')).toMatchObject({ status: 2, stderr: expect.stringContaining('--yes') });
  expect((await amlherd('delete', id, '--jobs', '--yes')).stdout).toBe(`Deleted the record and 3 jobs of ${id}.\n`);
  expect(await json('list')).toEqual([]);
  expect(existsSync(path('.amlherd/workspaces'))).toBe(false);
});

it('follows a log across attempts, each byte once', async () => {
  const command = `echo "try $AMLHERD_ATTEMPT"; ${waitFor('go')}; echo "é done"; [ $AMLHERD_ATTEMPT = 2 ]`;
  const { start, write } = project({ 'batch.yml': batchFile(command) });
  const run = start('run', 'batch.yml', '--local');
  await eventually(() => run.output.stderr).toContain('Started');
  const logs = start('logs', '--follow');
  await eventually(() => logs.output.stdout).toBe('try 1\n');
  write('go');
  expect(await logs.ended).toMatchObject({ status: 0, stdout: 'try 1\né done\ntry 2\né done\n' });
  expect((await run.ended).status).toBe(0);
});
