import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../src/core/base/random.ts';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, items, JOB, world } from '../support/world.ts';

const BRIEF = { phases: [['Running', 3000]] };
const SEEDS = Array.from({ length: 12 }, (_, at) => at + 1);

/** A world in which every call to the store takes a moment, so that two commands interleave anyhow. */
function racing(seed, options) {
  const here = world({ seed, script: () => BRIEF, ...options });
  const random = seededRandom(seed);
  const race = (...commands) => {
    const calls = ['read', 'write', 'list', 'delete'].map((name) => [name, here.store[name].bind(here.store)]);
    for (const [name, call] of calls) {
      here.store[name] = (...args) => here.clock.sleep(random() ** 3 * 200).then(() => call(...args));
    }
    const begun = commands.map((command) => here.clock.sleep(random() * 800).then(command));
    return here.clock
      .run(Promise.allSettled(begun))
      .finally(() => Object.assign(here.store, Object.fromEntries(calls)));
  };
  return { ...here, race };
}

it('of a delete and a retry, exactly one takes effect', async () => {
  const winners = new Set();
  for (const seed of SEEDS) {
    const { run, race, herd, azure, clock } = racing(seed, {
      script: byAttempt(({ attempt }) => ({ ...(attempt === 1 && scripts.exits()), ...BRIEF })),
    });
    const { id } = await run(items(2, { retry: 1 }));
    const [deleted, retried] = await race(
      () => herd.delete(id),
      () => herd.retry(id),
    );
    expect([deleted.status, retried.status].sort(), `seed ${seed}`).toEqual(['fulfilled', 'rejected']);
    winners.add(retried.status);
    await clock.advance(HOUR);
    const isRetried = retried.status === 'fulfilled';
    expect((await herd.list()).value).toMatchObject(isRetried ? [{ state: 'succeeded', attempts: 4 }] : []);
    expect(azure.jobs()).toHaveLength(isRetried ? 4 : 2);
  }
  expect(winners.size).toBe(2);
});

it('a start that is repeated during a delete gives the old batch or a whole new one', async () => {
  const outcomes = new Set();
  for (const seed of SEEDS) {
    const { start, finish, race, herd, store } = racing(seed);
    const { id } = await finish(await start(items(1), { key: 'k' }));
    const [, started] = await race(
      () => herd.delete(id),
      () => herd.start({ batch: parseBatch(items(1)), key: 'k' }),
    );
    const isNew = started.value.id !== id;
    outcomes.add(isNew);
    expect(await store.list('heads'), `seed ${seed}`).toEqual(isNew ? [started.value.id] : []);
    if (isNew) expect(await finish(started.value.id)).toMatchObject({ state: 'succeeded', key: 'k' });
    expect(await store.list('claims')).toHaveLength(isNew ? 1 : 0);
  }
  expect(outcomes.size).toBe(2);
});

describe('a job that two batches would adopt', () => {
  const adopting = (name) => parseBatch({ name, adopt: { jobs: ['old'] } });

  it('is resubmitted by one, however they race', async () => {
    for (const seed of SEEDS) {
      const { race, herd, finish, azure, clock } = racing(seed);
      azure.addJob('old', {}, { ...scripts.exits(), ...BRIEF });
      const start = (name) => () =>
        herd.start({ batch: adopting(name) }).then(({ id }) => clock.sleep(3000).then(() => id));
      const states = [];
      for (const { value } of await race(start('a'), start('b'))) states.push((await finish(value)).state);
      expect([states.sort(), azure.jobs().length], `seed ${seed}`).toEqual([['failed', 'succeeded'], 2]);
    }
  });

  it('is not taken back by a retry of the batch that made it', async () => {
    const script = ({ variables }) =>
      variables.AMLHERD_BATCH.startsWith('maker') ? scripts.exits() : scripts.completes(HOUR);
    const { run, start, until, herd } = world({ script });
    const { id } = await run(items(1, { name: 'maker', retry: 1 }));
    await until(await start({ adopt: { jobs: [`${id}-0-1`] } }), ({ attempts }) => attempts === 2);
    await expect(herd.retry(id)).rejects.toMatchObject({ code: 'jobs_in_use' });
  });
});

describe('`reuse` takes over no job that was deleted', () => {
  const batch = { job: JOB, matrix: { n: [1, 2, 3] }, reuse: true };

  it.each([0, HOUR])('%i ms ago', async (ago) => {
    const { run, herd, clock, host } = world({ faults: { lagMs: MINUTE } });
    const { id } = await run(batch);
    await clock.advance(2 * MINUTE);
    await clock.run(herd.delete(id, { jobs: { names: [`${id}-1-1`] }, keepRecord: true }));
    await clock.advance(ago);
    await clock.run(host.fire('sweeper'));
    expect(await run(batch)).toMatchObject({ state: 'succeeded', reused: 2, attempts: 1 });
  });
});
