import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { damage, items, world } from '../../support/world.ts';
import { HERE, itemsIn, regions, spread, THERE } from './regions.ts';

describe('a batch in two workspaces', () => {
  test('has one ranking, and logs and deletes follow each attempt', async () => {
    const script = ({ variables: { PARAM_N } }) => ({ log: `item ${PARAM_N}\n`, metrics: { loss: 9 - PARAM_N } });
    const w = regions({ script, prices: 'gpu=1,lab-eu/gpu=3' });
    const summary = await w.run(spread(4, { metric: { name: 'loss', goal: 'minimize' } }));
    expect([itemsIn(w.azure), itemsIn(w.eu)].map((each) => each.sort())).toEqual([
      [0, 1],
      [2, 3],
    ]);
    expect(summary.best.attempts).toMatchObject([{ workspace: 'lab-eu', compute: 'gpu', price: 3 }]);
    expect(summary.items[0].attempts).toMatchObject([{ workspace: 'local', compute: 'gpu', price: 1 }]);
    expect(summary.targets).toMatchObject([
      { compute: 'gpu', workspace: 'local', jobs: 2 },
      { compute: 'research/lab-eu/gpu', workspace: 'lab-eu', jobs: 2, price: 3 },
    ]);
    expect(String((await w.clock.run(w.herd.log(summary.id, 3))).bytes)).toBe('item 3\n');
    const deleted = [];
    w.eu.hooks.onDelete = ({ name }) => deleted.push(name);
    await w.clock.run(w.herd.delete(summary.id, { jobs: {} }));
    expect(deleted).toHaveLength(2);
  });

  test.each([false, true])('is canceled in both; with a damaged page: %s', async (isDamaged) => {
    const w = regions({ runMs: 5 * HOUR });
    const id = await w.start(spread(6));
    await w.until(id, ({ attempts }) => attempts === 4);
    if (isDamaged) await damage(w.store, `pages/${id}/0`);
    await w.clock.run(w.herd.cancel(id));
    await w.clock.advance(5 * MINUTE);
    expect([...w.azure.jobs(), ...w.eu.jobs()].map(({ status }) => status)).toEqual(Array(4).fill('Canceled'));
  });

  test('shares a cap with a batch that is at home there', async () => {
    const w = regions({ runMs: HOUR, caps: { 'lab-eu/gpu': 3 } });
    await w.start(items(2, { targets: [THERE] }));
    await w.clock.advance(MINUTE);
    await w.start(items(5, { name: 'native', targets: [{ ...HERE, slots: 5 }] }), { workspace: w.eu.id });
    await w.clock.advance(10 * MINUTE);
    expect([w.eu.jobs().length, w.azure.jobs().length]).toEqual([3, 0]);
  });

  test('has a budget of requests for each subscription', async () => {
    const far = '11111111-1111-1111-1111-111111111111/g/far';
    const home = await world({ others: { near: {}, [far]: {} } }).services.connect();
    expect(home.at('near').connection.pacers).toBe(home.connection.pacers);
    expect(home.at(far).connection.pacers).not.toBe(home.connection.pacers);
  });
});

describe.each(['unreachable', 'silent'])('a workspace that is %s', (outage) => {
  test('slows no other, and its live and unanswered jobs are waited for', async () => {
    const w = regions({ runMs: 10 * MINUTE });
    const id = await w.start(
      spread(9, {
        targets: [HERE, { ...THERE, slots: 3 }],
        concurrency: 9,
        notify: { to: 'team', when: ['stalled'] },
      }),
    );
    w.eu.hooks.onCreate = () => w.eu.jobs().length === 2 && w.eu.setFaults({ outage });
    const waiting = await w.until(id, ({ counts }) => counts.succeeded === 6, 36 * MINUTE);
    expect(waiting.targets[1]).toMatchObject({ state: 'unreachable', live: 3 });
    expect(waiting.waitingOn).toMatch(/^The workspace lab-eu to answer/);
    await w.clock.advance(10 * MINUTE);
    expect(w.channels.told.map(({ type }) => type)).toEqual(['amlherd.batch.stalled']);

    w.eu.setFaults({ outage: undefined });
    expect(await w.until(id, ({ state }) => state !== 'running', 20 * MINUTE)).toMatchObject({
      state: 'succeeded',
      attempts: 9,
    });
    expect(new Set([...itemsIn(w.azure), ...itemsIn(w.eu)]).size).toBe(9);
  });

  test('from the start gets no job until it answers, and keeps no batch from ending', async () => {
    const w = regions({ runMs: 10 * MINUTE });
    w.eu.setFaults({ outage });
    expect(await w.run(spread(4))).toMatchObject({ state: 'succeeded', attempts: 4 });
    const id = await w.start(spread(12));
    await w.clock.advance(15 * MINUTE);
    w.eu.setFaults({ outage: undefined });
    expect((await w.finish(id)).state).toBe('succeeded');
    expect(w.eu.jobs().length).toBeGreaterThan(2);
  });
});

