import { describe, expect, it } from 'vitest';
import { runSweeper } from '../../src/batches/sweeper.ts';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { hint } from '../../src/engine/hint.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { scripts } from '../support/doubles/azure.ts';
import { brief, byAttempt, items, JOB, world } from '../support/world.ts';

const long = () => scripts.completes(10 * HOUR);
const failsFirst = (...failing) =>
  byAttempt(({ item, attempt }) => (failing.includes(item) && attempt === 1 ? scripts.exits() : undefined));
const ONCE = { retry: { attempts: 1 } };

describe('cancel', () => {
  it('ends live jobs within seconds whatever `poll` is, and never starts the other 99,995 items', async () => {
    const { start, herd, clock, azure, services } = world({ script: long });
    const id = await start(items(100_000, { concurrency: 5, poll: '1h' }));
    await clock.advance(20 * MINUTE);
    expect(await herd.cancel(id)).toMatchObject({ state: 'running' });
    await clock.advance(20 * SECOND);

    expect(await herd.get(id)).toMatchObject({ state: 'canceled', counts: { canceled: 100_000 } });
    expect(azure.jobs().map(({ status }) => status)).toEqual(Array(5).fill('Canceled'));
    expect(await services.ledger.pages(id).list()).toEqual(['0']);
    expect(await herd.item(id, 99_999)).toMatchObject({ state: 'canceled', params: { n: '99999' } });
  });

  it('settles a PUT that is unanswered before it cancels the job', async () => {
    const { start, herd, finish, clock, azure } = world({ script: long });
    azure.inject({ kind: 'job.put', fault: 'late', delayMs: 40 * SECOND });
    const id = await start({ job: JOB });
    await clock.advance(100);
    await herd.cancel(id);
    await finish(id);
    await clock.advance(HOUR);
    expect(azure.jobs()).toMatchObject([{ status: 'Canceled' }]);
  });

  it('can take only some items', async () => {
    const { start, herd, finish } = world({ script: brief() });
    const id = await start(items(260, { concurrency: 130, tolerate: 2 }));
    await herd.cancel(id, { items: [0, 259] });
    expect(await finish(id)).toMatchObject({ state: 'succeeded', counts: { succeeded: 258, canceled: 2 } });
  });
});

it('pauses submissions while live jobs go on, and takes a new concurrency in flight', async () => {
  const { start, herd, finish, clock } = world();
  const id = await start(items(20, { concurrency: 2, poll: '1m' }));
  await clock.advance(SECOND);
  await herd.pause(id);
  await clock.advance(HOUR);
  expect(await herd.get(id)).toMatchObject({ state: 'paused', counts: { succeeded: 2, waiting: 18 } });

  await herd.update(id, { concurrency: 10 });
  await herd.resume(id);
  await clock.advance(2 * SECOND);
  expect((await herd.get(id)).counts.active).toBe(10);
  expect((await finish(id)).state).toBe('succeeded');
  await expect(herd.pause(id)).rejects.toMatchObject({ kind: 'conflict' });
});

describe('retry', () => {
  it('submits exactly the 3 of 100 that failed, ranks all, and announces each ending under its own id', async () => {
    const script = (job) => ({ ...failsFirst(3, 50, 99)(job), metrics: { score: Number(job.variables.PARAM_N) } });
    const { run, herd, finish, results, events, clock } = world({ script });
    const { id } = await run(items(100, { ...ONCE, metric: { name: 'score', goal: 'maximize' } }));
    await herd.retry(id);

    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 103, best: { item: 99 } });
    expect((await results(id)).filter(({ metric }) => metric !== null)).toHaveLength(100);
    expect((await results(id))[50].attempts[1].job).toBe(`${id}-50-2`);
    await clock.advance(MINUTE);
    expect(events.map((event) => `${event.id} ${event.data.state}`)).toEqual([`${id}/1 failed`, `${id}/2 succeeded`]);
  });

  it('runs only the named items of a canceled batch, once however often it is asked', async () => {
    const { start, herd, finish } = world();
    const id = await start(items(1000, { concurrency: 1 }));
    await herd.cancel(id);
    const { attempts } = await finish(id);
    for (const _ of [1, 2]) {
      await herd.retry(id, { items: [700], request: 'message-1' });
      expect(await finish(id)).toMatchObject({ attempts: attempts + 1, counts: { succeeded: 1, canceled: 999 } });
    }
    await expect(herd.retry(id, { items: [1000] })).rejects.toMatchObject({ code: 'no_such_item' });
  });

  it('takes a fix for what failed, and refuses one with other items', async () => {
    const { run, herd, finish, azure, clock } = world({ script: failsFirst(1) });
    const { id } = await run(items(3, ONCE));
    await expect(herd.retry(id, { batch: parseBatch(items(4)) })).rejects.toMatchObject({ code: 'other_items' });
    await clock.run(herd.retry(id, { batch: parseBatch(items(3, { job: { ...JOB, command: 'fixed' } })) }));
    await finish(id);
    expect(azure.jobs().map(({ body }) => body.command)).toEqual([JOB.command, JOB.command, JOB.command, 'fixed']);
  });
});

