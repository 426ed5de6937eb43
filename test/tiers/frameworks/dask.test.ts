import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { clusterYaml, isRunning } from '../../spec/cluster/support.ts';
import { eventually, project } from '../../support/command-line.ts';
import { pathWith } from '../../support/conda.ts';

const PATH = pathWith('python=3.12', 'distributed');
const EXAMPLE = fileURLToPath(new URL('../../../examples/cluster/cluster.yml', import.meta.url));

function withDask(script = '', file = clusterYaml('dask', { code: 'src', poll: '1s' })) {
  const dask = project({ 'src/train.py': script, 'c.yml': file });
  dask.variables.PATH = PATH;
  return dask;
}

it('a main and two workers count the primes, in two clusters at once', async () => {
  const { json } = withDask();
  const set = [
    'spec.runtime.spec.args=[--below, "${{params.below}}"]',
    'matrix.below=[100000, 200000]',
    "metric={name: primes, goal: maximize, regex: 'primes=(\\d+) workers=2'}",
    'poll=1s',
  ];
  await json('run', EXAMPLE, '--local', ...set.flatMap((each) => ['--set', each]));
  const ranked = (await json('results', '@latest')).map(({ metric, attempts }) => [metric, attempts.length]);
  expect(ranked).toEqual([
    [17_984, 1],
    [9592, 1],
  ]);
});

it('when a worker is killed the attempt fails, nothing lingers, and the next attempt succeeds', async () => {
  const { start, json, amlherd, lines } = withDask(`
import os, time
from distributed import Client
client = Client(os.environ["SCHEDULER_IP"] + ":" + os.environ["SCHEDULER_PORT"])
if os.environ["AMLHERD_ATTEMPT"] == "1":
    workers = dict(client.run(lambda: (os.environ["AMLHERD_NODE"], os.getpid())).values())
    pids = [workers["worker_1"], workers["worker_0"], client.run_on_scheduler(os.getpid), os.getpid()]
    with open(os.environ["HERE"] + "/pids", "w") as file:
        file.write("".join("%d\\n" % pid for pid in pids))
    time.sleep(600)
print("sum", sum(client.gather(client.map(lambda n: n * n, range(100)))))
client.shutdown()
`);
  const run = start('run', 'c.yml', '--local');
  await eventually(() => lines('pids')).toHaveLength(4);
  process.kill(Number(lines('pids')[0]), 'SIGKILL');
  expect((await run.ended).status).toBe(0);

  const [{ attempts }] = await json('results', '@latest');
  expect(attempts.map(({ status }) => status)).toEqual(['Failed', 'Completed']);
  expect(attempts[0].message).toContain(
    'Node worker_1 (rank 2) was killed by signal 9. Its log is user_logs/std_log_process_2.txt.',
  );
  expect(lines('pids').filter(isRunning)).toEqual([]);
  expect((await amlherd('logs', '@latest', '0')).stdout).toContain('sum 328350');
});

it('start options reach the scheduler and the workers: TLS, and two processes on a node', async () => {
  const tls = ['--tls-ca-file cert.pem', '--tls-cert cert.pem', '--tls-key key.pem'];
  const spec = { config: { startOptions: tls }, worker: { config: { startOptions: [...tls, '--nworkers 2'] } } };
  // On a busy machine Dask now and then drops a new worker's TLS connection, and that worker leaves. A retry mends it.
  const script =
    'from distributed import Client\nclient = Client()\nclient.wait_for_workers(2, timeout=30)\nprint("at", client.scheduler.address)';
  const { json, amlherd, path } = withDask(script, clusterYaml('dask', { code: 'src', poll: '1s', spec }));
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=dask -keyout key.pem -out cert.pem';
  execFileSync('openssl', request.split(' '), { cwd: path('src'), env: { PATH }, stdio: 'ignore' });
  await json('run', 'c.yml', '--local');
  expect((await amlherd('logs', '@latest', '0')).stdout).toContain('at tls://127.0.0.1:');
});

it('the older form of file runs too', async () => {
  const file = `
code: src
environment: azureml:dask:1
poll: 1s
retry: 1
spec:
  Infrastructure: {spec: {cluster: {numWorkers: 1}}}
  Framework: {kind: Dask, spec: {workerConfig: {timeout: 90s}}}
  Runtime: {spec: {entrypoint: /code/train.py, args: 6, kwargs: '7'}}`;
  const script =
    'import sys, distributed\nprint("product", distributed.Client().submit(lambda a, b: int(a) * int(b), *sys.argv[1:]).result())';
  const { json, amlherd } = withDask(script, file);
  await json('run', 'c.yml', '--local');
  expect((await amlherd('logs', '@latest', '0')).stdout).toContain('product 42');
});
