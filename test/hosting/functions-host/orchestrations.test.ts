import * as df from 'durable-functions';
import { describe, expect, it, onTestFinished } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { loadApp } from '../../../src/hosting/functions-host/app.ts';
import { Host } from '../../../src/hosting/functions-host/host.ts';
import { VirtualClock } from '../../support/doubles/virtual-clock.ts';

let script = () => {};
const app = await loadApp(() => {
  df.app.orchestration('scripted', (context) => script(context.df));
  df.app.activity('describe', { handler: (value) => ({ type: typeof value, value }) });
  df.app.activity('work', {
    async handler({ tag, ms = 0, fail }, context) {
      const { clock, runs } = context.extraInputs.get('world');
      runs.push(tag);
      await clock.sleep(ms);
      if (fail) throw new Error(`${tag} broke`);
      return tag;
    },
  });
  df.app.activity('peek', {
    extraInputs: [df.input.durableClient()],
    handler: async (_, context) => (await df.getClient(context).getStatus('one')).runtimeStatus,
  });
});

const work = (c, tag, more) => c.callActivity('work', { tag, ...more });
const timer = (c, ms) => c.createTimer(new Date(c.currentUtcDateTime.getTime() + ms));

async function start(orchestrator, hooks = {}) {
  script = orchestrator;
  const [clock, runs] = [new VirtualClock(), []];
  const host = new Host(app, { clock, extraInputs: { world: { clock, runs } }, ...hooks });
  onTestFinished(() => host.stop());
  await host.client.startNew('scripted', { instanceId: 'one', input: { round: 0 } });
  const after = (ms) => clock.advance(ms).then(() => host.client.getStatus('one'));
  return { host, client: host.client, clock, runs, after };
}

const outcome = async (orchestrator, hooks) => (await start(orchestrator, hooks)).after(DAY);
const failure = (text) => ({ runtimeStatus: 'Failed', output: expect.stringContaining(text) });

describe('an orchestration', () => {
  it('fans out, waits on a timer and continues as new, running each activity once', async () => {
    const { after, runs } = await start(function* (c) {
      const { round } = c.getInput();
      const tags = yield c.Task.all([work(c, `a${round}`, { ms: 900 }), work(c, `b${round}`)]);
      yield timer(c, MINUTE);
      return round < 2 ? c.continueAsNew({ round: round + 1 }) : tags;
    });
    expect(await after(3 * MINUTE)).toMatchObject({ runtimeStatus: 'Running', input: { round: 2 } });
    expect(await after(3 * SECOND)).toMatchObject({ runtimeStatus: 'Completed', output: ['a2', 'b2'] });
    expect(runs).toEqual(['a0', 'b0', 'a1', 'b1', 'a2', 'b2']);
  });

  it('catches a failed activity, but starts nothing more until its siblings have ended', async () => {
    const { after, runs } = await start(function* (c) {
      try {
        yield c.Task.all([work(c, 'bad', { fail: true }), work(c, 'slow', { ms: MINUTE })]);
      } catch {
        return yield work(c, 'next');
      }
    });
    await after(SECOND);
    expect(runs).toEqual(['bad', 'slow']);
    expect(await after(MINUTE)).toMatchObject({ output: 'next' });
  });

  it.each([
    ['Running', () => {}],
    ['Completed', (loser) => loser.cancel()],
  ])('is %s according to whether the losing timer is canceled', async (runtimeStatus, treat) => {
    const { after } = await start(function* (c) {
      const loser = timer(c, DAY);
      yield c.Task.any([work(c, 'a'), loser]);
      treat(loser);
    });
    expect(await after(MINUTE)).toMatchObject({ runtimeStatus });
  });

  it.each([
    ['loses an event that it had not consumed when it continued as new', 30 * SECOND, 'slept'],
    ['is woken by an event', 90 * SECOND, { why: 'cancel' }],
  ])('%s', async (_, raisedAt, output) => {
    const { after, client } = await start(function* (c) {
      if (c.getInput().round === 0) {
        yield timer(c, MINUTE);
        return c.continueAsNew({ round: 1 });
      }
      const [wake, sleep] = [c.waitForExternalEvent('wake'), timer(c, MINUTE)];
      if ((yield c.Task.any([wake, sleep])) === sleep) return 'slept';
      sleep.cancel();
      yield work(c, 'after');
      return wake.result;
    });
    await after(raisedAt);
    await client.raiseEvent('one', 'wake', { why: 'cancel' });
    expect(await after(DAY)).toMatchObject({ output });
  });

  it('runs a pending activity again if it is passed to Task.any twice, as Azure does', async () => {
    const { after, runs } = await start(function* (c) {
      const slow = work(c, 'slow', { ms: MINUTE });
      yield c.Task.any([work(c, 'quick'), slow]);
      yield c.Task.any([slow]);
    });
    await after(DAY);
    expect(runs).toEqual(['quick', 'slow', 'slow']);
  });

  it('bends bare inputs as the extension does', async () => {
    const { output } = await outcome(function* (c) {
      return yield c.Task.all(['007', 7, true, null].map((value) => c.callActivity('describe', value)));
    });
    expect(output.map(({ value }) => value)).toEqual(['007', 7, 'True', undefined]);
  });
});

