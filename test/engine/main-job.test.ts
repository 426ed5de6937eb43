import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { brief, byAttempt, items, JOB, world } from '../support/world.ts';

const statuses = ({ attempts }) => attempts.map(({ status }) => status);
const nameIn = (request) => /\/jobs\/([^/?]+)/.exec(request.url)[1];

describe('a batch', () => {
  it('runs one job for each item, and counts them', async () => {
    const { run, azure, events, clock } = world();
    const batch = await run(items(300, { name: 'Wide-Grid', concurrency: 150 }));

    expect(batch).toMatchObject({ state: 'succeeded', attempts: 300, counts: { total: 300, succeeded: 300 } });
    expect(batch.id).toMatch(/^wide-grid-/);
    expect(
      azure
        .jobs()
        .map(({ body }) => Number(body.inputs.n.value))
        .sort((a, b) => a - b),
    ).toEqual([...Array(300).keys()]);
    expect(azure.requests()['job.put']).toBe(300);
    await clock.advance(MINUTE);
    expect(events).toMatchObject([
      { type: 'amlherd.batch.finished', id: `${batch.id}/1`, data: { state: 'succeeded' } },
    ]);
  });

  it('resubmits failures under new names until their attempts are spent', async () => {
    const script = byAttempt(({ item, attempt }) => (attempt <= item ? scripts.exits(2) : undefined));
    const batch = await world({ script }).run(items(4));

    expect(batch.items.map(statuses)).toEqual([
      ['Completed'],
      ['Failed', 'Completed'],
      ['Failed', 'Failed', 'Completed'],
      ['Failed', 'Failed', 'Failed'],
    ]);
    expect(batch.items[3].attempts[2]).toMatchObject({
      job: `${batch.id}-3-3`,
      cause: 'program',
      exitCode: 2,
      message: expect.stringContaining('exited with status code 2'),
      log: expect.stringContaining('ValueError: bad value'),
    });
  });

  it.each([
    [0, 'failed'],
    [1, 'failed'],
    [2, 'succeeded'],
    ['9%', 'failed'],
    ['10%', 'succeeded'],
  ])('with 2 failures in 20 and tolerate: %s has %s', async (tolerate, state) => {
    const script = byAttempt(({ item }) => (item < 2 ? scripts.exits() : undefined));
    expect(await world({ script: brief(script) }).run(items(20, { tolerate }))).toMatchObject({
      state,
      counts: { failed: 2 },
    });
  });

  it('refills a freed slot while the rest of its wave still runs, and never exceeds its concurrency', async () => {
    const script = byAttempt(({ item }) => scripts.completes(item === 0 ? HOUR : MINUTE));
    const { run, azure } = world({ script });
    await run(items(12, { concurrency: 3 }));

    const jobs = azure.jobs();
    const liveAt = (time) => jobs.filter(({ createdAt, endedAt }) => createdAt <= time && time < endedAt).length;
    expect(Math.max(...jobs.map(({ createdAt }) => liveAt(createdAt)))).toBe(3);
    expect(jobs.at(-1).endedAt).toBeLessThan(jobs[0].endedAt);
  });

  it('looks soon after a change, and backs off to `poll`', async () => {
    const { start, azure, clock } = world({ script: () => scripts.completes(HOUR) });
    await start({ job: JOB, poll: '2m' });
    await clock.advance(10 * SECOND);
    expect(azure.requests()['job.get']).toBeGreaterThan(4);

    await clock.advance(20 * MINUTE);
    const before = azure.requests()['job.get'];
    await clock.advance(20 * MINUTE);
    expect(azure.requests()['job.get'] - before).toBe(10);
  });

  it('fails an item that Azure refuses, with the reason, and harms no other', async () => {
    const { run, azure } = world();
    azure.inject({ kind: 'job.put', when: (request) => nameIn(request).endsWith('-1-1'), fault: { status: 400 } });
    const batch = await run(items(3));

    expect(batch).toMatchObject({ state: 'failed', attempts: 2, counts: { succeeded: 2, failed: 1 } });
    expect(batch.items[1].attempts).toMatchObject([
      { job: null, status: null, cause: 'invalid', message: 'The request could not be completed.' },
    ]);
  });
});

