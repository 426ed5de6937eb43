import { describe, expect, it } from 'vitest';
import { countsLine } from '../../src/cli/show/batch.ts';
import { uncolored } from '../../src/cli/show/text.ts';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { scripts } from '../support/doubles/azure.ts';
import { brief, byAttempt, items, JOB, world } from '../support/world.ts';

const causes = ({ attempts }) => attempts.map(({ cause }) => cause ?? 'ok');
const inTurn = (...lives) => byAttempt(({ attempt }) => lives[attempt - 1]);
const runOne = async (script, settings = {}) =>
  (await world({ script: brief(script) }).run({ job: JOB, ...settings })).items[0];
const LIMITED = { ...JOB, limits: { timeout: 600 } };

describe('the default policy', () => {
  it.each([
    ['program', scripts.exits(1), 3],
    ['unknown', scripts.failsWithNullError(), 3],
    ['unknown', scripts.vanishes(), 3],
    ['out_of_memory', scripts.outOfMemory(), 1],
    ['out_of_memory', scripts.outOfGpuMemory(), 1],
    ['invalid', scripts.missingDataset(), 1],
    ['canceled', scripts.canceledByPerson(), 1],
    ['preempted', scripts.preempted(), 9],
    ['infrastructure', scripts.nodeLost(), 9],
    ['infrastructure', scripts.imagePull(), 3],
    ['timeout', scripts.completes(HOUR), 1],
  ])('knows a failure of cause %s (%#), and bounds its attempts', async (cause, life, attempts) => {
    const item = await runOne(() => life, { job: LIMITED });
    expect(causes(item)).toEqual(Array(attempts).fill(cause));
    expect(item.state).toBe(cause === 'canceled' ? 'canceled' : 'failed');
  });

  it.each([
    ['preempted', "User process 'python' exited with status code 137. The node was preempted."],
    ['out_of_memory', 'The container exceeded its memory limit.'],
    ['infrastructure', 'Timed out mounting the datastore.'],
    ['infrastructure', 'pip: ReadTimeoutError. No matching distribution found for torch'],
    ['invalid', 'The data asset scans:1 is missing.'],
    ['invalid', 'Run preempt-oom-quota-abc-0-1 needs azureml:quota:1, which was not found.'],
  ])('finds the cause %s in "%s"', async (cause, message) => {
    expect(causes(await runOne(inTurn({ end: { code: 'UserError', message } })))[0]).toBe(cause);
  });

  it("takes a pipeline's cause from the step that failed", async () => {
    const { end, log } = scripts.outOfGpuMemory();
    const job = { type: 'pipeline', jobs: { train: JOB } };
    const { attempts } = await runOne(() => scripts.stepFails('train', end, log), { job });
    expect(attempts).toMatchObject([{ cause: 'out_of_memory', message: expect.stringMatching(/^Step train: /) }]);
  });

  it('waits for a Run History that is behind, however short `poll` is', async () => {
    const item = await runOne(inTurn({ ...scripts.completes(1000), ...scripts.outOfMemory(), historyLagMs: 10_000 }), {
      poll: '200ms',
    });
    expect(causes(item)).toEqual(['out_of_memory']);
  });

  it('does not wait out a silent Run History once for every job', async () => {
    const { run, azure } = world({ script: inTurn(scripts.exits()) });
    azure.inject({ kind: 'history', fault: 'swallow', when: ({ url }) => /details/.test(url), times: Infinity });
    expect(await run(items(100, { fail_fast: false }))).toMatchObject({ state: 'succeeded' });
    expect(azure.requests().history).toBeLessThan(100);
  });

  it('does not wait for a log that is closed to us', async () => {
    const { run, azure } = world({ script: () => scripts.exits() });
    azure.inject({ kind: 'blob.read', fault: { status: 403 }, times: Infinity });
    expect(causes((await run({ job: JOB, retry: { attempts: 1 } })).items[0])).toEqual(['program']);
    expect(azure.requests()['blob.read']).toBe(1);
  });

  it('shows three attempts with reasons when an image pull fails twice', async () => {
    const item = await runOne(inTurn(scripts.imagePull(), scripts.imagePull()));
    expect(item.state).toBe('succeeded');
    expect(item.attempts.map(({ message }) => message)).toEqual([
      expect.stringContaining('Unable to pull'),
      expect.stringContaining('Unable to pull'),
      undefined,
    ]);
  });

  it("spends none of the user's attempts on preemption, and backs off", async () => {
    const life = scripts.preempted();
    const item = await runOne(inTurn(life, life, life), { retry: { attempts: 1, backoff: '2m' } });
    expect(causes(item)).toEqual(['preempted', 'preempted', 'preempted', 'ok']);
    const pauseAfter = (at) => Date.parse(item.attempts[at + 1].submittedAt) - Date.parse(item.attempts[at].endedAt);
    expect(pauseAfter(0)).toBeGreaterThanOrEqual(MINUTE);
    expect(pauseAfter(2)).toBeGreaterThanOrEqual(4 * MINUTE);
  });

  it('waits a little for a reason that is late, and goes on without one when Run History is down', async () => {
    expect(
      causes(await runOne(inTurn({ ...scripts.completes(), ...scripts.outOfMemory(), historyLagMs: 15_000 }))),
    ).toEqual(['out_of_memory']);
    const { run } = world({ script: inTurn(scripts.exits()), faults: { outage: 'history' } });
    expect(causes((await run({ job: JOB })).items[0])).toEqual(['unknown', 'ok']);
  });

  it('keeps secrets in a log out of the ledger', async () => {
    const item = await runOne(() => scripts.exits(1, 'Error: 403 for https://a.example/b?sv=1&sig=c2VjcmV0c2VjcmV0\n'));
    expect(item.attempts[0].log).toBe('Error: 403 for https://a.example/b?sv=1&sig=***');
  });
});