describe('an orchestration fails', () => {
  const yielding = (makeTask) =>
    function* (c) {
      yield makeTask(c);
    };

  it.each([
    ["Activity function 'work' failed: a broke", (c) => work(c, 'a', { fail: true })],
    ["no activity 'nobody'", (c) => c.callActivity('nobody', {})],
    ['callActivityWithRetry', (c) => c.callActivityWithRetry('work', new df.RetryOptions(1, 2), {})],
    ['callSubOrchestrator', (c) => c.callSubOrchestrator('scripted')],
    ['over 6 days', (c) => timer(c, 7 * DAY)],
    ['custom status', (c) => c.setCustomStatus('x'.repeat(9000)) ?? work(c, 'a')],
  ])('naming the cause: %s', async (cause, makeTask) => {
    expect(await outcome(yielding(makeTask))).toMatchObject(failure(cause));
  });

  it.each([
    ['describe', (c) => c.callActivity('describe', {})],
    ['a timer', (c) => timer(c, 1)],
    ['nothing', (c) => c.waitForExternalEvent('wake')],
  ])('when a replay asks for %s in place of the activity it ran', async (now, makeTask) => {
    let plays = 0;
    const fickle = yielding((c) => (plays++ ? makeTask(c) : work(c, 'a')));
    expect(await outcome(fickle)).toMatchObject(failure(`task 0 was work, and is now ${now}`));
  });
});

describe('the durable client', () => {
  function* sleeper(c) {
    yield timer(c, MINUTE);
    return yield work(c, 'woke');
  }

  it('works inside a function', async () => {
    const status = await outcome(function* (c) {
      return yield c.callActivity('peek', {});
    });
    expect(status.output).toBe('Running');
  });

  it('refuses a second start of a live id, and replaces an ended one', async () => {
    const { client, after, runs } = await start(sleeper);
    await after(SECOND);
    const again = () => client.startNew('scripted', { instanceId: 'one' });
    await expect(again()).rejects.toThrow('with the status Running already exists');
    await after(DAY);
    await again();
    await after(DAY);
    expect(runs).toEqual(['woke', 'woke']);
    await expect(client.startNew('work')).rejects.toThrow("no orchestrator 'work'");
  });

  it('terminates, lists and purges', async () => {
    const { client, after, runs } = await start(sleeper);
    await client.startNew('scripted', { instanceId: 'two' });
    await after(SECOND);
    await client.terminate('one', 'enough');
    expect(await client.getStatusBy({ runtimeStatus: ['Running'] })).toMatchObject([{ instanceId: 'two' }]);
    expect(await after(DAY)).toMatchObject({ runtimeStatus: 'Terminated', output: 'enough' });
    expect(runs).toEqual(['woke']);

    const purge = (to) => client.purgeInstanceHistoryBy({ createdTimeFrom: new Date(0), createdTimeTo: new Date(to) });
    expect(await client.purgeInstanceHistory('one')).toEqual({ instancesDeleted: 1 });
    expect(await purge('2029')).toMatchObject({ instancesDeleted: 0 });
    expect(await purge('2031')).toEqual({ instancesDeleted: 1 });
    await expect(client.getStatus('one')).rejects.toThrow('404');
    await expect(client.raiseEvent('two', 'wake', {})).rejects.toThrow('No instance');
  });

  it('reaches its own host only, and nothing once that has stopped', async () => {
    const [first, second] = [await start(sleeper), await start(sleeper)];
    await first.after(SECOND);
    first.host.stop();
    await expect(first.after(DAY)).rejects.toThrow('The host has stopped');
    expect(first.runs).toEqual([]);
    expect(await second.after(DAY)).toMatchObject({ output: 'woke' });
  });
});

it('lets a simulation deliver an activity twice, and measure histories', async () => {
  const sizes = [];
  const { after, runs } = await start(
    function* (c) {
      return yield work(c, 'a');
    },
    { aroundActivity: (_, run) => run().then(run), onEpisode: ({ history }) => sizes.push(history.length) },
  );
  expect(await after(DAY)).toMatchObject({ output: 'a' });
  expect(runs).toEqual(['a', 'a']);
  expect(sizes).toEqual([2, 6]);
});
