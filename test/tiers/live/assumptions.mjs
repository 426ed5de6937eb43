// Each test throws if its claim is false, and may give a word on what it saw. They run in order, after the batch.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { rerunBody } from '../../../dist/src/azureml/jobs/adoption.js';
import { jobUrl } from '../../../dist/src/azureml/jobs/jobs.js';
import { FAILURES } from './failures.mjs';
import { PLACES } from './places.mjs';
import { attemptOf, Item, told } from './support.mjs';

export const AWKWARD_VALUE = `two words; $HOME 'single' "double" \\`;

const PATIENCE_MS = 10 * 60_000;

/** Azure's indexes and its deletes lag, so a claim has some minutes to come true. Says how long it took. */
async function soon(test) {
  const began = Date.now();
  for (let pauseMs = 200; ; pauseMs = Math.min(pauseMs * 1.5, 15_000)) {
    try {
      await test();
      return `after ${Math.round((Date.now() - began) / 1000)}s`;
    } catch (error) {
      if (Date.now() - began > PATIENCE_MS) throw error;
      await sleep(pauseMs);
    }
  }
}

async function logOf(facts) {
  return (await facts.workspace.history.log(attemptOf(facts, Item.reports).job, 0, 2 ** 16)).bytes.toString();
}

/** One more job, outside the batch, to try the jobs API on. It is the only job that is canceled or deleted here. */
async function probeOf(facts) {
  const { connection, jobs } = facts.workspace;
  const [name, tag] = [`${facts.batch.id}-probe`, `amlherd-${facts.batch.id}-probe`];
  const model = await jobs.get(attemptOf(facts, Item.exits).job);
  assert.equal(model.kind, 'found', model.message);
  const body = rerunBody(model, { workspacePath: connection.path, tags: { [tag]: '1' }, variables: {} });
  const call = (method, more, suffix = '') => connection.call({ method, url: jobUrl(name) + suffix, ...more });
  return {
    name,
    tag,
    call,
    put: (command = 'sleep 600') => call('PUT', { body: { properties: { ...body, command } }, timeoutMs: 60_000 }),
    read: async () => (await call('GET')).body,
  };
}

const onProbe = (test) => async (facts) => {
  facts.probe ??= await probeOf(facts);
  return test(facts.probe, facts.workspace);
};

const completes = (item) => (facts) => {
  const attempt = attemptOf(facts, item);
  assert.equal(attempt.status, 'Completed', told(attempt));
};

