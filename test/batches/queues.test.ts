import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { service } from '../api/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, damage, items, JOB } from '../support/world.ts';

const base64 = (message) =>
  Buffer.from(typeof message === 'string' ? message : JSON.stringify(message)).toString('base64');

describe('a message', () => {
  test('starts a batch as plain JSON or as base64, with its values and its key as typed', async () => {
    const { deliver, herd, results } = service();
    const message = (key) =>
      `{"key": ${key}, "batch": {"job": ${JSON.stringify(JOB)}, "matrix": {"v": [1.10, 1e-3, "é"]}}}`;
    await deliver(message('1e3'));
    await deliver(base64(message('1.10')));
    for (const key of ['1e3', '1.10']) {
      const [{ id }] = (await herd.list({ key })).value;
      expect((await results(id)).map(({ params }) => params.v)).toEqual(['1.10', '1e-3', 'é']);
    }
  });

  test('delivered twice at once, and again after its batch has ended, is one batch with one finished event', async () => {
    const { deliver, batches, finish, azure, events, clock } = service();
    await Promise.all([deliver(items(2), { id: 'same' }), deliver(items(2), { id: 'same' })]);
    const { id, counts } = await finish((await batches())[0].id);
    await deliver(items(2), { id: 'same' });
    await clock.advance(HOUR);
    expect(await batches()).toMatchObject([{ key: 'same', state: 'succeeded' }]);
    expect(azure.jobs()).toHaveLength(2);
    expect(events).toMatchObject([{ specversion: '1.0', type: 'amlherd.batch.finished', data: { id, counts } }]);
  });

  test('five with one key make one batch, and that key with another spec is refused', async () => {
    const { deliver, batches, rejections } = service();
    await Promise.all(Array.from({ length: 5 }, () => deliver({ key: 'blobs-changed', batch: items(2) })));
    await deliver({ key: 'blobs-changed', batch: items(3) });
    expect(await batches()).toMatchObject([{ counts: { total: 2 } }]);
    expect(rejections()).toMatchObject([{ data: { problem: { status: 409, code: 'key_in_use' } } }]);
  });

  test('retries what failed once, however often it is delivered', async () => {
    const { deliver, batches, finish } = service({ script: byAttempt(({ item }) => item === 1 && scripts.exits(1)) });
    await deliver({ key: 'k', batch: items(3, { retry: 1 }) });
    const { id } = await finish((await batches())[0].id);
    for (let delivery = 0; delivery < 3; delivery++) {
      await deliver({ action: 'retry', key: 'k' }, { id: 'the-retry' });
      expect((await finish(id)).attempts).toBe(4);
    }
  });

  test('cancels some items or the whole batch', async () => {
    const { deliver, start, until, finish } = service({ script: () => scripts.completes(HOUR) });
    const id = await start(items(3));
    await deliver({ action: 'cancel', id, items: [1] });
    expect((await until(id, ({ counts }) => counts.canceled === 1, 5 * MINUTE)).state).toBe('running');
    await deliver({ action: 'cancel', id });
    expect((await finish(id)).state).toBe('canceled');
  });
});

