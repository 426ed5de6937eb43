import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { describe, expect, it } from 'vitest';
import { readError } from '../../../../src/azureml/transport/error-replies.ts';
import { failures, scripts } from '../../../support/doubles/azure.ts';
import { JOB, world } from '../../../support/world.ts';
import { torchrun, traceback } from './support.ts';

const PIPELINE = { type: 'pipeline', jobs: { train: JOB } };

/** Runs one item whose first job has this life. */
async function firstJob(life, { job = JOB, ...options } = {}) {
  const w = world({ script: ({ name }) => (name.endsWith('-1') ? life : {}), ...options });
  const { id, items, setbacks } = await w.run({ job });
  const log = async (choice) => String((await w.clock.run(w.herd.log(id, 0, { attempt: 1, ...choice }))).bytes);
  const { attempts } = items[0];
  return { ...attempts[0], jobs: attempts.length, line: setbacks[0]?.message, read: log };
}

it.each([
  ['a broken conda file', scripts.imageBuild(), 'pytorch=9.9'],
  ['missing data', scripts.missingDataset(), 'paths/missing'],
])('%s costs one job, and the line and the log say what it was', async (_, life, words) => {
  const { read, ...attempt } = await firstJob(life);
  expect(attempt).toMatchObject({ cause: 'invalid', jobs: 1, line: expect.stringContaining(words) });
  expect(await read()).toContain(words);
});

it.each([scripts.imageRefused(), scripts.noQuota()])('what can never work costs one job (%#)', async (life) => {
  expect(await firstJob(life)).toMatchObject({ cause: 'invalid', jobs: 1 });
});

it.each([400, 403, 409])('a reply of %i about quota is a refusal only if waiting cannot help', (status) => {
  const read = ({ innerCode: code, message }) =>
    readError({
      service: 'Resource Manager',
      status,
      headers: createHttpHeaders(),
      text: JSON.stringify({ error: { code, message } }),
    });
  expect(read(failures.noQuota)).toMatchObject({ kind: 'refused', message: expect.stringContaining('quota of 0') });
  expect(read(failures.quotaExceeded)).toMatchObject({ kind: 'failed', why: 'quota' });
});

it('a job that Azure cancels on preemption is retried', async () => {
  expect(await firstJob(scripts.canceledByPreemption())).toMatchObject({
    status: 'Canceled',
    cause: 'preempted',
    jobs: 2,
  });
});

it('an error is found behind a footer of 300 kB, and little is stored', async () => {
  const log = traceback('MemoryError') + torchrun(1) + 'cleaning up\n'.repeat(25_000);
  const attempt = await firstJob(scripts.exits(1, log));
  expect(attempt).toMatchObject({
    cause: 'out_of_memory',
    line: 'MemoryError',
    log: expect.stringMatching(/^MemoryError\n/),
  });
  expect(attempt.log.length).toBeLessThan(300);
});

it("the failed process's log is read, and is given as the reason", async () => {
  const logs = { 'user_logs/std_log_process_0.txt': 'waiting', 'user_logs/std_log_process_1.txt': 'MemoryError' };
  const { cause, read } = await firstJob({ end: { ...failures.programExit(1, 'python', Object.keys(logs)[1]), logs } });
  expect([cause, await read({ reason: true }), await read()]).toEqual(['out_of_memory', 'MemoryError', 'waiting']);
});

it('a node whose launcher was killed is not taken to be out of memory', async () => {
  const log = 'amlherd: node main (rank 0) starts\nbash: line 1:    41 Killed   python3\n';
  expect(await firstJob(scripts.exits(137, log))).toMatchObject({
    cause: 'unknown',
    line: expect.stringContaining('died'),
  });
});

describe('a pipeline', () => {
  it('gives the log of the step that failed, even on a later page, and of any other', async () => {
    const done = Array.from({ length: 60 }, (_, n) => [`prepare_${n}`, { end: 'Completed', log: `part ${n}` }]);
    const life = scripts.stepFails('preempt', failures.programExit(1), 'KeyError: a');
    const steps = { ...Object.fromEntries(done), ...life.steps };
    const { read, ...attempt } = await firstJob({ ...life, steps }, { job: PIPELINE });

    expect(attempt).toMatchObject({ cause: 'program', line: 'Step preempt: KeyError: a' });
    expect([await read({ reason: true }), await read({ step: 'prepare_7' })]).toEqual(['KeyError: a', 'part 7']);
    await expect(read({ step: 'nope' })).rejects.toMatchObject({ remedy: expect.stringContaining('prepare_0, ') });
  });

  it('is retried when a step was canceled on preemption', async () => {
    const life = scripts.stepFails('train', failures.canceledByPreemption);
    expect(await firstJob(life, { job: PIPELINE })).toMatchObject({ cause: 'preempted', jobs: 2 });
  });
});

it.each([
  ['private', 'unknown', 'private link', 'virtual network'],
  ['firewall', 'program', 'firewall', 'network rules'],
  ['history', 'unknown', '(not answer|503)', '(amlherd logs|Try again)'],
])(
  'in an outage of kind %s, the failure and the log name the trouble and its remedy',
  async (outage, cause, trouble, remedy) => {
    const { read, ...attempt } = await firstJob(scripts.exits(), { faults: { outage } });
    const both = expect.stringMatching(new RegExp(`${trouble}.*${remedy}`));
    expect(attempt).toMatchObject({ cause, message: both, line: both });
    expect(await read().catch((problem) => `${problem.message} ${problem.remedy}`)).toEqual(both);
  },
);