describe('delete', () => {
  it('refuses an unfinished batch, and deletes nothing for an empty selection', async () => {
    const { start, herd, finish } = world();
    const id = await start(items(2));
    await expect(herd.delete(id)).rejects.toMatchObject({ code: 'batch_unfinished' });
    await finish(id);
    for (const jobs of [{ names: [] }, { states: ['failed'] }]) {
      expect(await herd.delete(id, { jobs })).toEqual({ id, record: false, jobs: [] });
    }
    await expect(herd.delete(id, { jobs: { names: ['other'] } })).rejects.toMatchObject({ code: 'bad_selection' });
    expect((await herd.get(id)).id).toBe(id);
  });

  it('removes the record and the selected jobs, and in the end leaves nothing stored', async () => {
    const { run, herd, azure, clock, services, store } = world({ script: failsFirst(1) });
    const { id } = await run(items(2));
    await clock.run(herd.delete(id, { jobs: { states: ['failed'] } }));
    await clock.advance(HOUR);
    await clock.run(runSweeper(services));

    expect(azure.jobs().flatMap(({ name, deletedAt }) => (deletedAt ? name : []))).toEqual([`${id}-1-1`]);
    const folders = ['heads', 'unfinished', 'tombstones', `pages/${id}`, `specs/${id}`, `references/${id}`];
    expect((await Promise.all(folders.map((folder) => store.list(folder)))).flat()).toEqual([]);
  });

  it('leaves a tombstone, by which the sweeper cancels a PUT that lands afterwards', async () => {
    const { run, herd, azure, clock, services } = world({ script: inOrder({}, long()) });
    azure.inject({ kind: 'job.put', fault: 'late', delayMs: 5 * MINUTE });
    const { id } = await run({ job: JOB });
    await clock.run(herd.delete(id, { jobs: {} }));
    await clock.advance(6 * MINUTE);
    await clock.run(runSweeper(services));
    await clock.advance(MINUTE);
    expect(azure.jobs().map(({ status }) => status)).toEqual(['Completed', 'Canceled']);
  });
});

function inOrder(...lives) {
  return () => lives.shift();
}

describe('intake', () => {
  it('makes one batch of 50 racing requests with one key, and refuses other content', async () => {
    const { start, herd, store } = world();
    const batch = parseBatch(items(2));
    const summaries = await Promise.all(Array.from({ length: 50 }, () => herd.start({ batch, key: 'k' })));
    expect(new Set(summaries.map(({ id }) => id)).size).toBe(1);
    expect(await store.list('unfinished')).toHaveLength(1);
    await expect(start(items(3), { key: 'k' })).rejects.toMatchObject({ code: 'key_in_use' });
  });

  it('resumes the same content, refuses other content of that name, and starts afresh after the end', async () => {
    const { start, finish } = world();
    const [first, racer] = await Promise.all([1, 2].map(() => start(items(2), { resume: true })));
    expect(racer).toBe(first);
    await expect(start(items(3), { resume: true })).rejects.toMatchObject({ code: 'other_content' });
    await finish(first);
    expect(await start(items(2), { resume: true })).not.toBe(first);
  });

  it('is finished by the sweeper if it dies after claiming its key', async () => {
    const { start, finish, store, host, clock } = world();
    const write = store.write.bind(store);
    store.write = (key, ...rest) =>
      key.startsWith('heads/') ? Promise.reject(new Error('died')) : write(key, ...rest);
    await expect(start(items(2), { key: 'k' })).rejects.toThrow('died');
    store.write = write;
    await clock.run(host.fire('sweeper'));
    expect(await finish('@latest')).toMatchObject({ key: 'k', state: 'succeeded' });
  });
});

describe('the sweeper', () => {
  it('restarts a terminated orchestration under a new id', async () => {
    const { start, finish, host, clock } = world();
    const id = await start(items(10, { concurrency: 3 }));
    await clock.advance(MINUTE);
    await host.client.terminate(`${id}.1`, 'bad deploy');
    await clock.run(host.fire('sweeper'));
    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 10 });
    expect((await host.client.getStatus(`${id}.2`)).name).toBe('batch');
  });

  it('clears up after a start that died, but only once a second sweep has found it overdue', async () => {
    const { start, store, services, clock } = world();
    const write = store.write.bind(store);
    store.write = (key, ...rest) =>
      key.startsWith('heads/') ? Promise.reject(new Error('died')) : write(key, ...rest);
    await expect(start(items(2))).rejects.toThrow('died');
    const [marker] = await services.ledger.markers.list();
    const { batch } = await services.ledger.markers.read(marker);
    const specsAfterSweep = async (ms) => {
      await clock.advance(ms);
      await clock.run(runSweeper(services));
      return (await services.ledger.specs(batch).list()).length;
    };
    expect([await specsAfterSweep(60 * MINUTE), await specsAfterSweep(MINUTE)]).toEqual([1, 0]);
    expect(await services.ledger.markers.list()).toEqual([]);
  });

  it('replaces one that is running but silent', async () => {
    let calls = 0;
    const aroundActivity = (_, run) => (++calls === 6 ? new Promise(() => {}) : run());
    const { start, finish, herd, host, clock } = world({ host: { aroundActivity } });
    const id = await start(items(3));
    await clock.advance(10 * MINUTE);
    expect((await herd.get(id)).state).toBe('running');
    await clock.run(host.fire('sweeper'));
    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 3 });
  });

  it('reads nothing of finished batches', async () => {
    const { run, store, services, clock } = world();
    for (const _ of [1, 2, 3]) await run({ job: JOB });
    await clock.advance(MINUTE);
    store.read = () => Promise.reject(new Error('read a record'));
    await expect(runSweeper(services)).resolves.toBeUndefined();
  });
});