describe('a bad message', () => {
  test.each([
    ['hello', 'not_a_batch'],
    ['', 'not_a_batch'],
    ['1e3', 'not_a_batch'],
    ['{"job": ', 'malformed'],
    ['[]', 'not_a_batch'],
    [{ key: '', batch: items(1) }, 'invalid_value'],
    [{ key: 'k', batch: null }, 'invalid_value'],
    [{ job: { ...JOB, code: '.' } }, 'local_reference'],
    [{ batch: items(1), workspace: 'other' }, 'unknown_key'],
    [{ template: 'absent' }, 'no_such_template'],
    [{ action: 'destroy', id: 'x' }, 'invalid_value'],
    [{ action: 'cancel' }, 'missing_value'],
    [{ action: 'cancel', id: '@latest' }, 'no_such_batch'],
    [{ action: 'retry', key: 'unknown' }, 'no_such_batch'],
  ])('%j is answered at once, and not tried again', async (message, code) => {
    const { deliver, batches, rejections } = service();
    await deliver(message, { id: 'bad' });
    const echo = typeof message === 'string' ? message : JSON.stringify(message);
    expect(rejections()).toMatchObject([{ id: 'rejected/bad', data: { problem: { code }, message: echo } }]);
    expect(await batches()).toEqual([]);
  });

  test('is echoed without its secrets', async () => {
    const { deliver, rejections } = service();
    const job = {
      ...JOB,
      command: 'train --url https://a.example/b?sig=hunter2hunter2',
      environment_variables: { DATABASE: 'hunter2', 'A}B': 'a"hunter2' },
      inputs: { api_key: 'hunter2' },
    };
    await deliver({ key: 'kept', batch: { job, typo: 1 } });
    await deliver({ template: 'absent', set: { 'environment_variables.DATABASE': 'hunter2', password: 'hunter2' } });
    await deliver(JSON.stringify({ job }).slice(0, -40));
    expect(rejections()).toHaveLength(3);
    expect(JSON.stringify(rejections())).not.toContain('hunter2');
    expect(rejections()[0].data.message).toContain('"key":"kept"');
  });

  test.each(['\u0001', '漢', '"', 'a-'])('of 60,000 times %j is echoed in an event that fits a queue', async (unit) => {
    const { deliver, rejections } = service();
    await deliver(`{"job": ${unit.repeat(60_000)}`);
    expect(rejections()[0].data.truncated).toBe(true);
    expect(base64(rejections()[0]).length).toBeLessThan(64 * 1024);
  });
});

describe('a passing fault', () => {
  test('at any write leaves the message to be delivered again, which makes one batch', async () => {
    for (const failingWrite of [1, 2, 3, 4]) {
      const { deliver, store, batches, rejections, finish } = service();
      const write = store.write.bind(store);
      let writes = 0;
      store.write = async (...args) => {
        const etag = await write(...args);
        if (++writes === failingWrite) throw new Error('The reply was lost');
        return etag;
      };
      await expect(deliver(items(1), { id: 'unlucky' })).rejects.toThrow('lost');
      await deliver(items(1), { id: 'unlucky' });
      const [{ id }, ...others] = await batches();
      expect([others, rejections(), (await finish(id)).attempts]).toEqual([[], [], 1]);
    }
  });

  test('that outlasts the last try is reported under the id that its sender was given', async () => {
    const { host, store, call, rejections } = service();
    await call('PUT /api/templates/train', items(1));
    await damage(store, 'templates/train');
    const deliver = (dequeueCount) =>
      host.deliver('amlherd-requests', { id: 'mine', text: '{"template": "train"}', dequeueCount });
    const last = JSON.parse(readFileSync('host.json', 'utf8')).extensions.queues.maxDequeueCount;
    await expect(deliver(last - 1)).rejects.toThrow();
    await deliver(last);
    expect(rejections()).toMatchObject([
      { subject: 'mine', data: { messageId: 'mine', problem: { code: 'poisoned' } } },
    ]);
    expect((await call('GET /api/poisoned')).body.value).toMatchObject([{ messageId: 'mine' }]);

    store.read = () => Promise.reject(new Error('The ledger is down'));
    await expect(deliver(last)).rejects.toThrow();
    expect(rejections()[1].data).toMatchObject({ messageId: 'mine', problem: { code: 'poisoned' } });
  });

  test('that outlasts every try leaves a message that is kept and reported', async () => {
    const { deliver, call, rejections } = service();
    await deliver(base64(items(1)), { id: 'p', queue: 'amlherd-requests-poison' });
    const [kept] = (await call('GET /api/poisoned')).body.value;
    expect(JSON.parse(kept.message)).toEqual(items(1));
    expect(rejections()).toMatchObject([
      { data: { problem: { code: 'poisoned', detail: expect.stringContaining(kept.id) } } },
    ]);
    await call(`DELETE /api/poisoned/${kept.id}`);
    expect((await call('GET /api/poisoned')).body.value).toEqual([]);
  });
});

