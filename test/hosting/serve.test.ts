import { once } from 'node:events';
import { get } from 'node:http';
import { QueueServiceClient } from '@azure/storage-queue';
import { expect, onTestFinished, test } from 'vitest';
import { startAzurite } from '../support/azurite.ts';
import { batchFile, eventually, project, waitFor } from '../support/command-line.ts';

/** Starts `amlherd serve` in a project. Gives the settings that it prints. */
async function serve({ start }, flags = ['--local']) {
  const server = start('serve', '--port', 0, ...flags);
  await eventually(() => server.output.stdout || server.output.stderr).toContain('AMLHERD_KEY=');
  const settings = [...server.output.stdout.matchAll(/^export (\w+)=(.*)$/gm)].map(([, ...pair]) => pair);
  return { ...server, settings: Object.fromEntries(settings) };
}

const WITH_CODE = {
  'src/say.sh': 'echo "said $1"',
  'batch.yml': JSON.stringify({
    job: { code: './src', command: 'sh say.sh ${{inputs.v}}', environment: 'azureml:env:1' },
    matrix: { v: ['1.10'] },
    poll: '1s',
  }),
};

test('a caller with only the address and the key runs its code, publishes it and schedules it', async () => {
  const { settings } = await serve(project());
  const { variables, amlherd, json } = project(WITH_CODE);
  Object.assign(variables, settings);
  const [run, template] = await Promise.all([json('run', 'batch.yml'), json('publish', 'batch.yml', '--name', 'say')]);
  expect([run.state, template.name]).toEqual(['succeeded', 'say']);

  expect((await fetch(settings.AMLHERD_URL)).url).toBe(`${settings.AMLHERD_URL}/api/dashboard`);
  const headers = { 'x-functions-key': settings.AMLHERD_KEY };
  const body = '{"template": "say", "set": {"v": 1e-3}}';
  const started = await fetch(`${settings.AMLHERD_URL}/api/batches`, { method: 'POST', headers, body });
  await eventually(async () => (await fetch(started.headers.get('location'))).status).toBe(200);
  const [log, schedule] = await Promise.all([
    amlherd('logs', (await started.json()).id, 0),
    amlherd('schedule', 'set', 'new-year', '--cron', '0 0 1 1 *', '--timezone', 'Asia/Tokyo', '--template', 'say'),
  ]);
  expect(log.stdout).toContain('said 1e-3');
  expect(schedule.stdout).toMatch(/Next +\w+ \d+-01-01 00:00 GMT\+9/);

  variables.AMLHERD_KEY = 'wrong';
  expect(await amlherd('list')).toMatchObject({ status: 3, stderr: expect.stringContaining('refused the key') });
});

test("against a workspace, code goes up with the caller's own credential, and --local is refused", async () => {
  const here = project(WITH_CODE);
  await here.serve();
  Object.assign(here.variables, (await serve(here, [])).settings);
  const rehearsal = here.amlherd('run', 'batch.yml', '--local');
  const run = here.json('run', 'batch.yml');
  here.variables.AMLHERD_ARM_TOKEN = 'not-the-token';
  expect((await here.amlherd('run', 'batch.yml')).status).toBe(3);
  expect(await rehearsal).toMatchObject({ status: 2, stderr: expect.stringContaining('not on this machine') });
  expect((await run).state).toBe('succeeded');
  expect(await here.servedJobs()).toHaveLength(1);
});

test("flags that name another workspace than the service's are refused, and `doctor` checks as the app", async () => {
  const here = project({ 'batch.yml': batchFile('true') });
  await here.serve();
  const { AMLHERD_WORKSPACE: name } = here.variables;
  const caller = project({ 'batch.yml': batchFile('true') });
  Object.assign(caller.variables, (await serve(here, [])).settings);
  const { checks } = await caller.json('doctor');
  expect(checks).toContainEqual({ check: "app's run history", result: 'ok', message: 'It answers.' });

  caller.variables.AMLHERD_WORKSPACE = 'ignored';
  for (const flag of ['-w', '-g', '--subscription']) {
    const refused = await caller.amlherd('run', 'batch.yml', flag, 'other');
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('not in other') });
  }
  expect((await caller.json('run', 'batch.yml', '-w', name.toUpperCase())).state).toBe('succeeded');
  expect(await here.servedJobs()).toHaveLength(1);
});

test('it refuses a foreign Host or Origin, and runs no command without --local', async () => {
  const here = project();
  const [{ settings }, unnamed] = await Promise.all([serve(here), here.amlherd('serve', '--port', 0)]);
  expect(unnamed).toMatchObject({ status: 2, stderr: expect.stringContaining('--local') });
  const statusWith = async (headers) =>
    (await once(get(`${settings.AMLHERD_URL}/api/health`, { headers }), 'response'))[0].statusCode;
  const statuses = await Promise.all(
    [{}, { host: 'other.example' }, { origin: 'https://other.example' }].map(statusWith),
  );
  expect(statuses).toEqual([200, 403, 403]);
});

test('killed and started again, it picks up its batch at once, and obeys a command written to its ledger', async () => {
  const here = project({
    'batch.yml': batchFile(`echo started >> "$HERE/ran"; ${waitFor('never')}`, 1, { poll: '10m' }),
  });
  const first = await serve(here);
  Object.assign(here.variables, first.settings);
  const { id } = await here.json('run', 'batch.yml', '--detach');
  await eventually(() => here.lines('ran')).toHaveLength(1);
  await first.kill();

  Object.assign(here.variables, { AMLHERD_URL: '', AMLHERD_KEY: '' });
  await serve(here);
  await eventually(() => here.lines('ran')).toHaveLength(2);
  expect(await here.json('cancel', id)).toMatchObject({ state: 'canceled', attempts: 2 });
});

test('with a storage account it reads real queues, and `run --queue` follows its message', async () => {
  const azurite = await startAzurite();
  onTestFinished(azurite.stop);
  const large = { command: `true # ${'x'.repeat(30_000)}`, environment: 'azureml:env:1' };
  const here = project({ ...WITH_CODE, 'large.yml': JSON.stringify({ jobs: [large, large], poll: '1s' }) });
  here.variables.AzureWebJobsStorage = azurite.connection;
  const { settings } = await serve(here);
  const queues = QueueServiceClient.fromConnectionString(azurite.connection);
  await queues.getQueueClient('amlherd-requests').sendMessage('{"jobb": 1}');
  const byStorage = here.json('run', 'large.yml', '--queue', '--key', 'large');
  Object.assign(here.variables, settings);
  const summaries = await Promise.all([byStorage, here.json('run', 'batch.yml', '--queue', '--key', 'code')]);
  expect(summaries).toMatchObject([
    { key: 'large', state: 'succeeded' },
    { key: 'code', state: 'succeeded' },
  ]);
  const reused = await here.amlherd('run', 'batch.yml', '--queue', '--key', 'large');
  expect(reused).toMatchObject({ status: 2, stderr: expect.stringContaining('other content') });

  async function eventTypes() {
    const { peekedMessageItems } = await queues.getQueueClient('amlherd-events').peekMessages({ numberOfMessages: 32 });
    return peekedMessageItems.map(({ messageText }) => JSON.parse(atob(messageText)).type.split('.')[2]).sort();
  }
  await eventually(eventTypes).toEqual(['finished', 'finished', 'rejected', 'rejected']);
  const detached = await here.json('run', 'batch.yml', '--queue', '--detach', '--key', 'code');
  expect(detached).toMatchObject({ id: summaries[1].id, counts: { total: 1 } });
});
