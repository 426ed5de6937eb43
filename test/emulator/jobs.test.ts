import { AzureMachineLearningWorkspaces } from '@azure/arm-machinelearning';
import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { commandJob, simulated, WS } from './support.ts';

const names = (page) => page.value.map(({ name }) => name);
const innerError = ({ body }) => body.error.additionalInfo.find(({ type }) => type === 'InnerError').info.value;

describe('creating a job', () => {
  it('answers Starting, and passes through the usual statuses', async () => {
    const { put, clock, workspace } = simulated();
    expect(await put('a')).toMatchObject({ status: 201, body: { name: 'a', properties: { status: 'Starting' } } });
    await clock.advance(HOUR);
    const statuses = workspace.job('a').timeline.map(({ status }) => status);
    expect(statuses).toEqual(['Starting', 'Preparing', 'Queued', 'Running', 'Finalizing', 'Completed']);
  });

  it('takes a second PUT as an update of metadata, and runs nothing again', async () => {
    const { put, workspace } = simulated();
    await put('a');
    expect(await put('a', { tags: { x: '1' } })).toMatchObject({
      status: 200,
      body: { properties: { tags: { x: '1' } } },
    });
    const changed = await put('a', { command: 'other' });
    expect(innerError(changed)).toMatchObject({ code: 'Immutable', innerError: { code: 'JobPropertyImmutable' } });
    expect(workspace.jobs()).toHaveLength(1);
  });

  it.each([
    ['a data input with no uri', { inputs: { x: { jobInputType: 'uri_folder' } } }, 'inputs.x.uri'],
    [
      "a pipeline's empty literal",
      { jobType: 'Pipeline', jobs: {}, inputs: { x: { jobInputType: 'literal', value: '' } } },
      'The Value field is required',
    ],
    ['a number for a literal', { inputs: { x: { jobInputType: 'literal', value: 1 } } }, 'inputs.x.value'],
    ['an undefined placeholder', { command: 'echo ${{inputs.x}}' }, '${{inputs.x}}'],
    ['a time limit in seconds', { limits: { jobLimitsType: 'Command', timeout: '60' } }, 'ISO 8601'],
    ['51 tags', { tags: Object.fromEntries(Array.from({ length: 51 }, (_, n) => [n, ''])) }, 'At most 50'],
    ['code that was never uploaded', { codeId: `${WS}/codes/c/versions/1` }, 'codes/c'],
    ['an unknown compute', { computeId: `${WS}/computes/gpu` }, "Unknown compute target 'gpu'"],
    ['too many nodes', { computeId: `${WS}/computes/cpu`, resources: { instanceCount: 3 } }, 'at most 2'],
  ])('refuses %s', async (_what, more, reason) => {
    const { put, workspace } = simulated({ computes: { cpu: { maxNodeCount: 2 } } });
    const { status, body } = await put('a', more);
    expect([status, body.error.message]).toEqual([400, expect.stringContaining(reason)]);
    expect(workspace.jobs()).toEqual([]);
  });

  it('tells a wrong token, a wrong workspace and a missing job apart', async () => {
    const { send } = simulated();
    expect((await send('PUT', 'jobs/a', commandJob(), { headers: { authorization: 'Bearer no' } })).status).toBe(401);
    expect((await send('GET', `${WS}2/jobs/a`)).body.error.code).toBe('ResourceNotFound');
    expect(innerError(await send('GET', 'jobs/a')).innerError.code).toBe('JobNotFound');
  });
});