describe('a template', () => {
  const train = { job: { ...JOB, command: 'python train.py ${{inputs.lr}}' }, matrix: { lr: [0.1] } };

  test('is started by name, with values as typed', async () => {
    const { call, deliver, batches, results } = service();
    await call('PUT /api/templates/Train', train);
    await deliver('{"template": "train", "set": {"lr": [1.10, 1e-3, "a, b"], "concurrency": 2}}');
    const [{ id, name, concurrency }] = await batches();
    expect([name, concurrency]).toEqual(['Train', 2]);
    expect((await results(id)).map(({ params }) => params.lr)).toEqual(['1.10', '1e-3', 'a, b']);
  });

  test('may change or go between two deliveries of a message, which is still one batch', async () => {
    const { call, deliver, batches, rejections } = service();
    const send = (lr) => deliver({ key: 'k', batch: { template: 'train', set: { lr } } });
    await call('PUT /api/templates/train', train);
    await send(1);
    await call('PUT /api/templates/train', { ...train, concurrency: 7 });
    await send(1);
    await call('DELETE /api/templates/train');
    await send(1);
    expect([(await batches()).length, rejections()]).toEqual([1, []]);
    await send(2);
    expect(rejections()).toMatchObject([{ data: { problem: { code: 'key_in_use' } } }]);
  });

  test.each([
    { code: './src' },
    { 'job.identity.type': 'user_identity' },
    { job: 'host.json' },
    { rows: 'package.json' },
  ])('cannot be set to %j, any more than a batch may hold it', async (set) => {
    const { call, post } = service();
    await call('PUT /api/templates/train', train);
    expect((await post({ template: 'train', set })).status).toBe(400);
  });
});

describe('an Event Grid event', () => {
  const queue = 'amlherd-job-events';

  test.each([
    ["in Event Grid's schema", (runId) => base64({ eventType: 'RunCompleted', data: { RunId: runId } })],
    ['as a CloudEvent', (runId) => ({ specversion: '1.0', subject: `experiments/e/runs/${runId}` })],
  ])('%s makes its batch look long before its next poll', async (_, eventFor) => {
    const { start, clock, herd, azure, deliver } = service({ script: () => scripts.completes(10 * HOUR) });
    const id = await start(items(1, { poll: '2h' }));
    await clock.advance(10 * HOUR + MINUTE);
    expect((await herd.get(id)).state).toBe('running');
    await Promise.all(Array.from({ length: 20 }, () => deliver(eventFor(azure.jobs()[0].name), { queue })));
    await clock.advance(10 * SECOND);
    expect((await herd.get(id)).state).toBe('succeeded');
  });

  test('costs no read when it says that the job is still under way', async () => {
    const { start, clock, azure, deliver } = service({ script: () => scripts.completes(10 * HOUR) });
    await start(items(1, { poll: '2h' }));
    await clock.advance(5 * HOUR);
    const readsAfter = async (RunStatus) => {
      const before = azure.requests().total;
      await deliver({ data: { RunId: azure.jobs()[0].name, RunStatus } }, { queue });
      await clock.advance(SECOND);
      return azure.requests().total - before;
    };
    expect([await readsAfter('running'), await readsAfter('Finalizing'), await readsAfter('failed')]).toEqual([
      0, 0, 1,
    ]);
  });

  test("is never believed, and a stranger's or a broken one is dropped", async () => {
    const { start, clock, herd, azure, deliver, events } = service({ script: () => scripts.completes(HOUR) });
    const id = await start(items(1));
    await clock.advance(MINUTE);
    const early = { data: { runId: azure.jobs()[0].name, runStatus: 'Completed' } };
    for (const event of [early, { data: { runId: 'other-1-1' } }, { data: null }, 'nonsense', [7]]) {
      await deliver(event, { queue });
    }
    await clock.advance(MINUTE);
    expect([(await herd.get(id)).state, events]).toEqual(['running', []]);
  });
});
