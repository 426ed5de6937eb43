import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items, world } from '../support/world.ts';

const targets = ['first', 'second'].map((compute) => ({ compute, slots: 3 }));
const spread = (count, more) =>
  items(count, { targets, poll: '2m', retry: { attempts: 1, interruptions: 0 }, ...more });
const usual = () => scripts.completes(20 * MINUTE);

/** `first` gives the script of each job on that target, or nothing for the usual one. */
function worldWhere(first, { second = usual, ...options } = {}) {
  const w = world({
    ...options,
    script: ({ body, variables }) => (/first$/.test(body.computeId) ? first : second)(variables) ?? usual(),
  });
  return { ...w, jobsOn: (name) => w.azure.jobs().filter(({ body }) => body.computeId.endsWith(name)) };
}

describe('an unwell target', () => {
  test.each([
    ['is out of quota', scripts.quota],
    ['has no quota', scripts.noQuota],
    ['loses its nodes', scripts.nodeLost],
  ])('that %s is rested and probed, while the other does the work with no retry spent', async (_, fault) => {
    const w = worldWhere(fault);
    const id = await w.start(spread(24));
    const { targets } = await w.until(id, ({ targets }) => targets[0].state === 'resting');
    expect(targets).toMatchObject([{ reason: expect.any(String), until: expect.any(String) }, { state: 'well' }]);
    expect(await w.finish(id)).toMatchObject({ state: 'succeeded' });
    const probes = w.jobsOn('first').slice(6);
    expect(probes.length).toBeGreaterThan(0);
    expect(probes.length).toBeLessThan(10);
    expect(probes.slice(1).every((probe, at) => probe.createdAt > probes[at].endedAt)).toBe(true);
  });

  test('is found out with a few of its many slots, and one whose jobs only queue soon gets them all', async () => {
    const wide = targets.map((target) => ({ ...target, slots: 150 }));
    const poor = worldWhere(scripts.noQuota);
    await poor.until(await poor.start(spread(300, { targets: wide })), ({ targets }) => targets[1].live === 150);
    expect(poor.jobsOn('first').length).toBeLessThan(55);

    const slow = worldWhere(() => ({
      phases: [
        ['Queued', 9 * MINUTE],
        ['Running', MINUTE],
      ],
    }));
    await slow.start(spread(300, { targets: wide }));
    await slow.clock.advance(4 * MINUTE);
    expect(slow.jobsOn('first')).toHaveLength(150);
  });

  test('is used in full again once a probe runs', async () => {
    let isBroken = true;
    const w = worldWhere(() => (isBroken ? scripts.quota() : undefined));
    const id = await w.start(spread(40));
    await w.clock.advance(30 * MINUTE);
    isBroken = false;
    await w.until(id, ({ targets }) => targets[0].state === 'well' && targets[0].live === 3, HOUR);
    expect((await w.finish(id)).state).toBe('succeeded');
  });

  test('that refuses jobs for want of quota gives up its items', async () => {
    const w = worldWhere(usual);
    w.azure.setFaults({ outage: 'quota' });
    const id = await w.start(spread(3));
    expect((await w.until(id, ({ waitingOn }) => /A target to recover/.test(waitingOn))).attempts).toBe(0);
    w.azure.setFaults({ outage: undefined });
    expect(await w.finish(id)).toMatchObject({ state: 'succeeded', attempts: 3 });
  });

  test('with no quota at all is left out, and the batch is refused only if none has any', async () => {
    const computes = { first: { vmSize: 'STANDARD_NC6S_V3' }, second: {} };
    const w = worldWhere(usual, { computes, quota: { standardDSv2Family: 99 } });
    const summary = await w.run(spread(4));
    expect([summary.state, summary.targets[0].state, w.jobsOn('first')]).toEqual(['succeeded', 'left_out', []]);
    const none = await worldWhere(usual, { computes, quota: {} }).run(spread(4));
    expect(none).toMatchObject({ state: 'failed', attempts: 0, reason: expect.stringContaining('could never start') });
  });
});

test('an item that brings down its node on every target is given up', async () => {
  const deadly = ({ AMLHERD_ITEM }) => (AMLHERD_ITEM === '0' ? scripts.nodeLost() : undefined);
  const three = [...targets, { compute: 'third', slots: 3 }];
  const { items: ran } = await worldWhere(deadly, { second: deadly }).run(
    spread(4, { targets: three, retry: { interruptions: 1 } }),
  );
  expect(ran.map(({ state }) => state)).toEqual(['failed', 'succeeded', 'succeeded', 'succeeded']);
  expect(ran[0].attempts.map(({ compute }) => compute).join(' ')).toBe('first second third first second third');
});

describe('a job that is queued behind a full cluster', () => {
  const queuedFor = (ms, more) => ({
    phases: [
      ['Queued', ms],
      ['Running', MINUTE],
    ],
    ...more,
  });

  test('moves to an idle target when nothing else waits, once its cancel is confirmed', async () => {
    const w = worldWhere(() => queuedFor(9 * HOUR, { cancelMs: 5 * MINUTE }));
    const {
      state,
      items: [item],
    } = await w.run(spread(1));
    expect([state, item.attempts.map(({ compute }) => compute)]).toEqual(['succeeded', ['first', 'second']]);
    expect(w.jobsOn('second')[0].createdAt).toBeGreaterThan(w.jobsOn('first')[0].endedAt);
  });

  test('stays, and still succeeds, if Azure refuses the cancel', async () => {
    const w = worldWhere(() => queuedFor(3 * HOUR));
    w.azure.setFaults({ outage: 'cancel_role' });
    expect(await w.run(spread(1))).toMatchObject({ state: 'succeeded', attempts: 1 });
  });
});