describe('rules', () => {
  it('halve a parameter after out of memory, and show what each attempt ran with', async () => {
    const script = byAttempt(({ body }) =>
      Number(body.inputs.size.value) > 16 ? scripts.outOfGpuMemory() : undefined,
    );
    const rules = [{ when: { cause: 'out_of_memory' }, scale: { params: { size: 0.5 } } }];
    const { run, events, clock } = world({ script });
    const [item] = (await run({ job: JOB, matrix: { size: [64] }, retry: { rules } })).items;

    expect(item.attempts.map(({ overrides }) => overrides?.params.size)).toEqual([undefined, '32', '16']);
    expect(item).toMatchObject({ state: 'succeeded', params: { size: '64' } });
    await clock.advance(HOUR);
    expect(events).toHaveLength(1);
  });

  it('give up once there is nothing left to halve', async () => {
    const rules = [{ when: { cause: 'out_of_memory' }, scale: { params: { size: 0.5 } } }];
    const item = await runOne(scripts.outOfMemory, { matrix: { size: [2] }, retry: { attempts: 9, rules } });
    expect(item.attempts).toHaveLength(2);
  });

  it('move a preempted item to dedicated compute', async () => {
    const script = byAttempt(({ body }) => (body.computeId.endsWith('/dedicated') ? undefined : scripts.preempted()));
    const rules = [{ when: { cause: 'preempted' }, set: { compute: 'azureml:dedicated' } }];
    expect(causes(await runOne(script, { retry: { rules } }))).toEqual(['preempted', 'ok']);
  });

  it('lengthen a time limit', async () => {
    const rules = [{ when: { cause: 'timeout' }, scale: { timeout: 2 } }];
    const item = await runOne(() => scripts.completes(30 * MINUTE), { job: LIMITED, poll: '5m', retry: { rules } });
    expect(item.attempts.map(({ overrides }) => overrides?.timeout)).toEqual([undefined, '1200s', '2400s']);
    expect(item.state).toBe('succeeded');
  });

  it('match on exit code or message, and the first decides', async () => {
    const rules = [
      { when: { exit_code: 42 }, action: 'give_up' },
      { when: { message: 'STREAM WAS NOT FOUND' }, action: 'retry' },
    ];
    const item = await runOne(inTurn(scripts.missingDataset(), scripts.exits(42)), { retry: { rules } });
    expect(causes(item)).toEqual(['invalid', 'program']);
    expect(item.attempts[1].decision).toBe('rule 1 gives up');
  });
});

it('keeps one checkpoint path across attempts, and so retries a time limit', async () => {
  const { run, azure } = world({ script: inTurn(scripts.completes(HOUR)) });
  await run(items(2, { job: { ...LIMITED, outputs: { state: {} } }, checkpoint: ['state'] }));

  const paths = azure.jobs().map(({ body }) => body.outputs.state.uri);
  expect(paths).toHaveLength(4);
  expect(new Set(paths).size).toBe(2);
});

