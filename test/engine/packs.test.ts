import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { failures, scripts } from '../support/doubles/azure.ts';
import { orderOf } from '../support/doubles/simulated-pack.ts';
import { items, JOB, world } from '../support/world.ts';

const takes = (ms, more) => ({ phases: [['Running', ms]], ...more });

/** `item` scripts each run of an item, and `node` each pack's node, by its number from 1. `runs` lists the items begun. */
function packWorld({ item = () => {}, node = () => {}, ...options } = {}) {
  const runs = [];
  let packs = 0;
  function script({ variables, pack }) {
    if (!variables.AMLHERD_ITEM) return node(++packs) ?? {};
    const number = Number(variables.AMLHERD_ITEM);
    runs.push(number);
    return { ...takes(10 * SECOND), ...item(number, Number(variables.AMLHERD_ATTEMPT), pack) };
  }
  const made = world({ script, ...options });
  const sent = () =>
    made.azure.jobs().flatMap(({ body, parent }) => (parent ? [] : [orderOf(body).items.map(({ item }) => item)]));
  return { ...made, runs, sent };
}

const causesOf = ({ items }) => items.map(({ attempts }) => attempts.map(({ cause = 'ok' }) => cause).join(' '));
const lostAfter = (ms, end = failures.nodeLost) => takes(ms, { end });

describe('a packed item', () => {
  it('has its own status, cause, retries, time limit, outputs and log', async () => {
    const fates = { 1: scripts.exits(2), 2: scripts.outOfGpuMemory(), 3: takes(HOUR), 4: { log: 'four\n' } };
    const { run, herd, clock, sent } = packWorld({ item: (n, attempt) => attempt === 1 && fates[n] });
    const job = { ...JOB, limits: { timeout: 90 }, outputs: { model: { type: 'uri_folder' } } };
    const batch = await run(items(5, { job, pack: 5 }));
    expect(causesOf(batch)).toEqual(['ok', 'program ok', 'out_of_memory', 'timeout', 'ok']);
    expect([batch.attempts, sent()]).toEqual([2, [[0, 1, 2, 3, 4], [1]]]);
    expect(batch.items[1].attempts[0]).toMatchObject({ job: `${batch.id}-pack0-1`, status: 'Failed', exitCode: 2 });
    expect(batch.items[1].outputs).toEqual({
      model: `azureml://datastores/workspaceblobstore/paths/azureml/${batch.id}-1-2/model/`,
    });
    expect(`${(await clock.run(herd.log(batch.id, 4))).bytes}`).toBe('four\n');
  });

  it.each([
    ['its log', { regex: 'loss=(\\S+)' }],
    ['an MLflow run of its own', {}],
  ])('is ranked by %s, with no request for each item', async (_, source) => {
    const { run, azure } = packWorld({
      item: (n) => takes(SECOND, { log: `loss=${n + 1}\n`, metrics: { loss: n + 1 } }),
      faults: { lagMs: 5 * SECOND },
    });
    const batch = await run(
      items(200, { pack: { items: 200, parallel: 20 }, metric: { name: 'loss', goal: 'maximize', ...source } }),
    );
    expect(batch.items.every(({ item, metric }) => metric === item + 1)).toBe(true);
    expect(batch.best.item).toBe(199);
    expect(azure.requests()[source.regex ? 'total' : 'mlflow']).toBeLessThan(150);
  });

  it('is counted while its pack still runs, and the slots and node-hours are those of jobs', async () => {
    const { start, until, finish } = packWorld({ item: () => takes(MINUTE) });
    const id = await start(items(30, { pack: 10, concurrency: 2 }));
    expect((await until(id, ({ counts }) => counts.succeeded > 0)).counts).toMatchObject({ waiting: 10, active: 18 });
    expect((await finish(id)).nodeHours).toBeCloseTo(0.5, 1);
  });

  it('is reused by a later batch, packed or not, with its own metric', async () => {
    const { run, runs } = packWorld({ item: (n) => ({ log: `loss=${n}\n` }) });
    const metric = { name: 'loss', goal: 'minimize', regex: 'loss=(\\S+)' };
    await run(items(3, { pack: 3, metric }));
    const later = await run(items(4, { reuse: true, metric }));
    expect([later.reused, runs, later.items.map(({ metric }) => metric)]).toEqual([3, [0, 1, 2, 3], [0, 1, 2, 3]]);
  });

  it('shares a job only with items of its compute and its mounts', async () => {
    const { run, sent } = packWorld();
    await run({
      job: { ...JOB, compute: 'azureml:${{params.on}}' },
      matrix: { n: [1, 2, 3], on: ['a', 'b'] },
      pack: 2,
      concurrency: 1,
    });
    expect(sent()).toEqual([[0, 2], [1, 3], [4], [5]]);
  });

  it('is followed by a `then` job that is not packed', async () => {
    const { run } = packWorld();
    const batch = await run(items(3, { pack: 3, then: { ...JOB, command: 'merge ${{inputs.manifest}}' } }));
    expect(batch).toMatchObject({ state: 'succeeded', attempts: 2, then: { job: `${batch.id}-then-1` } });
  });
});

