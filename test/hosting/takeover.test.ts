// A cancel stops the spending, whatever has become of the process that drives the batch.
import { hostname } from 'node:os';
import { expect, it } from 'vitest';
import { batchFile, eventually, project, waitFor } from '../support/command-line.ts';

const nameOf = ({ child }) => `process ${child.pid} on ${hostname()}`;

async function running({ isLocal = false } = {}) {
  const here = project({ 'batch.yml': batchFile(`echo >> "$HERE/started"; ${waitFor('go')}`, 2) });
  if (!isLocal) await here.serve('--slots', 2);
  const run = here.start('run', 'batch.yml', ...(isLocal ? ['--local', '--slots', 2] : []));
  await eventually(() => run.output.stderr).toContain('2 active');
  await eventually(() => here.lines('started')).toHaveLength(2);
  return { ...here, run, driver: nameOf(run) };
}

const unwrapped = (text) => text.replace(/\s+/g, ' ');

it('takes over from a suspended driver, which only follows once it is continued', async () => {
  const { run, driver, start, servedJobs } = await running();
  run.child.kill('SIGSTOP');
  const cancel = start('cancel', '@latest');
  await eventually(() => unwrapped(cancel.output.stderr)).toContain(`over from ${driver}, which had gone silent`);
  run.child.kill('SIGCONT');

  const [canceled, resumed] = await Promise.all([cancel.ended, run.ended]);
  expect(canceled.status, canceled.stderr).toBe(0);
  expect(resumed.stderr).not.toContain('Took');
  expect((await servedJobs()).map(({ status }) => status)).toEqual(['Canceled', 'Canceled']);
});

it('takes over from a driver whose token has expired', async () => {
  const { run, variables, start, amlherd, servedJobs } = await running();
  await run.kill();
  const good = variables.AMLHERD_ARM_TOKEN;
  variables.AMLHERD_ARM_TOKEN = 'expired';
  const watch = start('watch');
  await eventually(() => watch.output.stderr).toContain('refused the credential');

  variables.AMLHERD_ARM_TOKEN = good;
  const { status, stderr } = await amlherd('cancel', '@latest');
  expect(status, stderr).toBe(0);
  expect(unwrapped(stderr)).toContain(`over from ${nameOf(watch)}, which had its credential refused`);
  expect((await watch.ended).stderr).not.toContain('Took');
  expect((await servedJobs()).map(({ status }) => status)).toEqual(['Canceled', 'Canceled']);
});

it('names a suspended process that has the local workspace open, and the remedy', async () => {
  const { run, driver, start, amlherd } = await running({ isLocal: true });
  run.child.kill('SIGSTOP');
  const cancel = start('cancel', '@latest');
  await eventually(() => cancel.output.stderr).toContain(`kill -KILL ${run.child.pid}`);
  expect(cancel.output.stderr).not.toContain('Azure');
  expect(unwrapped((await amlherd('status')).stdout)).toContain(`${driver}, which has gone silent`);

  await run.kill();
  expect(await cancel.ended).toMatchObject({ status: 0, stdout: expect.stringContaining('canceled') });
});
