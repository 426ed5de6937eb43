// Small orchestrations whose outcome depends on how the extension behaves. Importing this file registers them.
import { setTimeout } from 'node:timers/promises';
import * as df from 'durable-functions';

const runs = new Map();

df.app.activity('describe', { handler: (value) => ({ type: typeof value, value }) });
df.app.activity('count', { handler: ({ id, tag }) => ({ runs: runs.get(`${id}/${tag}`) ?? 0 }) });
df.app.activity('work', {
  async handler({ id, tag, fail, ms = 0 }) {
    await setTimeout(ms);
    runs.set(`${id}/${tag}`, (runs.get(`${id}/${tag}`) ?? 0) + 1);
    if (fail) throw new Error(`${tag} broke`);
    return tag;
  },
});

const work = (c, tag, more) => c.callActivity('work', { id: c.instanceId, tag, ...more });
const count = (c, tag) => c.callActivity('count', { id: c.instanceId, tag });
const timer = (c, ms) => c.createTimer(new Date(c.currentUtcDateTime.getTime() + ms));
const HOUR = 3_600_000;
let plays = 0;

const shapes = {
  *bareValues(c) {
    const inputs = yield c.Task.all(['007', 7, true, null].map((value) => c.callActivity('describe', value)));
    return { start: c.getInput(), inputs, results: yield c.Task.all(['7', 7.5, null].map((tag) => work(c, tag))) };
  },
  *failingActivity(c) {
    try {
      yield work(c, 'a', { fail: true });
    } catch ({ message }) {
      return [message.startsWith("Activity function 'work' failed:"), message.includes('a broke')];
    }
  },
  *failingOrchestrator(c) {
    yield work(c, 'a');
    throw new Error('boom');
  },
  *siblingOfAFailure(c) {
    try {
      yield c.Task.all([work(c, 'bad', { fail: true }), work(c, 'slow', { ms: 3000 })]);
    } catch {
      return yield count(c, 'slow');
    }
  },
  *generations(c) {
    const round = c.getInput().round ?? 0;
    if (round === 0) c.setCustomStatus({ set: 'at first' });
    yield work(c, 'a');
    return round < 2 ? c.continueAsNew({ round: round + 1 }) : yield count(c, 'a');
  },
  *canceledTimer(c) {
    const loser = timer(c, HOUR);
    yield c.Task.any([work(c, 'a'), loser]);
    loser.cancel();
    return yield work(c, 'b');
  },
  *wokenByAnEvent(c) {
    const [wake, sleep] = [c.waitForExternalEvent('wake'), timer(c, HOUR)];
    yield c.Task.any([wake, sleep]);
    sleep.cancel();
    return [wake.result, yield work(c, 'a')];
  },
  *eventBeforeContinueAsNew(c) {
    if (!c.getInput().again) {
      yield c.waitForExternalEvent('go');
      yield work(c, 'a');
      return c.continueAsNew({ again: true });
    }
    const [wake, sleep] = [c.waitForExternalEvent('wake'), timer(c, 2000)];
    if ((yield c.Task.any([wake, sleep])) === sleep) return 'lost';
    sleep.cancel();
    return 'kept';
  },
  *nonDeterministic(c) {
    yield plays++ === 0 ? work(c, 'a') : count(c, 'a');
  },
  *oversizedStatus(c) {
    c.setCustomStatus('x'.repeat(9000));
    yield work(c, 'a');
  },
};

for (const [name, shape] of Object.entries(shapes)) df.app.orchestration(name, (context) => shape(context.df));