describe('when a pack is cut short', () => {
  it('reported items stay done, one under way is interrupted, and those not begun spend nothing', async () => {
    const { run, runs } = packWorld({ node: (n) => (n === 1 ? lostAfter(25 * SECOND, failures.preempted) : {}) });
    expect(causesOf(await run(items(5, { pack: 5, retry: 1 })))).toEqual(['ok', 'ok', 'preempted ok', 'ok', 'ok']);
    expect(runs.sort()).toEqual([0, 1, 2, 2, 3, 4]);
  });

  it('by a restart in place, finished items do not run again', async () => {
    const { run, runs } = packWorld({
      node: (n) => (n === 1 ? scripts.restartsInPlace() : {}),
      item: () => takes(12 * SECOND),
    });
    expect(causesOf(await run(items(5, { pack: 5 })))).toEqual(['ok', 'ok', 'preempted ok', 'ok', 'ok']);
    expect(runs.sort()).toEqual([0, 1, 2, 2, 3, 4]);
  });

  it('by an item that kills its node, that item is run alone and takes the blame', async () => {
    const { run, sent } = packWorld({ item: (n) => n === 1 && takes(SECOND, { end: failures.nodeLost }) });
    const batch = await run(items(6, { pack: { items: 6, parallel: 2 }, retry: { interruptions: 2 } }));
    expect(causesOf(batch)).toEqual([
      'infrastructure ok',
      'infrastructure infrastructure infrastructure',
      'ok',
      'ok',
      'ok',
      'ok',
    ]);
    expect(sent().slice(1).sort()).toEqual([[0], [1], [1], [2, 3, 4, 5]]);
  });

  it('by the cancel of one item, the others return without spending a try', async () => {
    const { start, herd, clock, finish, results } = packWorld({ item: () => takes(5 * MINUTE) });
    const id = await start(items(4, { pack: { items: 4, parallel: 2 }, retry: { attempts: 1, interruptions: 0 } }));
    await clock.advance(2 * MINUTE);
    await clock.run(herd.cancel(id, { items: [0, 3] }));
    expect((await finish(id)).counts).toMatchObject({ succeeded: 2, canceled: 2 });
    expect(causesOf({ items: await results(id) })).toEqual(['canceled', 'canceled ok', 'ok', '']);
  });

  it('by a person in Azure, its unfinished items stay canceled', async () => {
    const { run } = packWorld({ node: () => scripts.canceledByPerson(), item: () => takes(20 * SECOND) });
    expect(causesOf(await run(items(3, { pack: 3 })))).toEqual(['ok', 'canceled', 'canceled']);
  });

  it.each([
    ['a broken image', scripts.imagePull()],
    ['preemption', { phases: [], end: failures.preempted }],
  ])('before it begins anything, %s that lasts ends the batch all the same', async (_, life) => {
    const { run, runs } = packWorld({ node: () => life });
    const batch = await run(items(2, { pack: 2, retry: { interruptions: 1 } }));
    expect([batch.counts.failed, runs]).toEqual([2, []]);
  });

  it('before it begins anything, a preemption that passes costs no item an attempt', async () => {
    const { run } = packWorld({ node: (n) => (n < 3 ? { phases: [], end: failures.preempted } : {}) });
    expect(causesOf(await run(items(2, { pack: 2 })))).toEqual(['ok', 'ok']);
  });

  it('while its journal cannot be read, nothing is sent again, and the batch says why it waits', async () => {
    const { start, azure, clock, herd, finish, runs } = packWorld({
      node: (n) => (n === 1 ? lostAfter(25 * SECOND) : {}),
    });
    const id = await start(items(6, { pack: 3, concurrency: 1 }));
    await clock.advance(5 * SECOND);
    azure.setFaults({ outage: 'firewall', outageFromMs: 0, outageUntilMs: Infinity });
    await clock.advance(HOUR);
    expect(await herd.get(id)).toMatchObject({ attempts: 1, waitingOn: expect.stringMatching(/storage/i) });
    azure.setFaults({ outage: undefined });
    expect((await finish(id)).state).toBe('succeeded');
    expect(runs.sort()).toEqual([0, 1, 2, 2, 3, 4, 5]);
  });
});