it('looks at once at a job that an event names', async () => {
  const { start, herd, services, orchestrations, clock } = world({ script: () => scripts.completes(61 * MINUTE) });
  const id = await start(items(3, { poll: '1h' }));
  await clock.advance(62 * MINUTE);
  await hint({ ...services, orchestrations }, `${id}-1-1`);
  await clock.advance(10);
  expect((await herd.item(id, 1)).state).toBe('succeeded');
});

describe('adopt', () => {
  function workspaceWithJobs() {
    const there = world();
    const body = (seed) => ({
      experimentName: 'old',
      tags: { team: seed },
      inputs: { seed: { jobInputType: 'literal', value: seed } },
    });
    there.azure.addJob('done', body('a'));
    there.azure.addJob('broken', body('b'), { ...scripts.exits(), phases: [] });
    there.azure.addJob('going', body('b'), scripts.completes(5 * MINUTE));
    there.azure.addJob('other', { experimentName: 'else' });
    return there;
  }

  it.each([
    [{ experiment: 'old' }, ['done', 'broken', 'going']],
    [{ tag: 'team=b' }, ['broken', 'going']],
    [{ jobs: ['going', 'old:broken'] }, ['going', 'broken']],
  ])('by %j waits for the jobs, and resubmits the failure from its own definition', async (adopt, names) => {
    const { run, azure, clock } = workspaceWithJobs();
    await clock.advance(MINUTE);
    const batch = await run({ adopt });

    expect(batch.state).toBe('succeeded');
    expect(batch.items.map(({ attempts }) => attempts[0].job)).toEqual(names);
    expect(azure.jobs().slice(4)).toMatchObject([
      { body: { experimentName: 'old', inputs: { seed: { value: 'b' } } } },
    ]);
    expect(azure.job('broken').deletedAt).toBeUndefined();
  });

  it('does not run again a failure that a later job has replaced', async () => {
    const { run, azure, clock } = world({ script: byAttempt(({ attempt }) => attempt === 1 && scripts.exits()) });
    azure.addJob('broken', { experimentName: 'old' }, { ...scripts.exits(), phases: [] });
    const first = await run({ job: { ...JOB, experiment_name: 'old' } });
    const adopt = async () => {
      await clock.advance(MINUTE);
      return run({ adopt: { experiment: 'old' } });
    };
    const second = await adopt();
    const third = await adopt();

    expect(third.items.map(({ attempts }) => attempts[0].job)).toEqual([`${first.id}-0-2`, `${second.id}-0-2`]);
    expect(azure.jobs()).toHaveLength(4);
  });

  it('refuses jobs that an unfinished batch made or adopted', async () => {
    const { start, until, run } = workspaceWithJobs();
    const adopter = await start({ adopt: { jobs: ['going'] } });
    const maker = await start({ job: JOB });
    await until(maker, ({ attempts }) => attempts > 0);

    for (const [job, owner] of [
      ['going', adopter],
      [`${maker}-0-1`, maker],
    ]) {
      expect((await run({ adopt: { jobs: [job] } })).reason).toContain(`belong to ${owner}`);
    }
  });

  it('does not resubmit, as the service, a job that acts as its user', async () => {
    const { run, azure, services } = world();
    services.isService = true;
    azure.addJob('hers', { identity: { identityType: 'UserIdentity' } }, { ...scripts.exits(), phases: [] });
    const [{ attempts }] = (await run({ adopt: { jobs: ['hers'] } })).items;
    expect(attempts).toMatchObject([{ job: 'hers' }, { job: null, cause: 'invalid' }]);
    expect(azure.jobs()).toHaveLength(1);
  });

  it('fails on an unknown name, having submitted nothing', async () => {
    const { run, azure } = workspaceWithJobs();
    const batch = await run({ adopt: { jobs: ['broken', 'typo'] } });
    expect(batch).toMatchObject({ state: 'failed', reason: expect.stringContaining('no job named typo') });
    expect(azure.jobs()).toHaveLength(4);
  });
});
