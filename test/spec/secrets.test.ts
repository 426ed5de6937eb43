import { expect, it } from 'vitest';
import { ownCommand } from '../../src/azureml/jobs/with-secrets.ts';
import { diagnose } from '../../src/core/attempts/diagnose.ts';
import { CANNOT, WRONG } from '../../src/core/batch/secrets.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { scripts } from '../support/doubles/azure.ts';
import { world } from '../support/world.ts';
import { clusterFile } from './cluster/support.ts';
import { bodyOf, JOB, problemOf, readFiles } from './support.ts';

const ID = 'https://team.vault.azure.net/secrets/hub';
const secrets = { HUB: ID };
const refusal = (batch) => problemOf(() => parseBatch({ job: JOB, secrets, ...batch }));

const SWEEP = {
  type: 'sweep',
  trial: JOB,
  search_space: { lr: { type: 'choice', values: [1] } },
  objective: { goal: 'minimize', primary_metric: 'loss' },
};

it.each([
  { HUB: 'pasted-value' },
  { HUB: { value: 'pasted-value' } },
  { 'HUB=pasted-value': ID },
  'HUB=pasted-value',
  ['pasted-value'],
  { HUB: 'https://pasted-value.example/secrets/hub' },
  { HUB: 'https://team.vault.azure.net.pasted-value.example/secrets/hub' },
  { HUB: `${ID}?pasted-value` },
  { HUB: 'http://team.vault.azure.net/secrets/hub' },
  { HUB: 'https://team.vault.azure.net/keys/hub' },
  { AMLHERD_KEY: ID },
])('refuses %j with its line, and does not repeat it', async (written) => {
  const problem = await problemOf(() => readFiles(`job: ${JSON.stringify(JOB)}\nsecrets: ${JSON.stringify(written)}`));
  expect(problem).toMatchObject({ code: 'invalid_secret', place: expect.stringMatching(/^batch.yml:2:/) });
  expect(JSON.stringify(problem)).not.toContain('pasted-value');
});

it.each([
  ['type pipeline', { job: { type: 'pipeline', component: 'azureml:c:1' } }],
  ['type automl', { job: { type: 'automl', task: 'regression', training_data: { path: 'azureml:d:1' } } }],
  ['native sweep', { job: { ...SWEEP, native: true } }],
  ['Adopted jobs', { job: [], adopt: { experiment: 'e' } }],
  ["one of the job's variables", { job: { ...JOB, environment_variables: { HUB: 'x' } } }],
  ["one of the job's variables", { then: { ...JOB, environment_variables: { HUB: 'x' } } }],
  [
    'type pipeline',
    { job: { type: 'pipeline', component: 'azureml:c:1' }, rows: 'azureml://datastores/d/paths/r.csv' },
  ],
  ['only by its client id', { job: { ...JOB, identity: { type: 'managed', object_id: 'o' } } }],
])('refuses what cannot take them: %s', async (said, batch) => {
  expect((await refusal(batch)).message).toContain(said);
});

it('gives them to a plain job file, to the trials of a sweep and to a cluster, around an unchanged command', () => {
  for (const file of [JOB, SWEEP, clusterFile('pytorch')]) {
    const { command, environmentVariables } = bodyOf({ ...file, secrets });
    expect(JSON.parse(environmentVariables.AMLHERD_SECRETS).secrets).toEqual(secrets);
    expect(command).not.toBe(bodyOf(file).command);
    expect(ownCommand(command)).toBe(bodyOf(file).command);
  }
});

it('gives them to the then job too, and lets a retry correct one that is wrong', async () => {
  const asked = ({ variables }) => JSON.parse(variables.AMLHERD_SECRETS).secrets.HUB;
  const log = `${CANNOT} HUB from ${ID}b: the vault answered 404.\n`;
  const w = world({ script: (job) => (asked(job) === ID ? {} : { ...scripts.exits(WRONG), log }) });
  const { id, items } = await w.run({ job: JOB, then: JOB, secrets: { HUB: `${ID}b` } });
  expect(items[0].attempts).toMatchObject([{ cause: 'invalid' }]);
  await w.clock.run(w.herd.retry(id, { set: { 'secrets.HUB': ID } }));
  expect(await w.finish(id)).toMatchObject({ state: 'succeeded', attempts: 3, then: { state: 'succeeded' } });
});

it("does not take a program's own status 78 for a wrong reference", () => {
  const evidence = { complete: true, codes: [], message: 'exited with status code 78', log: 'bad config' };
  expect(diagnose({ status: 'Failed' }, evidence, 0).cause).toBe('program');
});