describe('a stuck job', () => {
  it.each(['Preparing', 'Queued', 'Finalizing', 'NotResponding'])(
    'in %s is canceled, and replaced only once it has ended',
    async (status) => {
      const { run, azure } = world({ script: inTurn({ ...scripts.stuck(status), cancelMs: 10 * MINUTE }) });
      const [item] = (await run({ job: JOB, poll: '5m' })).items;

      expect(item.attempts).toMatchObject([{ cause: 'stuck', message: expect.stringContaining(status) }, {}]);
      expect(azure.jobs()[1].createdAt).toBeGreaterThanOrEqual(azure.jobs()[0].endedAt);
    },
  );

  it('is only flagged if the policy says so', async () => {
    const { start, until, azure, clock } = world({ script: () => scripts.stuck('Queued') });
    const id = await start({ job: JOB, stuck: { queued: '10m', action: 'flag' }, poll: '5m' });
    await until(id, ({ stuck }) => stuck === 1, HOUR);
    await clock.advance(HOUR);
    expect(azure.jobs()).toMatchObject([{ status: 'Queued' }]);
  });

  it('is not one that queues behind its own batch, nor one that Azure restarts in place', async () => {
    const settings = { stuck: { queued: '10m' }, poll: '2m' };
    const busy = world({ slots: 2, script: () => scripts.completes(20 * MINUTE) });
    expect(await busy.run(items(6, settings))).toMatchObject({ state: 'succeeded', attempts: 6 });
    expect(causes(await runOne(() => scripts.restartsInPlace(HOUR), settings))).toEqual(['ok']);
  });

  it('that ignores cancels is named when the batch ends, and `retry` leaves its item alone', async () => {
    const script = byAttempt(({ item }) => (item === 0 ? { ...scripts.stuck('Finalizing'), cancelMs: Infinity } : {}));
    const { run, herd, finish, azure } = world({ script });
    azure.inject({ kind: 'job.cancel', fault: { status: 500 }, times: 2 });
    const batch = await run(items(2, { poll: '5m' }));

    const ending = { state: 'failed', strays: [`${batch.id}-0-1`], attempts: 2, counts: { failed: 1, succeeded: 1 } };
    expect(batch).toMatchObject(ending);
    expect(azure.jobs()[0].status).toBe('CancelRequested');
    await herd.retry(batch.id);
    expect(await finish(batch.id)).toMatchObject(ending);
  });

  it('that ignores cancels is shown as the cause of its failure', async () => {
    const { run, herd } = world({ script: () => ({ ...scripts.stuck('Queued'), cancelMs: Infinity }) });
    const batch = await run({ job: JOB, stuck: { queued: '1m', cancel_requested: '1m' } });
    expect(causes(batch.items[0])).toEqual(['stuck']);
    expect(await herd.failures(batch.id)).toMatchObject([{ cause: 'stuck', count: 1 }]);
  });

  it('that holds the only slot for ever does not keep the batch from ending', async () => {
    const { run } = world({ script: () => ({ ...scripts.stuck('NotResponding'), cancelMs: Infinity }) });
    const batch = await run(items(3, { concurrency: 1, poll: '5m' }));
    expect(batch).toMatchObject({ state: 'failed', attempts: 1, reason: expect.stringContaining('Every slot') });
  });
});

describe('waste', () => {
  const typo = scripts.exits(1, "NameError: name 'modle' is not defined\n");

  it('is stopped when 600 items share one typo, and `retry` with the fix runs them all', async () => {
    const script = byAttempt(({ body }) => (body.command.includes('modle') ? typo : {}));
    const { run, herd, finish, clock } = world({ script: brief(script) });
    const batch = await run(items(600, { concurrency: 20, job: { ...JOB, command: 'python modle.py' } }));

    expect(batch).toMatchObject({ state: 'failed', reason: expect.stringContaining("'modle' is not defined") });
    expect(batch.attempts).toBeLessThanOrEqual(150);
    await clock.run(herd.retry(batch.id, { batch: parseBatch(items(600, { concurrency: 500 })) }));
    expect(await finish(batch.id)).toMatchObject({ state: 'succeeded', attempts: batch.attempts + 600 });
  });

  it('is not suspected for long when only the first 100 items fail', async () => {
    const script = byAttempt(({ item }) => (item < 100 ? typo : {}));
    const batch = await world({ script: brief(script) }).run(items(160, { concurrency: 20 }));
    expect(batch).toMatchObject({ attempts: 360, counts: { failed: 100, succeeded: 60 } });
  });

  it('is not suspected for long when every first attempt fails', async () => {
    const batch = await world({ script: brief(inTurn(typo)) }).run(items(80, { concurrency: 20 }));
    expect(batch).toMatchObject({ state: 'succeeded', attempts: 160 });
  });

  it('can be allowed', async () => {
    const batch = await world({ script: brief(() => typo) }).run(items(60, { fail_fast: false }));
    expect(batch).toMatchObject({ attempts: 180, counts: { failed: 60 } });
  });

  it('is stopped when every job stays in Preparing, with that one cause shown', async () => {
    const { start, until, finish } = world({ script: () => scripts.stuck('Preparing') });
    const id = await start(items(100, { concurrency: 20, poll: '15m' }));
    expect((await until(id, ({ waitingOn }) => waitingOn)).waitingOn).toContain('stuck: The job was Preparing');
    expect((await finish(id)).attempts).toBeLessThanOrEqual(60);
  });

  it.each([
    [{ deadline: '90m' }, 'deadline'],
    [{ budget: { node_hours: 3 } }, 'budget'],
  ])('is bounded by %j, which `retry` renews', async (limit, word) => {
    const { run, herd, finish } = world({ script: () => scripts.completes(HOUR) });
    const batch = await run(items(4, { concurrency: 2, poll: '1m', ...limit }));

    expect(batch).toMatchObject({ state: 'failed', reason: expect.stringContaining(word), counts: { canceled: 2 } });
    expect(batch.nodeHours).toBeCloseTo(3, 1);
    await herd.retry(batch.id);
    expect(await finish(batch.id)).toMatchObject({ state: 'succeeded', attempts: 6 });
  });
});

