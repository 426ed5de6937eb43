// Replies in words that the local workspace does not use.
import { expect, it } from 'vitest';
import { resolveReferences } from '../../src/azureml/assets/references.ts';
import { survey } from '../../src/azureml/checks/preflight.ts';
import { isNameTaken, Jobs } from '../../src/azureml/jobs/jobs.ts';
import { checkAndUpload } from '../../src/batches/intake/check-and-upload.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { problemOf, recordedWorkspace } from '../spec/support.ts';
import { items, JOB, world } from '../support/world.ts';

async function put(status, error) {
  const { connection } = await recordedWorkspace({ answer: () => ({ status, body: { error } }) });
  return new Jobs(connection).put('a', {}, 0, Infinity);
}

it.each([
  ['NotFound', 'failed'],
  ['404', 'failed'],
  ['route_not_found', 'failed'],
  ['UserError', 'refused'],
])('a PUT that gets a 404 with the code %s has %s', async (code, kind) => {
  expect(await put(404, { code, message: 'Not found.' })).toMatchObject({ kind });
});

it('takes no 409 about a quota of 0 for a name that is taken', async () => {
  const reply = await put(409, { code: 'OperationNotAllowed', message: 'Exceeds the quota. Current Limit: 0' });
  expect([reply.kind, isNameTaken(reply)]).toEqual(['refused', false]);
});

it("checks a compute again after a gateway's answer", async () => {
  const replies = [{ status: 404, body: { message: 'no Route matched' } }];
  const { connection } = await recordedWorkspace({ computes: { gpu: {} }, answer: () => replies.pop() });
  const batch = parseBatch({ job: { ...JOB, compute: 'azureml:gup' } });
  expect(await problemOf(() => survey(batch, connection, ''))).toMatchObject({ code: 'missing_compute' });
});

it('gives up on a listing of versions that never ends', async () => {
  const answer = ({ url }) => ({ body: { value: [], nextLink: `${url.href}x` } });
  const { connection } = await recordedWorkspace({ answer });
  const batch = parseBatch({ job: { ...JOB, environment: 'azureml:env@latest' } });
  expect((await problemOf(() => resolveReferences(batch, connection))).message).toContain('shows none');
});

it.each([
  ['private', {}, [expect.stringMatching(/cannot be ranked by loss.*MLflow refused.*virtual network/)]],
  ['private', { regex: 'loss=(.+)' }, [expect.stringMatching(/Run History refused/)]],
  ['history', { regex: 'loss=(.+)' }, []],
  [undefined, {}, []],
])('warns at the start of a metric that will be refused: outage %s, %j', async (outage, source, expected) => {
  const { services, clock } = world({ faults: { outage } });
  const batch = parseBatch(items(1, { metric: { name: 'loss', goal: 'minimize', ...source } }));
  const warnings = [];
  await clock.run(checkAndUpload(await services.connect(), batch, { onWarning: (message) => warnings.push(message) }));
  expect(warnings).toEqual(expected);
});
