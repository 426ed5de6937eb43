// The runner of packs under real processes: alone, and then through the command line.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chmodSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { parseReports } from '../../../src/core/packs/protocol.ts';
import { bodyOf, does, runnerContract } from '../../on-node/pack-contract.ts';
import { batchFile, eventually, project, waitFor } from '../../support/command-line.ts';
import { scratch } from '../../support/scratch.ts';

/** A node whose working folder holds `code`, and whose mounts are plain folders. */
function realNode(body, code = {}, variables = {}) {
  const [cwd, mounts] = [scratch(code), scratch({})];
  const home = join(mounts, 'amlherd_pack');
  for (const name of Object.keys(body.outputs)) mkdirSync(join(mounts, name));
  const command = body.command.replace(/\$\{\{outputs\.(\w+)\}\}/g, (_, name) => join(mounts, name));
  const read = (path) => (existsSync(join(home, path)) ? readFileSync(join(home, path), 'utf8') : '');
  async function start() {
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, ...body.environmentVariables, ...variables };
    const child = spawn('/bin/sh', ['-c', command], { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
    const [said, [status]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    return { reports: parseReports(read('journal.jsonl')), hasCompleted: status === 0, status, said };
  }
  return { start, read, home, cwd, logOf: (item) => read(`${item}/user_logs/std_log.txt`) };
}

describe('the real runner', () => {
  runnerContract((body) => realNode(body));

  it('gives each item a copy of the code, and its values intact in any locale', async () => {
    const value = `é 'a' "$b" \n 日本`;
    const deed = { command: './bin/run; echo changed > data; printf %s "$V"; env | grep -c AMLHERD_PACK || true' };
    const code = { data: 'original\n', 'bin/run': '#!/bin/sh\ncat data' };
    const node = realNode(bodyOf([{ ...deed, variables: { V: value } }, deed]), code, { LC_ALL: 'C' });
    chmodSync(join(node.cwd, 'bin/run'), 0o755);
    await node.start();
    expect([node.logOf(0), node.logOf(1)]).toEqual([`original\n${value}0\n`, 'original\n0\n']);
  });

  it('gives running items GPUs of their own, from nvidia-smi if no variable names them', async () => {
    const tools = scratch({ 'nvidia-smi': '#!/bin/sh\nfor n in 0 1 2 3; do echo "GPU $n: A100"; echo "  MIG"; done' });
    chmodSync(join(tools, 'nvidia-smi'), 0o755);
    const deeds = Array(2).fill({ command: 'echo $CUDA_VISIBLE_DEVICES' });
    const node = realNode(bodyOf(deeds, { gpus: 2 }), {}, { PATH: `${tools}:${process.env.PATH}` });
    await node.start();
    expect([node.logOf(0), node.logOf(1)]).toEqual(['0,1\n', '2,3\n']);
  });

  it.each([
    ['has too few GPUs', { CUDA_VISIBLE_DEVICES: '3' }, 'an item needs 2, and the node has 1'],
    ['has no Python', { PATH: '/nowhere' }, 'a pack needs python3'],
  ])('begins nothing on a node that %s', async (_, variables, why) => {
    const ended = await realNode(bodyOf([does.succeed()], { gpus: 2 }), {}, variables).start();
    expect(ended).toMatchObject({ reports: [], status: 78, said: expect.stringContaining(why) });
  });

  it('leaves no process behind: not of an item that ends, nor when it is killed itself', async () => {
    const mark = (name) => `sleep 1; touch "$MARKS/${name}"`;
    const marks = scratch({});
    const deeds = [`(${mark('left')}) &`, `timeout 9 sh -c '${mark('orphan')}'`, 'sleep 0.3; kill -9 $PPID'];
    await realNode(
      bodyOf(
        deeds.map((command) => ({ command })),
        { parallel: 3 },
      ),
      {},
      { MARKS: marks },
    ).start();
    await realNode(bodyOf([does.take(1500)])).start();
    expect(['left', 'orphan'].filter((name) => existsSync(join(marks, name)))).toEqual([]);
  });

  it("ends a worker in a session of its own at the item's time limit, and one that left its group", async () => {
    const marks = scratch({});
    const mark = (name) => `sh -c 'sleep 1; touch "$MARKS/${name}"'`;
    const deeds = [
      { command: `setsid -w ${mark('worker')}; true`, limits: { timeout: 'PT0.4S' } },
      { command: `timeout 9 ${mark('left')} & sleep 0.2` },
      does.take(1500),
    ];
    await realNode(bodyOf(deeds), {}, { MARKS: marks }).start();
    expect(['worker', 'left'].filter((name) => existsSync(join(marks, name)))).toEqual([]);
  });

  it("keeps an item's outputs without following a link to a folder", async () => {
    const node = realNode(bodyOf([{ command: 'echo kept > outputs/a; ln -s . outputs/latest' }]));
    await node.start();
    expect([node.read('0/outputs/a'), node.read('0/outputs/latest/a')]).toEqual(['kept\n', '']);
  });

  it('writes to an output whose path a shell would take for syntax', async () => {
    const deeds = ['a b', 'c;d'].map((name) => ({
      command: 'echo fine > ${{outputs.out}}/it && cat ${{outputs.out}}/it',
      outputs: { out: { jobOutputType: 'uri_folder', uri: `azureml://datastores/store/paths/${name}/` } },
    }));
    const node = realNode(bodyOf(deeds));
    await node.start();
    expect([node.logOf(0), node.logOf(1)]).toEqual(['fine\n', 'fine\n']);
  });

  it('goes on after a line that a lost node left unfinished', async () => {
    const node = realNode(bodyOf([does.succeed()]));
    appendFileSync(join(node.home, 'journal.jsonl'), '{"event": "began", "it');
    expect((await node.start()).reports.map(({ event }) => event)).toEqual(['opened', 'began', 'ended']);
  });
});

describe('a packed batch on this machine', () => {
  it('keeps for each item its inputs, outputs, log, files and MLflow run', async () => {
    const log = `fetch(process.env.MLFLOW_TRACKING_URI + '/api/2.0/mlflow/runs/log-metric', { method: 'POST',
      headers: { authorization: 'Bearer ' + process.env.MLFLOW_TRACKING_TOKEN, 'content-type': 'application/json' },
      body: JSON.stringify({ run_id: process.env.MLFLOW_RUN_ID, key: 'loss', value: 9 - process.env.PARAM_N }) })`;
    const job = {
      command:
        'node log.js; cat ${{inputs.data}}/a; echo size=1$PARAM_N > ${{outputs.model}}/m; echo $PARAM_N > ${{outputs.one}}; echo kept > outputs/k',
      code: 'src',
      environment: 'azureml:env:1',
      inputs: { data: { type: 'uri_folder', path: 'data' } },
      outputs: { model: { type: 'uri_folder' }, one: { type: 'uri_file' } },
    };
    const metric = { name: 'loss', goal: 'minimize', also: [{ name: 'size', regex: 'size=(\\d+)', file: 'model/m' }] };
    const { json, amlherd, lines } = project({
      'src/log.js': log,
      'data/a': 'given\n',
      'batch.json': batchFile('', 3, { job, metric, pack: 3 }),
    });
    expect(await json('run', 'batch.json', '--local')).toMatchObject({ attempts: 1, counts: { succeeded: 3 } });
    const results = await json('results', '@latest');
    expect(results.map(({ item, metric, also }) => [item, metric, also.size])).toEqual([
      [2, 7, 12],
      [1, 8, 11],
      [0, 9, 10],
    ]);
    expect((await amlherd('logs', '@latest', 1)).stdout).toBe('given\n');
    await json('download', '@latest', 1, '--to', 'got');
    expect(['model/m', 'one/one', 'artifacts/outputs/k'].flatMap((file) => lines(`got/${file}`))).toEqual([
      'size=11',
      '1',
      'kept',
    ]);
  });

  it('runs no finished item again after its driver and its node are killed', async () => {
    const command = `echo $PARAM_N >> "$HERE/runs"; [ $PARAM_N.$AMLHERD_ATTEMPT != 2.1 ] || ${waitFor('never')}`;
    const { start, json, lines } = project({ 'batch.json': batchFile(command, 5, { pack: 5 }) });
    const first = start('run', 'batch.json', '--local');
    await eventually(() => lines('runs')).toEqual(['0', '1', '2']);
    await first.kill();
    expect(await json('run', 'batch.json', '--local')).toMatchObject({ counts: { succeeded: 5 } });
    expect(lines('runs').sort()).toEqual(['0', '1', '2', '2', '3', '4']);
    expect((await json('results', '@latest')).map(({ attempts }) => attempts.length)).toEqual([1, 1, 2, 1, 1]);
  });

  it('cancels one item, and gives the others back at no cost', async () => {
    const command = `echo $PARAM_N >> "$HERE/runs"; ${waitFor('go')}`;
    const { start, json, lines, write } = project({
      'batch.json': batchFile(command, 3, { pack: { items: 3, parallel: 2 }, retry: 1, tolerate: 1 }),
    });
    const run = start('run', 'batch.json', '--local');
    await eventually(() => lines('runs').length).toBe(2);
    await json('cancel', '@latest', '--items', '0');
    await eventually(() => lines('runs').length).toBe(4);
    write('go');
    expect((await run.ended).status).toBe(0);
    const causes = (await json('results', '@latest')).map(({ state, attempts }) => [
      state,
      ...attempts.map(({ cause }) => cause),
    ]);
    expect(causes).toEqual([
      ['canceled', 'canceled'],
      ['succeeded', 'canceled', undefined],
      ['succeeded', undefined],
    ]);
  });
});

it('the example scores its files in a few jobs', async () => {
  const here = project();
  cpSync('examples/many-files', here.path('.'), { recursive: true, filter: (path) => !path.endsWith('/reviews') });
  execFileSync(process.execPath, [here.path('write-reviews.mjs')]);
  for (let review = 101; review <= 5000; review++) rmSync(here.path(`reviews/${review}.txt`));
  const summary = await here.json('run', 'batch.yml', '--local', '--set', 'matrix.review.to=100');
  expect(summary).toMatchObject({ counts: { succeeded: 100 }, best: { metric: expect.any(Number) } });
  expect(summary.attempts).toBeLessThan(25);
});