describe('one job per attempt', () => {
  it.each(['lost', 'reset', 'hang', 'swallow', 'late', 'twice', { status: 500, afterEffect: true }, { status: 429 }])(
    'holds when a PUT meets %j',
    async (fault) => {
      const { run, azure } = world();
      azure.inject({ kind: 'job.put', fault, times: 3 });
      const batch = await run(items(2, { retry: { attempts: 1 } }));

      expect(batch).toMatchObject({ state: 'succeeded', attempts: 2 });
      expect(azure.jobs()).toHaveLength(2);
    },
  );

  it('adopts its own job when the reply is lost and Azure refuses the repeat', async () => {
    const { run, azure } = world();
    azure.inject({ kind: 'job.put', fault: 'lost' });
    azure.inject({ kind: 'job.put', fault: { status: 400 } });

    expect(await run({ job: JOB })).toMatchObject({ state: 'succeeded', attempts: 1 });
    expect(azure.jobs()).toHaveLength(1);
  });

  it('does not write off a job whose name is taken, though a GET misses it at first', async () => {
    const { run, azure } = world();
    azure.inject({ kind: 'job.put', fault: 'lost' });
    azure.inject({ kind: 'job.put', fault: { status: 409 } });
    azure.inject({ kind: 'job.get', fault: { status: 404 } });

    expect(await run({ job: JOB })).toMatchObject({ state: 'succeeded', attempts: 1 });
  });

  it("does not take a word in a job's name for Azure's own", async () => {
    const { run, azure } = world();
    azure.inject({ kind: 'job.put', fault: { status: 400 } });

    expect(await run({ name: 'quota', job: JOB })).toMatchObject({ state: 'failed', attempts: 0 });
  });

  it('is run although the checks before it meet a 404 that is not about the compute', async () => {
    const { run, azure } = world();
    azure.inject({ when: ({ url }) => /computes/.test(url), fault: { status: 404 }, times: Infinity });

    expect(await run({ job: JOB })).toMatchObject({ state: 'succeeded' });
  });

  it("neither adopts nor changes a stranger's job of the same name", async () => {
    const { start, finish, results, azure } = world();
    azure.inject({ kind: 'job.put', fault: 'reset' });
    const id = await start({ job: JOB });
    const stranger = azure.addJob(
      `${id}-0-1`,
      { command: 'echo mine', tags: { team: 'other' } },
      scripts.ignoresCancel(),
    );
    await finish(id);

    expect((await results(id))[0].attempts).toMatchObject([{ job: null }, { job: `${id}-0-2`, status: 'Completed' }]);
    expect(stranger).toMatchObject({ status: 'Running', body: { command: 'echo mine', tags: { team: 'other' } } });
    expect(stranger.body.tags.amlherd_batch).toBeUndefined();
  });

  it('obeys Retry-After', async () => {
    const { run, azure, clock } = world();
    const began = clock.now();
    azure.inject({ kind: 'job.put', fault: { status: 429, retryAfterSeconds: 300 } });
    await run({ job: JOB });

    expect(azure.requests()['job.put']).toBe(2);
    expect(azure.jobs()[0].createdAt - began).toBeGreaterThanOrEqual(300 * SECOND);
  });
});

describe('watching', () => {
  it('fetches by name the 20 of 72 jobs that listings silently omit', async () => {
    const script = byAttempt(({ item }) => ({ ...scripts.completes(10 * MINUTE), unlisted: item >= 52 }));
    const { run, azure } = world({ script });

    expect(await run(items(72))).toMatchObject({ state: 'succeeded', attempts: 72 });
    expect(azure.requests()['job.list']).toBeGreaterThan(0);
  });

  it('fetches a job that an outdated listing goes on showing as running', async () => {
    const { run, azure, clock } = world({ script: () => scripts.completes(10 * MINUTE) });
    const began = clock.now();
    void clock.sleep(5 * MINUTE).then(() => azure.setFaults({ lagMs: 4 * MINUTE }));
    const batch = await run(items(30));

    expect(Date.parse(batch.endedAt) - began).toBeLessThan(13 * MINUTE);
  });

  it.each([
    [5, 70, 30],
    [250, 15, 0],
  ])('soon sees %d jobs end after %d seconds, with listings %d seconds behind', async (count, runs, lag) => {
    const script = () => ({ phases: [['Running', runs * SECOND]] });
    const { run } = world({ script, faults: { lagMs: lag * SECOND } });
    const { createdAt, endedAt } = await run(items(count, { concurrency: count, poll: '3s' }));

    expect(Date.parse(endedAt) - Date.parse(createdAt)).toBeLessThan((runs + 20) * SECOND);
  });
});
