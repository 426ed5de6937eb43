// The launcher under real processes. The scripts are shell, so these need Python but no framework.
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { served } from '../../emulator/support.ts';
import { clusterFile, clusterYaml, envOf, isRunning } from '../../spec/cluster/support.ts';
import { bodyOf } from '../../spec/support.ts';
import { eventually, project, waitFor } from '../../support/command-line.ts';
import { needsGit } from '../../support/git.ts';
import { scratch } from '../../support/scratch.ts';

const running = (script, more = {}) => ({ entryPoint: `${scratch({ 'run.sh': script })}/run.sh`, ...more });

/** Runs a cluster that has no code of its own, as one sent over HTTP may not. Gives each process's last line. */
async function lastLines(file, processes = 3) {
  const { run, log } = await served();
  const { status, error } = await run('job', bodyOf(file));
  const logs = await Promise.all(
    Array.from({ length: processes }, (_, n) => log('job', `user_logs/std_log_process_${n}.txt`)),
  );
  expect([status, error], logs.join()).toEqual(['Completed', null]);
  return logs.map((text) => text.trim().split('\n').at(-1));
}

describe('the launcher', () => {
  it('gives each node its role and its variables, and the script its arguments intact', async () => {
    const args = ['a b', '', "it's", '$(id) `id` "$HOME" \\', 'é*'];
    const script = 'printf "%s|" $AMLHERD_NODE $OCI__MODE "$WHO" "$OCI__START_ARGS" $OCI__MAIN_IP "$@"';
    const worker = { name: 'w', replicas: 2, config: { env: envOf({ WHO: '$role' }), startOptions: ['--own 1'] } };
    const runtime = running(script, { args, kwargs: '--k "x y" ${{params.p}}', env: envOf({ WHO: 'all' }) });
    const file = clusterFile('pytorch', { spec: { worker }, runtime, matrix: { p: ['; $p q'] } });
    const rest = ['127.0.0.1', ...args, '--k', 'x y', '; $p q', ''].join('|');
    expect(await lastLines(file)).toEqual([
      `main|MAIN|all||${rest}`,
      `w_0|WORKER|$role|--own 1|${rest}`,
      `w_1|WORKER|$role|--own 1|${rest}`,
    ]);
  });

  it('runs a PyTorch script once for each GPU', async () => {
    const script = 'echo $RANK/$WORLD_SIZE/$NODE_RANK/$LOCAL_RANK >> "$1"';
    const { path, lines } = project();
    const runtime = running(script, { args: [path('ranks')], env: envOf({ CUDA_VISIBLE_DEVICES: '0,1' }) });
    await lastLines(clusterFile('pytorch', { spec: { worker: { replicas: 1 } }, runtime }), 2);
    expect(lines('ranks').sort()).toEqual(['0/4/0/0', '1/4/0/1', '2/4/1/0', '3/4/1/1']);
  });

  it("makes main TensorFlow's chief when there are parameter servers", async () => {
    const spec = { worker: { replicas: 1 }, ps: { replicas: 1 } };
    const lines = await lastLines(clusterFile('tensorflow', { spec, runtime: running('echo "$TF_CONFIG"') }));
    const configs = lines.map((line) => JSON.parse(line));
    expect(configs.map(({ task }) => `${task.type} ${task.index}`)).toEqual(['chief 0', 'worker 0', 'ps 0']);
    expect(new Set(configs.flatMap(({ cluster }) => Object.values(cluster).flat())).size).toBe(3);
  });

  it("gives Horovod's processes the role of their node", async () => {
    const runtime = running('echo $OCI__MODE $OMPI_COMM_WORLD_RANK', { env: envOf({ SLOTS: 2 }) });
    const lines = await lastLines(clusterFile('horovod', { spec: { worker: { replicas: 1 } }, runtime }), 4);
    expect(lines).toEqual(['MAIN 0', 'MAIN 1', 'WORKER 2', 'WORKER 3']);
  });

  it('runs the script once for Ray', async () => {
    const { run, log } = await served();
    await run('job', bodyOf(clusterFile('ray', { runtime: running('echo $OCI__MODE of $OCI__WORKER_COUNT') })));
    expect(await log('job')).toContain('MAIN of 2');
  });

  it('fetches a branch or a commit from git', async (context) => {
    needsGit(context);
    const uri = scratch({ 'lib/words.py': 'WORD = "old"', 'train.py': 'import words; print(words.WORD)' });
    const git = (line) => execFileSync('sh', ['-c', line], { cwd: uri, encoding: 'utf8' }).trim();
    const commit =
      'git add -A && git -c user.name=t -c user.email=t@example.test commit -qm. && git rev-parse --short HEAD';
    const old = git(`git init -q && ${commit}`);
    git(`git checkout -qb next && echo 'WORD = "new"' > lib/words.py && ${commit} && git checkout -q -`);
    const from = (where) =>
      lastLines(
        clusterFile('pytorch', {
          type: 'git',
          spec: { worker: { replicas: 1 } },
          runtime: { uri, entryPoint: '/code/train.py', pythonPath: 'lib', ...where },
        }),
        2,
      );
    expect(await Promise.all([from({ branch: 'next' }), from({ branch: 'next', commit: old })])).toEqual([
      ['new', 'new'],
      ['old', 'old'],
    ]);
  });

  it("times out a node that never joins, and does not take another attempt's in its place", async () => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address();
    await once(server.close(), 'close');
    const file = clusterFile('pytorch', {
      spec: { worker: { replicas: 1 } },
      runtime: running('echo ran', { env: envOf({ OCI__TIMEOUT: 1 }) }),
    });
    const { command, environmentVariables } = bodyOf(file);
    const env = {
      ...process.env,
      ...environmentVariables,
      MASTER_ADDR: '127.0.0.1',
      MASTER_PORT: port,
      RANK: 0,
      AZUREML_RUN_ID: 'attempt-2',
    };
    const hello = `${JSON.stringify({ job: 'attempt-1', rank: 1, commit: false })}\n`;
    const stale = setInterval(
      () =>
        connect(port, '127.0.0.1')
          .on('error', () => {})
          .end(hello),
      50,
    );
    onTestFinished(() => clearInterval(stale));
    const ending = await new Promise((resolve) =>
      execFile('sh', ['-c', command], { env }, (error, stdout) => resolve([error?.code, stdout])),
    );
    expect(ending).toEqual([
      1,
      expect.stringMatching(/starts\s+amlherd: node worker_0 \(rank 1\) never joined in 1s\n$/),
    ]);
  });
});