describe('pack: auto', () => {
  it('spends on a typo little more than ten items', async () => {
    const { run, runs } = packWorld({ item: () => scripts.exits() });
    expect((await run(items(300, { pack: 'auto' }))).reason).toMatch(/failed alike/);
    expect(runs.length).toBeLessThan(60);
  });

  it('grows its packs once items are seen to work, and deals them so that nodes finish together', async () => {
    const { run, sent, azure } = packWorld({ item: () => takes(SECOND) });
    await run(items(300, { pack: 'auto', concurrency: 4 }));
    const sizes = sent().map(({ length }) => length);
    expect([sizes[0], Math.max(...sizes) > 50, sizes.length < 15]).toEqual([1, true, true]);
    const ends = azure
      .jobs()
      .map(({ endedAt }) => endedAt)
      .sort()
      .slice(-4);
    expect(ends[3] - ends[0]).toBeLessThan(30 * SECOND);
  });

  it('takes back what a slow pack has not begun, and uses its attempt numbers again', async () => {
    const { run, sent } = packWorld({ item: (n) => takes(n === 5 ? HOUR : SECOND) });
    const batch = await run(items(60, { pack: 'auto', concurrency: 2 }));
    expect(sent().filter((pack) => pack.includes(6))).toHaveLength(2);
    expect(new Set(causesOf(batch))).toEqual(new Set(['ok']));
    expect(batch.items.filter(({ attempts }) => attempts[0].endedAt > batch.items[5].attempts[0].endedAt)).toEqual([]);
  });
});

it('deletes the job of a pack once, and refuses to adopt one', async () => {
  const { run, herd, clock } = packWorld();
  const { id } = await run(items(4, { pack: 2 }));
  expect((await run({ adopt: { jobs: [`${id}-pack0-1`] } })).reason).toMatch(/is a pack/);
  expect((await clock.run(herd.delete(id, { jobs: {} }))).jobs).toEqual([`${id}-pack0-1`, `${id}-pack0-2`]);
});

it.each([
  [10 * SECOND, true],
  [5 * MINUTE, false],
])('suggests packs to a batch whose jobs take %i ms: %s', async (ms, isSuggested) => {
  const { advice = '' } = await world({ script: () => takes(ms) }).run(items(50));
  expect(advice.includes('pack: auto')).toBe(isSuggested);
});

it('packs the items of a stage, whose outputs and best values reach the next', async () => {
  const { run, azure } = packWorld({ item: (n) => ({ log: `loss=${n + 1}\n` }) });
  const job = { ...JOB, outputs: { model: { type: 'uri_folder' } } };
  const search = items(4, { job, pack: 4, metric: { name: 'loss', goal: 'maximize', regex: 'loss=(\\S+)' } });
  const inputs = { model: { type: 'uri_folder', path: '${{stages.search.best.outputs.model}}' } };
  const batch = await run({ stages: { search, use: { job: { ...JOB, inputs } } } });
  expect(batch).toMatchObject({ state: 'succeeded', attempts: 2, counts: { succeeded: 5 } });
  expect(azure.jobs()[1].body.inputs.model.uri).toMatch(/search_1-3-1\/model\/$/);
});
