import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { instanceId } from '../../src/core/state/head.ts';
import { hasEnded, scripts } from '../support/doubles/azure.ts';
import { brief, byAttempt, damage, items, JOB, world } from '../support/world.ts';

const UNREADABLE = [
  ['damaged', undefined, /It is damaged/],
  ['of a later format', '{"format":99,"version":1,"value":{}}', /later release/],
];

describe.each(UNREADABLE)('a record that is %s', (_, text, words) => {
  it('is left out of a list, and named', async () => {
    const { run, herd, store } = world({ script: brief() });
    const [bad, good] = [await run(items(1, { name: 'bad' })), await run(items(1, { name: 'good' }))];
    await damage(store, `heads/${bad.id}`, text);
    const { value, warnings } = await herd.list();
    expect(value.map(({ id }) => id)).toEqual([good.id]);
    expect(warnings).toEqual([expect.stringMatching(words)]);
    expect(warnings[0]).toContain(bad.id);
  });

  it.each(['heads/ID', 'pages/ID/0', 'specs/ID/1'])(
    "at %s costs another batch's `reuse` only its jobs",
    async (key) => {
      const { run, store } = world({ script: brief() });
      await damage(store, key.replace('ID', (await run(items(2))).id), text);
      expect(await run(items(2, { reuse: true }))).toMatchObject({ state: 'succeeded', attempts: 2 });
    },
  );

  it.each(['heads/ID', 'pages/ID/0'])('at %s holds a capped compute only while its jobs run', async (key) => {
    const { start, until, run, store, azure } = world({
      caps: { cpu: 2 },
      script: () => scripts.completes(20 * SECOND),
    });
    const id = await start(items(2, { name: 'bad' }));
    await until(id, ({ attempts }) => attempts === 2);
    await damage(store, key.replace('ID', id), text);
    expect((await run(items(2))).state).toBe('succeeded');
    expect(azure.jobs()[2].createdAt).toBeGreaterThanOrEqual(azure.jobs()[0].endedAt);
  });

  it('can be deleted, which cancels its jobs and frees its key', async () => {
    const { start, until, herd, store, azure, clock } = world({ script: () => scripts.completes(HOUR) });
    const id = await start(items(2), { key: 'k' });
    await until(id, ({ attempts }) => attempts === 2);
    await damage(store, `heads/${id}`, text);
    await clock.run(herd.delete(id.slice(0, 10)));
    await clock.advance(MINUTE);
    expect(azure.jobs().every(({ status }) => hasEnded(status))).toBe(true);
    expect([await herd.list(), await store.list('unfinished')]).toEqual([{ value: [] }, []]);
    expect(await start(items(2), { key: 'k' })).not.toBe(id);
  });
});

it('a batch that nobody drives keeps its seats only while its jobs run, and keeps to the cap when it is back', async () => {
  const { start, until, run, finish, orchestrations, services, host, azure, clock } = world({
    caps: { cpu: 2 },
    script: () => scripts.completes(20 * SECOND),
  });
  azure.inject({
    kind: 'job.put',
    when: ({ url }) => /left-.*-1-1/.test(url),
    fault: { status: 503, retryAfterSeconds: 200 },
  });
  const left = await start(items(2, { name: 'left' }));
  await until(left, ({ attempts }) => attempts === 1);
  await orchestrations.terminate(instanceId(await services.ledger.heads.read(left)));
  await clock.advance(15 * MINUTE);
  expect((await run(items(2))).state).toBe('succeeded');

  await until(await start(items(2)), ({ attempts }) => attempts === 2);
  await clock.run(host.fire('sweeper'));
  expect((await finish(left)).state).toBe('succeeded');
  const liveAt = (time) => azure.jobs().filter(({ createdAt, endedAt }) => createdAt <= time && time < endedAt).length;
  expect(Math.max(...azure.jobs().map(({ createdAt }) => liveAt(createdAt)))).toBe(2);
});

it('a round that keeps failing is shown, until it works', async () => {
  const { start, until, finish, store } = world();
  const list = store.list.bind(store);
  store.list = (folder) => (folder.startsWith('hints/') ? Promise.reject(new Error('No listing today')) : list(folder));
  const id = await start(items(1));
  expect((await until(id, ({ waitingOn }) => waitingOn, HOUR)).waitingOn).toBe('No listing today.');
  store.list = list;
  expect(await finish(id)).toMatchObject({ state: 'succeeded', waitingOn: undefined });
});

it('a finished event fits a queue message, and names what it leaves out', async () => {
  const { run, events, clock } = world({ script: byAttempt(({ item }) => ({ metrics: { loss: item } })) });
  const prompt = [...'abcde'].map((letter) => letter.repeat(15_000));
  await run({ job: JOB, matrix: { prompt }, metric: { name: 'loss', goal: 'minimize' } });
  await clock.advance(MINUTE);
  expect(btoa(JSON.stringify(events[0])).length).toBeLessThan(65_536);
  expect(events[0].data).toMatchObject({
    state: 'succeeded',
    omitted: ['leaders'],
    best: { params: { prompt: prompt[0] } },
  });
});