describe('node-hours', () => {
  it('count a job that began and ended between two looks', async () => {
    const { run } = world({ script: () => ({ phases: [['Queued', 5 * MINUTE]] }) });
    const { nodeHours } = await run(items(1, { poll: '1m' }));
    expect(nodeHours).toBeGreaterThan(0);
    expect(nodeHours).toBeLessThan(2 / 60);
  });

  it('do not count the hours in which nobody could see that a job had ended', async () => {
    const { start, until, finish, results, azure, clock } = world({ slots: 1, script: () => scripts.completes(HOUR) });
    const id = await start(items(3, { concurrency: 2, budget: { node_hours: 4 }, poll: '5m' }));
    await until(id, ({ nodeHours }) => nodeHours > 0);
    azure.setFaults({ outage: 'unreachable' });
    await clock.advance(12 * HOUR);
    azure.setFaults({ outage: undefined });

    expect(await finish(id)).toMatchObject({ state: 'succeeded', nodeHours: expect.closeTo(3, 0.5) });
    for (const { attempts } of await results(id)) {
      expect((Date.parse(attempts[0].endedAt) - Date.parse(attempts[0].startedAt)) / HOUR).toBeCloseTo(1, 0.5);
    }
  });
});

describe('an outage', () => {
  it.each([
    ['unauthorized', 'refused the credential'],
    ['forbidden', 'refused the credential'],
    ['unreachable', 'could not be reached'],
    ['quota', 'quota'],
  ])('of kind %s fails no item, is shown, and is outlasted', async (outage, words) => {
    const { start, until, finish, herd, azure, clock } = world();
    const id = await start(items(6, { concurrency: 2, poll: '5m', retry: { attempts: 1 } }));
    await until(id, ({ counts }) => counts.succeeded > 0);
    azure.setFaults({ outage });
    await clock.advance(HOUR);
    expect(await herd.get(id)).toMatchObject({ state: 'running', waitingOn: expect.stringContaining(words) });

    azure.setFaults({ outage: undefined });
    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 6, waitingOn: undefined });
  });

  it('of quota says that the items have no jobs yet, and does not call them active', async () => {
    const { start, finish, herd, azure, clock } = world();
    azure.setFaults({ outage: 'quota' });
    const id = await start(items(5, { concurrency: 3, poll: '5m' }));
    await clock.advance(HOUR / 60);
    expect(uncolored(countsLine(await herd.get(id)))).toBe(
      '0 succeeded, 3 not yet accepted by Azure, 2 waiting; 0 jobs',
    );
    azure.setFaults({ outage: undefined });
    expect(await finish(id)).toMatchObject({ state: 'succeeded', unaccepted: undefined });
  });

  it('of quota that fails the jobs themselves spends no budget, and does not churn through the items', async () => {
    let exhausted = true;
    const { start, finish, herd, clock, azure } = world({ script: () => (exhausted ? scripts.quota() : {}) });
    const id = await start(items(100, { concurrency: 5, poll: '5m', retry: { attempts: 1, interruptions: 0 } }));
    await clock.advance(3 * HOUR);
    expect((await herd.get(id)).waitingOn).toContain('quota');
    expect(azure.jobs().length).toBeLessThan(150);

    exhausted = false;
    expect(await finish(id)).toMatchObject({ state: 'succeeded' });
  });
});

it('groups failures by cause and by message, with numbers and paths masked', async () => {
  const script = byAttempt(({ item }) =>
    item < 3 ? scripts.exits(1, `OSError: bad row ${item} in /data/part-${item}.csv\n`) : scripts.missingDataset(),
  );
  const { run, herd } = world({ script: brief(script) });
  expect(await herd.failures((await run(items(4))).id)).toMatchObject([
    { cause: 'program', count: 3, items: [0, 1, 2], message: 'OSError: bad row <n> in <path>' },
    { cause: 'invalid', count: 1, items: [3] },
  ]);
});