describe('listing jobs', () => {
  it('lags in both presence and status', async () => {
    const { put, get, status, clock } = simulated({ faults: { lagMs: 30 * SECOND } });
    await put('a');
    expect(names(await get('jobs'))).toEqual([]);
    await clock.advance(80 * SECOND);
    expect([(await get('jobs')).value[0].properties.status, await status('a')]).toEqual(['Running', 'Completed']);
  });

  it('pages one tag, newest first, through the real SDK, among 50,000 other jobs', async () => {
    const { workspace, clock } = simulated();
    for (let n = 0; n < 50_000; n++) workspace.addJob(`job-${n}`, n % 400 ? undefined : { tags: { ours: '' } });
    await clock.advance(MINUTE);
    const credential = { getToken: async () => ({ token: workspace.token, expiresOnTimestamp: Infinity }) };
    const options = { endpoint: 'https://127.0.0.1:1', httpClient: workspace.httpClient };
    const client = new AzureMachineLearningWorkspaces(credential, workspace.id.subscriptionId, options);

    const listed = [];
    for await (const { name } of client.jobs.list('local', 'local', { tag: 'ours' })) listed.push(name);
    expect(listed).toEqual(Array.from({ length: 125 }, (_, n) => `job-${49_600 - n * 400}`));
    expect(workspace.requests()['job.list']).toBe(3);
  });

  it('hides archived jobs unless asked, and unlisted ones always', async () => {
    const { put, get } = simulated({ faults: { lagMs: 0 }, script: ({ name }) => ({ unlisted: name === 'b' }) });
    await put('a', { isArchived: true });
    await put('b');
    expect([names(await get('jobs')), names(await get('jobs?listViewType=All'))]).toEqual([[], ['a']]);
  });
});

describe('ending a job', () => {
  it('cancels in its own time, and deletes only what has ended', async () => {
    const { put, send, status, clock } = simulated({
      script: () => ({ ...scripts.stuck('Running'), cancelMs: MINUTE }),
    });
    await put('a');
    const { headers } = await send('POST', 'jobs/a/cancel');
    expect([await status('a'), (await send('GET', headers.location)).status]).toEqual(['CancelRequested', 202]);
    expect((await send('DELETE', 'jobs/a')).status).toBe(400);

    await clock.advance(MINUTE);
    expect([await status('a'), (await send('GET', headers.location)).status]).toEqual(['Canceled', 200]);
    expect([(await send('DELETE', 'jobs/a')).status, (await send('DELETE', 'jobs/a')).status]).toEqual([202, 204]);
  });

  it('reports a time limit as Canceled', async () => {
    const { put, details, clock } = simulated();
    await put('a', { limits: { jobLimitsType: 'Command', timeout: 'PT30S' } });
    await clock.advance(HOUR);
    const { status, error, startTimeUtc, endTimeUtc } = await details('a');
    expect([status, error, Date.parse(endTimeUtc) - Date.parse(startTimeUtc)]).toEqual(['Canceled', null, 30_000]);
  });

  it('keeps the reason and the log in Run History, which can be late', async () => {
    const script = () => ({ ...scripts.exits(2, 'one\ntwo\n'), historyLagMs: MINUTE });
    const { put, details, status, send, clock } = simulated({ script });
    await put('a');
    await clock.advance(90 * SECOND);
    expect([await status('a'), await details('a')]).toMatchObject(['Failed', { status: 'Running', error: null }]);

    await clock.advance(MINUTE);
    const { error, logFiles } = await details('a');
    expect(error.error).toMatchObject({ code: 'UserError', message: expect.stringContaining('status code 2.') });
    expect((await send('GET', logFiles['user_logs/std_log.txt'])).text).toBe('one\ntwo\n');
  });

  it('queues jobs behind those that hold the slots', async () => {
    const { put, clock, workspace } = simulated({ slots: 1 });
    for (const name of ['a', 'b', 'c']) await put(name);
    await clock.advance(HOUR);
    const [a, b, c] = workspace.jobs();
    expect([b.startedAt, c.startedAt, c.status]).toEqual([a.endedAt, b.endedAt, 'Completed']);
  });

  it('hands out a slot in order of arrival, however long nobody looks', async () => {
    const script = ({ name }) => ({
      phases: [
        ['Preparing', Number(name)],
        ['Running', MINUTE],
      ],
    });
    const { put, clock, workspace } = simulated({ slots: 1, script });
    for (let n = 0; n < 50; n++) await put(`${(n * 37) % 50}`);
    await clock.advance(HOUR);
    const inOrderOfStart = workspace.jobs().toSorted((a, b) => a.startedAt - b.startedAt);
    expect(inOrderOfStart.map(({ name }) => Number(name))).toEqual([...Array(50).keys()]);
  });

  it('can lose a job', async () => {
    const { put, send, clock } = simulated({ script: scripts.vanishes });
    await put('a');
    await clock.advance(HOUR);
    expect((await send('GET', 'jobs/a')).status).toBe(404);
  });
});