export const ASSUMPTIONS = [
  {
    claim: "Code that is uploaded under amlherd's hash is accepted, and runs",
    needs: 'every job with local code',
    test: completes(Item.reports),
  },
  {
    claim: "Run History lists a job's own log, at an address that this identity can read",
    needs: '`logs`, metrics read from a log, and the causes of failures',
    test: async (facts) => assert.match(await logOf(facts), /argument=/),
  },
  {
    claim: 'A value in a variable reaches the program unexpanded and as one argument, even an empty one',
    needs: "parameters that hold spaces or the shell's signs",
    async test(facts) {
      const printed = (await logOf(facts)).match(/argument=.*\]/g);
      assert.deepEqual(printed, [`argument=[${AWKWARD_VALUE}]`, 'argument=[]']);
    },
  },
  {
    claim: "A program's failure is reported with its exit status",
    needs: 'the cause `program`, and rules on `exit_code`',
    test(facts) {
      const attempt = attemptOf(facts, Item.exits);
      assert.deepEqual([attempt.cause, attempt.exitCode], ['program', 3], told(attempt));
    },
  },
  {
    claim: 'A job that reaches its time limit can be told from one that someone canceled',
    needs: 'the cause `timeout`',
    test(facts) {
      const attempt = attemptOf(facts, Item.overruns);
      assert.equal(attempt.cause, 'timeout', told(attempt));
      return `Azure says ${attempt.status}`;
    },
  },
  {
    claim:
      "A pipeline's inline steps, their bindings and identities, and the user's token are accepted as amlherd sends them",
    needs: 'pipelines',
    test: completes(Item.pipeline),
  },
  ...FAILURES,
  ...PLACES,
  {
    claim: 'A PUT that is repeated makes no second job',
    needs: 'one job per attempt',
    test: onProbe(async ({ put, read }) => {
      const first = await put();
      assert.equal(first.kind, 'accepted', first.message);
      const { createdAt } = (await read()).systemData;
      const again = await put();
      assert.equal((await read()).systemData.createdAt, createdAt);
      return `the repeat gets ${again.status}`;
    }),
  },
  {
    claim: 'Another job under a name that is taken is refused for good',
    needs: "leaving others' jobs alone",
    test: onProbe(async ({ put }) => {
      const reply = await put('sleep 601');
      assert.equal(reply.kind, 'refused');
      return `with ${reply.status}`;
    }),
  },
  {
    claim: 'A listing by a tag key shows the jobs that have it, and no others',
    needs: "watching many jobs within Azure's budget of reads",
    test: onProbe(({ name, tag }, { jobs }) =>
      soon(async () => {
        const listed = [];
        for await (const found of jobs.list(tag, true)) if (listed.push(found.name) > 1) break;
        assert.deepEqual(listed, [name]);
      }),
    ),
  },
  {
    claim: "MLflow gives a metric's last value and its history",
    needs: 'ranking, searches and early stopping',
    test: onProbe(async ({ name }, { connection, mlflow }) => {
      const { mlFlowTrackingUri } = (await connection.call({ url: '' })).body.properties;
      const base = mlFlowTrackingUri.replace(/^azureml:/, connection.endpoint.protocol).replace(/\/?(\?.*)?$/, '');
      const metrics = [3, 1, 2].map((value, step) => ({ key: 'loss', value, step, timestamp: Date.now() + step }));
      const url = `${base}/api/2.0/mlflow/runs/log-batch`;
      const logged = await connection.call({ method: 'POST', url, body: { run_id: name, metrics } });
      assert.equal(logged.kind, 'accepted', logged.message);
      return soon(async () => {
        assert.equal((await mlflow.run(name)).metrics?.get('loss'), 2);
        assert.deepEqual(await mlflow.history(name, 'loss'), [3, 1, 2]);
      });
    }),
  },
  {
    claim: 'A cancel shows in the job itself, and a second one does no harm',
    needs: '`cancel`, and replacing stuck jobs',
    test: onProbe(async ({ call, read }) => {
      await call('POST', {}, '/cancel');
      const took = await soon(async () => assert.equal((await read()).properties.status, 'Canceled'));
      return `${took}; the second gets ${(await call('POST', {}, '/cancel')).status}`;
    }),
  },
  {
    claim: "MLflow's search finds ended runs by their ids",
    needs: 'reading many metrics in few requests',
    test: onProbe(({ name }, { mlflow }) =>
      soon(async () => {
        const found = await mlflow.search((await mlflow.run(name)).experiment, [name]);
        assert.equal(found.get(name)?.metrics.get('loss'), 2);
      }),
    ),
  },
  {
    claim: 'A late PUT does not run a finished job again',
    needs: 'one job per attempt',
    test: onProbe(async ({ put, read }) => {
      await put();
      assert.equal((await read()).properties.status, 'Canceled');
    }),
  },
  {
    claim: 'A finished job can be deleted, and then deleted again',
    needs: '`delete`',
    test: onProbe(async ({ name }, { jobs }) => {
      assert.equal(await jobs.delete(name), undefined);
      const took = await soon(async () => assert.equal((await jobs.get(name)).kind, 'missing'));
      assert.equal(await jobs.delete(name), undefined);
      return `gone ${took}`;
    }),
  },
];

/** What amlherd leans on too, but a small batch cannot bring about. */
export const UNTRIED = [
  'A used-up quota says "quota", whether the PUT is refused or the job fails',
  'A cluster that cannot grow for its quota gives the limit in its errors',
  'Storage tells a firewall, disabled keys and a missing role apart by x-ms-error-code',
  "A private workspace's Run History and MLflow refuse with words about a private link",
  "A native sweep's trial has its parameters in AZUREML_SWEEP_ variables",
  'A preempted job either restarts by itself or says that it was preempted',
  'Azure ML has no limit on requests below that of Resource Manager, or answers it with 429',
  'A listing of more than one page goes on at its nextLink',
  'A job on several nodes is given the variables that name its peers',
  "Event Grid's events for a job reach the queue, and name the job",
  "A datastore without a key can be listed with this identity's roles",
];
