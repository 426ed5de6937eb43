import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { eventually, isRunning, served, uploadCode } from './support.ts';

const literal = (value) => ({ jobInputType: 'literal', value });
const STORE = 'azureml://datastores/workspaceblobstore/paths';

describe('a command that really runs', () => {
  it('gets its inputs unquoted, as in Azure, and its variables', async () => {
    const { run, log } = await served();
    const command = 'printf "[%s]" ${{inputs.a}} ${{ inputs.b }} "$X" "$AZURE_ML_INPUT_a"; echo oops >&2';
    const inputs = { a: literal('two words'), b: literal("'$& ${{inputs.a}}'") };
    expect(await run('a', { command, inputs, environmentVariables: { X: 'x y' } })).toMatchObject({
      status: 'Completed',
    });
    expect(await log('a')).toBe('[two][words][$& ${{inputs.a}}][x y][two words]oops\n');
  });

  it('has a private copy of its code, which is cleared away', async () => {
    const at = await served();
    const codeId = await uploadCode(at, { 'lib/note.txt': 'first\n' });
    for (const name of ['a', 'b'])
      await at.run(name, { codeId, command: 'echo more >> lib/note.txt; cat lib/note.txt' });
    expect([await at.log('b'), readdirSync(join(at.folder, 'work'))]).toEqual(['first\nmore\n', []]);
  });

  it.each(['plain', "My Project's (2)"])('passes outputs on as inputs, in a folder named %s', async (name) => {
    const { run, log, workspace } = await served({ folder: join(scratch(), name) });
    await run('a', {
      command: 'echo 1 > ${{outputs.folder}}/n.txt; echo 2 > ${{outputs.file}}; echo 3 > outputs/kept.txt',
      outputs: {
        folder: { jobOutputType: 'uri_folder' },
        file: { jobOutputType: 'uri_file', mode: 'Upload', uri: `${STORE}/\${{name}}/n.txt` },
      },
    });
    expect(workspace.blob('azureml-blobstore/azureml/a/folder/n.txt')).toBe('1\n');
    await run('b', {
      command: 'cat ${{inputs.x}}/n.txt ${{inputs.y}} ${{inputs.z}}/kept.txt',
      inputs: {
        x: { jobInputType: 'custom_model', uri: 'azureml://jobs/a/outputs/folder' },
        y: { jobInputType: 'uri_file', mode: 'Download', uri: `${STORE}/a/n.txt` },
        z: { jobInputType: 'uri_folder', uri: 'azureml://jobs/a/outputs/default/paths/outputs' },
      },
    });
    expect(await log('b')).toBe('1\n2\n3\n');
  });

  it.each([
    ['exit 3', {}, "User process 'exit' exited with status code 3."],
    ['kill -9 $$', {}, 'exited with status code 137.'],
    ['true', { x: `${STORE}/nothing` }, 'StreamAccess.NotFound'],
    ['true', { x: `${STORE}/../../journal.jsonl` }, 'is not valid'],
    ['true', { x: 'https://example.invalid/iris.csv?sig=secret' }, 'cannot reach https://example.invalid/iris.csv,'],
  ])('fails with a reason: %s %j', async (command, uris, reason) => {
    const { run } = await served();
    const inputs = uris.x && { x: { jobInputType: 'uri_file', uri: uris.x } };
    const { status, error } = await run('a', { command, inputs });
    expect([status, error.error.code, error.error.message]).toEqual([
      'Failed',
      'UserError',
      expect.stringContaining(reason),
    ]);
  });

  it("sees none of amlherd's secrets, and its own token opens MLflow alone", async () => {
    onTestFinished(() => vi.unstubAllEnvs());
    for (const name of ['AMLHERD_ARM_TOKEN', 'AMLHERD_KEY', 'AzureWebJobsStorage']) vi.stubEnv(name, 'top-secret');
    const { run, log, send } = await served({ token: 'top-secret' });
    await run('a', { command: 'env | grep -c top-secret; printf %s $MLFLOW_TRACKING_TOKEN' });
    const [matches, token] = (await log('a')).split('\n');
    const { status } = await send('GET', 'jobs/a', undefined, { headers: { authorization: `Bearer ${token}` } });
    expect([matches, status]).toEqual(['0', 401]);
  });

  it('logs metrics to MLflow, whatever faults its client meets', async () => {
    const at = await served();
    const codeId = await uploadCode(at, {
      'log.mjs': `const { MLFLOW_TRACKING_URI: uri, MLFLOW_TRACKING_TOKEN: token, MLFLOW_RUN_ID: run_id } = process.env;
        const body = JSON.stringify({ run_id, key: 'loss', value: 0.25, step: 1 });
        await fetch(uri + '/api/2.0/mlflow/runs/log-metric', { method: 'POST', body, headers: { authorization: 'Bearer ' + token } });`,
    });
    at.workspace.inject({ kind: 'mlflow.write', fault: { status: 500 } });
    await at.run('a', { codeId, command: 'node log.mjs' });
    expect(at.workspace.job('a').tracking.metrics.get('loss')).toMatchObject([{ value: 0.25, step: 1 }]);
  });
});

