import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { seededRandom } from '../../src/core/base/random.ts';
import { batchFile, eventually, project, waitFor } from '../support/command-line.ts';

const MARK = 'echo $AMLHERD_ITEM/$AMLHERD_ATTEMPT >> "$HERE/ran"';

it.each([
  ['the local workspace', ['--local']],
  ['a workspace in another process', []],
])('finishes after kill -9 at any moment, on %s', async (_, flags) => {
  // The last item waits, so that no kill can come after the end and make the next run a new batch.
  const command = `${MARK}; sleep 0.2; [ \${{inputs.n}} != 15 ] || ${waitFor('go')}`;
  const { start, amlherd, json, serve, servedJobs, write, lines } = project({
    'batch.yml': batchFile(command, 16, { concurrency: 6 }),
  });
  if (flags.length === 0) await serve();
  const random = seededRandom(flags.length + 1);
  const moments = [
    (run) => eventually(() => run.output.stderr).toContain('Started'),
    () => eventually(() => lines('ran').length).toBeGreaterThan(0),
    () => eventually(() => lines('ran').length).toBeGreaterThan(9),
  ];
  for (const moment of moments) {
    const run = start('run', 'batch.yml', ...flags);
    await moment(run);
    await setTimeout(random() * 300);
    await run.kill();
  }
  write('go');
  const last = await amlherd('run', 'batch.yml', ...flags);
  expect(last.status, last.stderr).toBe(0);
  expect(last.stderr).toContain('Resuming');

  const [batches, items] = await Promise.all([json('list'), json('results')]);
  expect(batches).toMatchObject([{ counts: { succeeded: 16 } }]);
  expect(new Set(lines('ran')).size, 'no attempt ran twice').toBe(lines('ran').length);
  const earlier = items.flatMap(({ attempts }) => attempts.slice(0, -1));
  // Only a local job, which dies with its holder, is ever run again.
  expect(earlier.filter(({ cause }) => cause !== 'infrastructure' || flags.length === 0)).toEqual([]);
  if (flags.length === 0) expect(await servedJobs()).toHaveLength(16);
});

it('shares one batch between two runs of a file, and one takes over when the other dies', async () => {
  // Above a command are its wrapper, the helper that started that, and then amlherd.
  const holderPid = '$(ps -o ppid= -p $(ps -o ppid= -p $PPID))';
  const { start, amlherd, path, write, lines } = project({
    'batch.yml': batchFile(`echo ${holderPid} >> "$HERE/holders"; ${waitFor('go')}; ${MARK}`, 2),
  });
  const runs = [1, 2].map(() => start('run', 'batch.yml', '--local', '--json'));
  for (const run of runs) await eventually(() => run.output.stderr).toContain('2 active');
  await eventually(() => lines('holders')).toHaveLength(2);
  expect(readdirSync(path('.amlherd/workspaces'))).toHaveLength(1);

  const other = await amlherd('run', 'batch.yml', '--local', '--set', 'concurrency=1');
  expect(other).toMatchObject({ status: 2, stderr: expect.stringContaining('Choose one') });
  expect(readdirSync(path('.amlherd/workspaces'))).toHaveLength(1);

  const holder = runs.find(({ child }) => String(child.pid) === lines('holders')[0]);
  const killed = await holder.kill();
  await eventually(() => lines('holders')).toHaveLength(4);
  write('go');
  const { status, stdout } = await runs.find((run) => run !== holder).ended;
  expect(status).toBe(0);
  expect(killed.stderr).toContain(JSON.parse(stdout).id);
  expect(lines('ran').sort()).toEqual(['0/2', '1/2']);
});

it('clears away the local workspace of a run that died while it was uploading, and no other', async () => {
  const { json, path } = project({
    'batch.yml': batchFile('true'),
    '.amlherd/workspaces/abandoned/spare': '',
    '.amlherd/workspaces/in-use/journal.jsonl': '',
  });
  const { workspace } = await json('run', 'batch.yml', '--local');
  expect(readdirSync(path('.amlherd/workspaces')).sort()).toEqual([workspace.name, 'in-use']);
  expect(readdirSync(path(`.amlherd/workspaces/${workspace.name}`))).not.toContain('spare');
});

it('says how to come back after Ctrl-C, leaves no process behind, and can be canceled with none alive', async () => {
  const { start, amlherd, json, lines } = project({
    'batch.yml': batchFile('echo $$ >> "$HERE/pids"; exec sleep 100', 3, { concurrency: 1 }),
  });
  const run = start('run', 'batch.yml', '--local');
  await eventually(() => lines('pids')).toHaveLength(1);
  const { status, stderr } = await run.kill('SIGINT');
  expect(status).toBe(130);
  expect(stderr).toMatch(/Interrupted.*running jobs stop.*amlherd resume batch-/s);
  await eventually(() => isAlive(Number(lines('pids')[0]))).toBe(false);

  expect((await amlherd('status')).stdout).toContain('Waiting on: A process to drive it');
  expect(await json('cancel', '@latest')).toMatchObject({ state: 'canceled', counts: { canceled: 3 } });
  expect(lines('pids')).toHaveLength(1);
});

/** A process that has ended, but that nobody has waited for, does not count. */
function isAlive(pid) {
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout);
}
