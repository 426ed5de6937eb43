import { expect, it } from 'vitest';
import { batchFile, project } from '../support/command-line.ts';

const failedChecks = ({ stdout }) => JSON.parse(stdout).checks.filter(({ result }) => result === 'failed');

it('`run` stores no batch whose "then" could not start', async () => {
  const then = { command: 'true', environment: 'azureml:env:1' };
  const { amlherd, json, serve } = project({ 'batch.yml': batchFile('true', 1, { then }) });
  await serve('--faults', 'outage=keyless');
  const stderr = expect.stringMatching(/"then" needs.*keys are disabled.*identity-based/s);
  expect(await amlherd('run', 'batch.yml')).toMatchObject({ status: 3, stderr });
  expect(await json('list')).toEqual([]);
});

it('`doctor` shows that Run History and MLflow refuse; it and `run` name a mistyped workspace', async () => {
  const { amlherd, serve } = project({ 'batch.yml': batchFile('true') });
  await serve('--faults', 'outage=private');
  const refusal = { message: expect.stringContaining('private link'), remedy: expect.stringContaining('network') };
  const doctor = await amlherd('doctor', '--json');
  expect([doctor.status, ...failedChecks(doctor)]).toMatchObject([
    3,
    { check: 'run history', ...refusal },
    { check: 'mlflow', ...refusal },
  ]);

  const named = expect.stringContaining('no "locla" in resource group "local"');
  expect(await amlherd('run', 'batch.yml', '-w', 'locla')).toMatchObject({ status: 3, stderr: named });
  expect(await amlherd('doctor', '-w', 'locla')).toMatchObject({ status: 3, stdout: named });
});
