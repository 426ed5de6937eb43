import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, items, JOB, world } from '../support/world.ts';

const causes = ({ attempts }) => attempts.map(({ cause }) => cause ?? 'ok');
const LONG = () => scripts.completes(5 * HOUR);

describe.each(['gateway', 'portal'])('a %s that answers everything with a web page', (outage) => {
  it('fails no item during submission', async () => {
    const { start, until, finish, azure, clock } = world({ faults: { throttle: true } });
    const id = await start(items(300, { concurrency: 300 }));
    await until(id, ({ attempts }) => attempts > 0);
    azure.setFaults({ outage, outageUntilMs: 10 * SECOND });
    await clock.advance(10 * SECOND);

    expect(azure.requests().faulted).toBeGreaterThan(10);
    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 300, setbacks: [] });
  });

  it('makes no running job vanish, and is named while it lasts', async () => {
    const { start, until, finish, herd, azure, clock } = world({ script: LONG });
    const id = await start(items(5, { poll: '5m' }));
    await until(id, ({ attempts }) => attempts === 5);
    azure.setFaults({ outage });
    await clock.advance(HOUR);
    expect(await herd.get(id)).toMatchObject({
      counts: { active: 5 },
      waitingOn: expect.stringMatching(/is not Resource Manager's own \(\d+, text\/html.*proxy or gateway/),
    });

    azure.setFaults({ outage: undefined });
    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 5 });
  });
});

it('takes no 404 for a vanished job unless it is about that job', async () => {
  const { start, until, finish, azure } = world({ script: () => scripts.completes(HOUR / 2) });
  const id = await start(items(2));
  await until(id, ({ attempts }) => attempts === 2);
  azure.inject({ kind: 'job.get', fault: { status: 404 }, times: 100 });
  expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 2 });
});

describe('a PUT that is told to come back in a day', () => {
  async function told(settings) {
    const here = world();
    here.azure.inject({ kind: 'job.put', fault: { status: 503, retryAfterSeconds: 86_400 } });
    const id = await here.start(items(1, settings));
    await here.until(id, ({ waitingOn }) => waitingOn?.includes('503'));
    return { ...here, id, at: here.clock.now() };
  }

  it('is repeated after five minutes', async () => {
    const { id, at, finish, azure } = await told();
    expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 1 });
    expect((azure.jobs()[0].createdAt - at) / MINUTE).toBeCloseTo(5, 0);
  });

  it('does not hold up a cancel', async () => {
    const { id, at, herd, finish, clock } = await told();
    await herd.cancel(id);
    expect(await finish(id)).toMatchObject({ state: 'canceled', strays: undefined });
    expect(clock.now() - at).toBeLessThan(MINUTE);
  });

  it('does not hold up the deadline', async () => {
    const { id, at, finish, clock } = await told({ deadline: '30s' });
    expect(await finish(id)).toMatchObject({ reason: expect.stringContaining('deadline'), strays: undefined });
    expect(clock.now() - at).toBeLessThan(90 * SECOND);
  });
});

describe('listings of empty pages without end', () => {
  const faults = { outage: 'endless_listing' };

  it('leave jobs to be fetched by name', async () => {
    const { run } = world({ faults, script: () => scripts.completes(10 * MINUTE) });
    const { state, createdAt, endedAt } = await run(items(250, { concurrency: 250 }));
    expect(state).toBe('succeeded');
    expect(Date.parse(endedAt) - Date.parse(createdAt)).toBeLessThan(13 * MINUTE);
  });

  it('do not keep cancels from going out', async () => {
    const { start, herd, finish, azure, clock } = world({ faults, script: LONG });
    const id = await start(items(60));
    await clock.advance(5 * MINUTE);
    await herd.cancel(id);
    expect(await finish(id)).toMatchObject({ state: 'canceled', strays: undefined });
    expect(azure.jobs().map(({ status }) => status)).toEqual(Array(60).fill('Canceled'));
  });

  it('do not pass for an experiment with no jobs', async () => {
    const { start, until, azure } = world({ faults });
    azure.addJob('old', { experimentName: 'old' });
    const id = await start({ adopt: { experiment: 'old' } });
    expect((await until(id, ({ waitingOn }) => waitingOn, HOUR)).waitingOn).toContain('shows nothing new');
  });
});

describe('cancels that get 403', () => {
  async function refused() {
    const here = world({ faults: { outage: 'cancel_role' }, script: LONG });
    const id = await here.start(items(3));
    await here.until(id, ({ attempts }) => attempts === 3);
    await here.herd.cancel(id);
    return { ...here, id };
  }
  const refusals = [expect.stringMatching(/^Jobs could not be canceled: .*403.*cancel\/action.*Data Scientist/)];

  it('are shown at once, and beside the strays at the end', async () => {
    const { id, herd, finish, clock } = await refused();
    await clock.advance(10 * SECOND);
    expect(await herd.get(id)).toMatchObject({ state: 'running', refusals });
    expect(await finish(id)).toMatchObject({ strays: { length: 3 }, refusals });
  });

  it('are forgotten once they work', async () => {
    const { id, finish, azure, clock } = await refused();
    await clock.advance(MINUTE);
    azure.setFaults({ outage: undefined });
    expect(await finish(id)).toMatchObject({ state: 'canceled', strays: undefined, refusals: undefined });
  });
});

describe('a private workspace', () => {
  const faults = { outage: 'private' };
  const ranked = { metric: { name: 'loss', goal: 'minimize' } };
  const script = byAttempt(({ item }) => ({ metrics: { loss: [3 - item] } }));

  it('says why a batch has no ranking, which `retry` then reads with no new job', async () => {
    const { run, herd, finish, azure } = world({ faults, script });
    const batch = await run(items(3, ranked));
    expect(batch).toMatchObject({ leaders: [], refusals: [expect.stringMatching(/MLflow refused.*virtual network/)] });

    azure.setFaults({ outage: undefined });
    await herd.retry(batch.id);
    expect(await finish(batch.id)).toMatchObject({ best: { item: 2 }, attempts: 3, refusals: undefined });
  });

  it('says why the reason for a failure is not known', async () => {
    const batch = await world({ faults, script: () => scripts.exits(1) }).run(items(1));
    expect(batch.refusals).toEqual([expect.stringMatching(/^Why jobs failed.*Run History refused.*virtual network/)]);
  });

  it('runs `then` again once the metrics for its manifest can be read', async () => {
    const { run, herd, finish, azure } = world({ faults, script });
    const batch = await run(items(3, { ...ranked, then: { ...JOB, command: 'cat ${{inputs.manifest}}' } }));
    azure.setFaults({ outage: undefined });
    await herd.retry(batch.id);
    expect(await finish(batch.id)).toMatchObject({ state: 'succeeded', attempts: 5 });
  });
});
describe("a failure of Azure's set-up", () => {
  it('that repeats alike costs `attempts` while nothing has succeeded', async () => {
    const [item] = (await world({ script: () => scripts.imagePull() }).run(items(1))).items;
    expect(causes(item)).toEqual(Array(3).fill('infrastructure'));
    expect(item.attempts[2].decision).toBe('its set-up fails the same way each time');
  });

  it('is an interruption once another item has shown that it can work', async () => {
    const script = byAttempt(({ item, attempt }) => (item === 1 && attempt < 6 ? scripts.imagePull() : {}));
    expect(await world({ script }).run(items(2, { concurrency: 1 }))).toMatchObject({
      state: 'succeeded',
      attempts: 7,
    });
  });
});