test("the batch's own workspace may be the one that stops answering", async () => {
  const w = regions();
  const id = await w.start(spread(10));
  await w.until(id, ({ attempts }) => attempts === 4);
  w.azure.setFaults({ outage: 'unreachable' });
  await w.until(id, ({ counts }) => counts.succeeded === 8, HOUR);
  w.azure.setFaults({ outage: undefined });
  expect(await w.finish(id)).toMatchObject({ state: 'succeeded', attempts: 10 });
});

test('jobs that cannot be reached count against the budget, and are canceled once they can be', async () => {
  const w = regions({ runMs: 10 * HOUR, prices: 'lab-eu/gpu=10' });
  const id = await w.start(items(2, { targets: [THERE], poll: '2m', budget: { cost: 20 } }));
  await w.clock.advance(5 * MINUTE);
  w.eu.setFaults({ outage: 'unreachable' });
  await w.until(id, ({ reason }) => /budget of 20.00 USD/.test(reason), 65 * MINUTE);
  w.eu.setFaults({ outage: undefined });
  expect((await w.until(id, ({ state }) => state !== 'running', 5 * MINUTE)).counts.canceled).toBe(2);
});

test('what can never work in another workspace is tried at home, at no cost in attempts', async () => {
  const w = regions({ eu: { script: scripts.imageRefused } });
  expect(await w.run(spread(4, { retry: { attempts: 1 } }))).toMatchObject({ state: 'succeeded' });
});

test('a workspace with no quota is left out, and one that lacks the compute refuses the batch', async () => {
  const poor = regions({ eu: { computes: { gpu: { vmSize: 'STANDARD_NC6S_V3' } }, quota: {} } });
  expect(await poor.run(spread(3))).toMatchObject({
    state: 'succeeded',
    targets: [{ jobs: 3 }, { state: 'left_out' }],
  });
  expect(await regions({ eu: { computes: {} } }).run(spread(3))).toMatchObject({
    attempts: 0,
    reason: expect.stringMatching(/^In research\/lab-eu: The workspace has no compute named gpu/),
  });
});

test('a mistake that shows only when a workspace answers at last leaves it out', async () => {
  const w = regions({ runMs: 10 * MINUTE, eu: { computes: {} } });
  w.eu.setFaults({ outage: 'unreachable', outageUntilMs: 5 * MINUTE });
  expect(await w.run(spread(4))).toMatchObject({
    state: 'succeeded',
    targets: [{ jobs: 4 }, { state: 'left_out', reason: expect.stringContaining('no compute named gpu') }],
  });
});

test('a retry can add a workspace', async () => {
  const w = regions({ script: () => scripts.exits(1), eu: { script: () => ({}) } });
  const { id } = await w.run(items(2, { targets: [HERE], retry: { attempts: 1 } }));
  await w.clock.run(w.herd.retry(id, { batch: parseBatch(items(2, { targets: [THERE] })) }));
  expect([(await w.finish(id)).state, w.eu.jobs().length]).toEqual(['succeeded', 2]);
});

test.each([
  [[{ ...THERE, workspace: 'research/lab-ue' }], /There is no "lab-ue"/],
  [[HERE, { ...HERE, workspace: 'LOCAL/local' }], /is a target twice/],
  [[{ ...THERE, workspace: '../lab-eu' }], /\[\[SUBSCRIPTION\/\]GROUP\/\]NAME/],
])('the targets %j are refused', async (targets, said) => {
  const outcome = await regions()
    .run(items(1, { targets }))
    .then(
      ({ reason }) => reason,
      ({ message, remedy }) => `${message} ${remedy}`,
    );
  expect(outcome).toMatch(said);
});