describe('stopping a command', () => {
  it('cancels the whole tree, even a part in a session of its own, and a queued job at once', async () => {
    const { put, send, log, ended, status } = await served({ slots: 1 });
    const detach = `node -e "console.log(require('child_process').spawn('sleep', ['600'], { detached: true }).pid + '')"`;
    await put('a', { command: `trap '' TERM; sleep 600 & echo $!; ${detach}` });
    await put('b', { command: 'echo never' });
    await eventually(async () => expect(await log('a')).toMatch(/^\d+\n\d+\n$/));
    const pids = (await log('a')).trim().split('\n');
    expect([await status('b'), pids.map(isRunning)]).toEqual(['Queued', [true, true]]);

    await send('POST', 'jobs/b/cancel');
    expect(await ended('b')).toMatchObject({ status: 'Canceled', startTimeUtc: null });
    await send('POST', 'jobs/a/cancel');
    expect(await ended('a')).toMatchObject({ status: 'Canceled' });
    await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
  });

  it('ends as Canceled at its time limit', async () => {
    const { run } = await served();
    const limits = { jobLimitsType: 'Command', timeout: 'PT0.2S' };
    expect(await run('a', { command: 'sleep 600', limits })).toMatchObject({ status: 'Canceled', error: null });
  });

  it('kills what a finished command left in the background', async () => {
    const { run, log } = await served();
    await run('a', { command: 'sleep 600 & echo $!' });
    const pid = (await log('a')).trim();
    await eventually(() => expect(isRunning(pid)).toBe(false));
  });

  it('fails and kills a job whose starter has died, and goes on with the next', async () => {
    const { put, log, ended, run } = await served();
    await put('a', { command: 'echo $$ $(ps -o ppid= -p $PPID); sleep 600' });
    await eventually(async () => expect(await log('a')).toMatch(/^\d+ \d+\n$/));
    const [shell, starter] = (await log('a')).split(' ').map(Number);

    process.kill(starter, 'SIGKILL');
    expect(await ended('a')).toMatchObject({ status: 'Failed', error: { error: { code: 'ServiceError' } } });
    await eventually(() => expect(isRunning(shell)).toBe(false));
    expect(await run('b', { command: 'true' })).toMatchObject({ status: 'Completed' });
  });

  it.each([
    ['preempt', 'PreemptionError'],
    ['oom', 'out of memory'],
    ['infrastructure', 'FailedPullingImage'],
  ])('plays the fault %s', async (fault, reason) => {
    const { run } = await served({ faults: { [fault]: 1 } });
    expect((await run('a', { command: 'true' })).error.error.message).toContain(reason);
  });

  it('holds a stuck job in Preparing until it is canceled', async () => {
    const { put, status, send, ended } = await served({ faults: { stuck: 1 } });
    await put('a');
    expect(await status('a')).toBe('Preparing');
    await send('POST', 'jobs/a/cancel');
    expect((await ended('a')).status).toBe('Canceled');
  });
});
