import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { expect, it } from 'vitest';
import { batchFile, project } from '../support/command-line.ts';
import { filesWith, PLANTED } from './support.ts';

const secrets = { HUB: 'https://team.vault.azure.net/secrets/hub' };
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

it("a planted secret is in the job's environment and nowhere else, though the program prints it and fails", async () => {
  const program = `
    const { HUB, HERE, AMLHERD_ATTEMPT } = process.env;
    require('fs').appendFileSync(HERE + '/seen', require('crypto').createHash('sha256').update(HUB).digest('hex') + '\\n');
    console.log('loss=' + HUB, process.env);
    if (AMLHERD_ATTEMPT === '1') console.error('Error: the hub refused ' + HUB), process.exit(3);`;
  const job = {
    code: './src',
    command: 'node leak.cjs',
    environment: 'azureml:env:1',
    identity: { type: 'user_identity' },
  };
  const here = project({
    'src/leak.cjs': program,
    'batch.yml': batchFile('', 1, { job, secrets, metric: { name: 'loss', goal: 'minimize', regex: 'loss=(\\S+)' } }),
  });
  here.variables.HUB = PLANTED;
  const ran = await here.amlherd('run', 'batch.yml', '--local');
  const [plan, results, logs] = await Promise.all([
    here.amlherd('plan', 'batch.yml', '--json'),
    here.amlherd('results', '@latest', '--json'),
    here.amlherd('logs', '@latest', 0),
  ]);

  expect(here.lines('seen')).toEqual([sha256(PLANTED), sha256(PLANTED)]);
  expect(JSON.parse(results.stdout)[0].attempts).toMatchObject([{ cause: 'program' }, { status: 'Completed' }]);
  expect(plan.stdout).toContain(secrets.HUB);
  expect(logs.stdout).toContain("HUB: '***'");
  expect(JSON.stringify([ran, plan, results, logs])).not.toContain(PLANTED);
  expect(filesWith('the hub refused ***', here.path('.amlherd/ledger'))).not.toEqual([]);
  expect(filesWith(PLANTED, here.path('.'))).toEqual([]);
});

it('a missing variable stops a local run before any job', async () => {
  const here = project({ 'batch.yml': batchFile('touch "$HERE/ran"', 1, { secrets }) });
  const { status, stderr } = await here.amlherd('run', 'batch.yml', '--local');
  expect([status, stderr]).toEqual([2, expect.stringContaining('Set HUB in the shell')]);
  expect(['ran', '.amlherd/ledger/heads'].filter((name) => existsSync(here.path(name)))).toEqual([]);
});

it("a served workspace does not hand over its own variable, so the job fails once, as Azure's would", async () => {
  const here = project({ 'batch.yml': batchFile('touch "$HERE/ran"', 1, { secrets }) });
  here.variables.HUB = PLANTED;
  await here.serve();
  const { status, stderr, stdout } = await here.amlherd('run', 'batch.yml');
  expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('cannot get HUB')]);
  const [{ attempts }] = await here.json('results', '@latest');
  expect(attempts).toMatchObject([{ cause: 'invalid', message: expect.stringContaining('AMLHERD_SECRET_HUB') }]);
  expect(existsSync(here.path('ran'))).toBe(false);
});
