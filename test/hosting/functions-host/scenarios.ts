// Stories told from outside the app, which must end alike on the embedded host and on Microsoft's engine.
// Each is given a `service`: `fetch(path, init)` with the key, `enqueue(text)`, `land(event)`, `events()`, what the
// channel `team` was `told()`, its `clock`, and `azure`. It can `restart()` after its machine has been killed.
import { expect } from 'vitest';
import { MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { asCloudEvent, blobCreated, INBOX } from '../../support/blob-events.ts';
import { scripts } from '../../support/doubles/azure.ts';

/** A batch with an item for each of `lives`: `good`, `flaky` (its first attempt fails) or `endless`. */
export const batchOf = (name, lives, settings = {}) => ({
  name,
  job: { command: 'python train.py', environment: 'azureml:env:1', compute: 'azureml:cpu' },
  matrix: { life: lives.map((life, at) => `${life}-${at}`) },
  poll: '2s',
  ...settings,
});

/** Plays those lives in the simulated workspace. They are short, since on the real engine time is real. */
export function script({ variables }) {
  const [life] = (variables.PARAM_LIFE ?? variables.PARAM_PATH.split('/').at(-1)).split('-');
  const fails = life === 'flaky' && variables.AMLHERD_ATTEMPT === '1';
  const phases = [['Running', life === 'endless' ? Infinity : 2 * SECOND]];
  return { ...(fails && scripts.exits(1)), phases, cancelMs: SECOND };
}

/** Looks until `look` gives something. */
export async function eventually({ clock }, look) {
  for (const limit = clock.now() + 6 * MINUTE; clock.now() < limit; await clock.sleep(SECOND / 2)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${look}`);
}

function send(service, method, path, body, headers) {
  const init = { method, body: JSON.stringify(body), headers: { 'content-type': 'application/json', ...headers } };
  return service.fetch(path, init);
}

async function json(response, status = 200) {
  const body = await (await response).json();
  expect((await response).status, JSON.stringify(body)).toBe(status);
  return body;
}

export const post = (service, batch, headers) => json(send(service, 'POST', '/api/batches', batch, headers), 202);
const read = (service, path) => json(service.fetch(`/api/batches${path}`));
const named = async (service, name) => (await read(service, '')).value.filter((batch) => batch.name === name);
const withKey = (service, key) => eventually(service, async () => (await read(service, `?key=${key}`)).value[0]);

const ended = (service, id) =>
  eventually(service, () => read(service, `/${id}`).then((summary) => summary.state !== 'running' && summary));

export const jobsOf = ({ azure }, id) =>
  azure.jobs().filter((job) => job.body.environmentVariables.AMLHERD_BATCH === id);

/** The batch succeeds after `attempts` at each item, and the workspace holds one job for each attempt, and no other. */
export async function expectSuccess(service, id, attempts) {
  expect(await ended(service, id)).toMatchObject({ state: 'succeeded', counts: { succeeded: attempts.length } });
  const items = (await read(service, `/${id}/items`)).value;
  expect(items.map((item) => item.attempts.length)).toEqual(attempts);
  const recorded = items.flatMap(({ item, attempts }) => attempts.map(({ job }, at) => `${item} ${at + 1} ${job}`));
  const created = jobsOf(service, id).map(({ name, body: { environmentVariables: variables } }) =>
    [variables.AMLHERD_ITEM, variables.AMLHERD_ATTEMPT, name].join(' '),
  );
  expect(created.sort()).toEqual(recorded.sort());
}

const announced = (service, test) => eventually(service, async () => (await service.events()).find(test));

/** Sets a trigger on a folder of its own. Its blobs are named for their lives. */
async function setTrigger(service, name, gather, settings) {
  const { matrix: _, ...batch } = batchOf(name, [], settings);
  await json(send(service, 'PUT', `/api/triggers/${name}`, { prefix: INBOX, pattern: `${name}/*`, gather, batch }));
  const show = () => json(service.fetch(`/api/triggers/${name}`));
  const fired = () => eventually(service, async () => (await show()).firings[0]);
  return { show, fired, eventOf: (life) => blobCreated(`${name}/${life}`) };
}

const paramsOf = async (service, id, name) =>
  (await read(service, `/${id}/items`)).value.map(({ params }) => params[name]);

/** It needs a service to itself. */
export async function gatherThroughKill(service) {
  const { show, fired, eventOf } = await setTrigger(service, 'sturdy', '75s', { concurrency: 50 });
  const lives = Array.from({ length: 40 }, (_, at) => `good-${at + 10}`);
  const land = (some) => Promise.all(some.map((life) => service.land(eventOf(life))));
  await land(lives.slice(0, 20));
  await eventually(service, async () => (await show()).waiting >= 20);
  expect((await show()).firings).toEqual([]);
  await service.restart();
  // Event Grid sends again what it is unsure of.
  await land(lives.slice(10));

  const { batch } = await fired();
  await expectSuccess(service, batch, Array(40).fill(1));
  expect(await paramsOf(service, batch, 'path')).toEqual(lives.map((life) => `sturdy/${life}`));
  expect(await show()).toMatchObject({ waiting: 0, firings: [{ state: 'succeeded', blobs: 40 }] });
}

export const scenarios = Object.entries({
  async 'a batch posted over HTTP resubmits its failure, succeeds and is announced'(service) {
    const { id } = await post(service, batchOf('posted', ['good', 'flaky', 'good'], { concurrency: 2 }));
    await expectSuccess(service, id, [1, 2, 1]);
    const event = await announced(service, ({ data }) => data.id === id);
    expect(event).toMatchObject({ type: 'amlherd.batch.finished', data: { state: 'succeeded', attempts: 4 } });
  },

  async 'a caller without the key is refused, but may poll the Location it was given'(service) {
    const keyless = { 'x-functions-key': '' };
    const batch = batchOf('polled', ['good']);
    expect((await send(service, 'POST', '/api/batches', batch, keyless)).status).toBe(401);
    const location = (await send(service, 'POST', '/api/batches', batch)).headers.get('location');
    const poll = () => service.fetch(location, { headers: keyless });
    await eventually(service, async () => (await poll()).status !== 202);
    expect(await json(poll())).toMatchObject({ name: 'polled', state: 'succeeded' });
  },

  async 'a queue message starts a batch, whether plain or base64'(service) {
    for (const key of ['utf8', 'base64']) {
      await service.enqueue(Buffer.from(JSON.stringify({ key, batch: batchOf(key, ['good']) })).toString(key));
      await expectSuccess(service, (await withKey(service, key)).id, [1]);
    }
  },

  async 'a bad message is answered on the events queue'(service) {
    await service.enqueue('neither JSON nor a batch');
    const event = await announced(service, ({ type }) => type === 'amlherd.request.rejected');
    expect(JSON.stringify(event.data)).toContain('neither JSON nor a batch');
  },

  async 'a schedule starts one batch for its slot'(service) {
    const slot = new Date(service.clock.now() + 65 * SECOND);
    const cron = `${slot.getUTCMinutes()} ${slot.getUTCHours()} * * *`;
    const batch = batchOf('nightly', ['good'], { rows: [{ slot: '${{schedule.date}} ${{schedule.time}}' }] });
    expect((await send(service, 'PUT', '/api/schedules/nightly', { cron, timezone: 'UTC', batch })).ok).toBe(true);
    const { id } = await eventually(service, async () => (await named(service, 'nightly'))[0]);
    await expectSuccess(service, id, [1]);
    expect(await named(service, 'nightly')).toHaveLength(1);
    const time = `${slot.toISOString().slice(0, 16)}:00.000Z`;
    expect(await paramsOf(service, id, 'slot')).toEqual([`${time.slice(0, 10)} ${time}`]);
  },

  async "a backfill runs with its slot's date, and is on the paused schedule's record"(service) {
    const batch = batchOf('backfill', ['good'], { rows: [{ day: '${{schedule.date}}' }] });
    const schedule = { cron: '30 0 * * *', timezone: 'Europe/Berlin', paused: true, batch };
    await json(send(service, 'PUT', '/api/schedules/backfill', schedule));
    const { id } = await json(
      send(service, 'POST', '/api/schedules/backfill/run', { at: '2026-03-28T23:30:00Z' }),
      202,
    );
    await expectSuccess(service, id, [1]);
    expect(await paramsOf(service, id, 'day')).toEqual(['2026-03-29']);
    const { firings } = await json(service.fetch('/api/schedules/backfill'));
    expect(firings.find(({ manual }) => manual)).toMatchObject({ batch: id, state: 'succeeded' });
  },

  async 'blobs that land become one batch, whose failure is told to its channel'(service) {
    const { fired, eventOf } = await setTrigger(service, 'landed', '10s', { retry: 1, notify: 'team' });
    const [good, flaky] = ['good', 'flaky'].map(eventOf);
    await Promise.all([good, asCloudEvent(flaky), good, blobCreated('elsewhere/good')].map(service.land));
    const { batch } = await fired();
    const { type, data } = await eventually(service, () => service.told().find(({ subject }) => subject === batch));
    expect([type, data.state, data.counts.total]).toEqual(['amlherd.batch.finished', 'failed', 2]);
    expect(data).toMatchObject({ failures: [{ cause: 'program', items: [0] }], link: expect.stringContaining(batch) });
    expect(await paramsOf(service, batch, 'path')).toEqual(['landed/flaky', 'landed/good']);
  },

  async 'a batch on hold is told as stalled'(service) {
    const lives = [...Array(10).fill('flaky'), ...Array(41).fill('endless')];
    const { id } = await post(service, batchOf('held', lives, { retry: 1, concurrency: 10, notify: 'team' }));
    const { type, data } = await eventually(service, () => service.told().find(({ subject }) => subject === id));
    expect([type, data.waitingOn]).toEqual(['amlherd.batch.stalled', expect.stringContaining('failed alike')]);
    await send(service, 'POST', `/api/batches/${id}/cancel`, {});
    expect(await ended(service, id)).toMatchObject({ state: 'canceled' });
  },

  async 'a cancel ends live jobs without waiting for the next look, and waiting items never start'(service) {
    const { id } = await post(service, batchOf('canceled', Array(4).fill('endless'), { concurrency: 2, poll: '1h' }));
    await eventually(service, () => jobsOf(service, id).length === 2);
    expect((await send(service, 'POST', `/api/batches/${id}/cancel`, {})).ok).toBe(true);
    expect(await ended(service, id)).toMatchObject({ state: 'canceled', counts: { canceled: 4 } });
    expect(jobsOf(service, id).map(({ status }) => status)).toEqual(['Canceled', 'Canceled']);
  },

  async 'a message repeated at once, and again after the end, is one batch'(service) {
    const message = JSON.stringify({ key: 'repeated', batch: batchOf('repeated', ['good']) });
    await Promise.all([message, message, message].map(service.enqueue));
    const { id } = await withKey(service, 'repeated');
    await ended(service, id);
    await service.enqueue(message);
    await service.clock.sleep(5 * SECOND);
    expect(await named(service, 'repeated')).toHaveLength(1);
    await expectSuccess(service, id, [1]);
  },

  async 'fifty posts and a message racing with one key are one batch'(service) {
    const [batch, key] = [batchOf('raced', ['good', 'good']), { 'idempotency-key': 'raced' }];
    const [, ...replies] = await Promise.all([
      service.enqueue(JSON.stringify({ key: 'raced', batch })),
      ...Array.from({ length: 50 }, () => post(service, batch, key)),
    ]);
    expect(new Set(replies.map(({ id }) => id)).size).toBe(1);
    await expectSuccess(service, replies[0].id, [1, 1]);
    expect(await named(service, 'raced')).toHaveLength(1);
    expect((await send(service, 'POST', '/api/batches', batchOf('raced', ['good']), key)).status).toBe(409);
  },
});