describe('amlherd run', () => {
  const NOTE_PID = 'echo $$ >> "$HERE/pids"';
  const ALL_STARTED = 'while [ $(wc -l < "$HERE/pids") -lt 3 ]; do sleep 0.05; done';
  const projectOf = (script, more = {}) =>
    project({
      'src/run.sh': script,
      'c.yml': clusterYaml('pytorch', {
        code: 'src',
        runtime: { entryPoint: 'run.sh', env: envOf({ POST_PROCESSING_WAIT: 0.1 }) },
        poll: '1s',
        retry: 1,
        ...more,
      }),
    });

  it('ends a cluster with its main, and leaves nothing running', async () => {
    const { json, lines } = projectOf(`${NOTE_PID}; ${ALL_STARTED}; [ $OCI__MODE = MAIN ] || ${waitFor('never')}`);
    expect((await json('run', 'c.yml', '--local')).state).toBe('succeeded');
    await eventually(() => lines('pids').map(isRunning)).toEqual([false, false, false]);
  });

  it('names the node that failed and its log, however it went', async () => {
    const script = `case $PARAM_HOW-$AMLHERD_NODE in
      exits-main) exit 7;; exits-worker_1) ;;
      fails-worker_1) echo 'ValueError: no'; exit 3;;
      killed-worker_0) kill -9 $$;;
      vanishes-worker_1) kill -9 $PPID;;
      esac; ${waitFor('never')}`;
    const { amlherd, json } = projectOf(script, {
      matrix: { how: ['exits', 'fails', 'killed', 'vanishes'] },
      fail_fast: false,
    });
    expect((await amlherd('run', 'c.yml', '--local')).status).toBe(1);
    const attempts = (await json('results', '@latest')).map(({ attempts }) => attempts[0]);
    expect(attempts.map(({ cause, message }) => `${cause}: ${message.split('\n').at(-1)}`)).toEqual([
      'program: Node main (rank 0) exited with status 7. Its log is user_logs/std_log_process_0.txt.',
      'program: Node worker_1 (rank 2) exited with status 3. Its log is user_logs/std_log_process_2.txt.',
      'program: Node worker_0 (rank 1) was killed by signal 9. Its log is user_logs/std_log_process_1.txt.',
      expect.stringMatching(
        /^unknown: Node worker_1 \(rank 2\) (died|was lost)\. Its log is user_logs\/std_log_process_2/,
      ),
    ]);
    expect([attempts[0].exitCode, attempts[1].log]).toEqual([7, expect.stringContaining('ValueError: no')]);
    expect((await json('logs', '@latest', '1', '--rank', '2')).log).toContain('ValueError: no');
    expect((await amlherd('logs', '@latest', '1', '--rank', '3')).status).toBe(2);
  });

  it('ranks a matrix of clusters, which run at once on ports of their own', async () => {
    const script = `[ $RANK = 0 ] || exit 0; echo $MASTER_PORT >> "$HERE/pids"; ${ALL_STARTED}; echo score=$((WORLD_SIZE * 10))`;
    const { json, lines } = projectOf(script, {
      spec: { worker: { replicas: '${{params.workers}}' } },
      matrix: { workers: [1, 2, 0] },
      metric: { name: 'score', goal: 'maximize', regex: 'score=(\\d+)' },
    });
    await json('run', 'c.yml', '--local');
    const ranked = (await json('results', '@latest')).map(({ params, metric }) => [params.workers, metric]);
    expect(ranked).toEqual([
      ['2', 30],
      ['1', 20],
      ['0', 10],
    ]);
    expect(new Set(lines('pids')).size).toBe(3);
  });
});
