import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../src/core/base/time.ts';
import { scripts } from '../support/doubles/azure.ts';
import { brief, byAttempt, items, JOB } from '../support/world.ts';
import { KEY, service } from './support.ts';

const failing = (bad) => ({ script: brief(byAttempt(({ item, attempt }) => bad(item, attempt) && scripts.exits(1))) });

describe('starting', () => {
  test('a batch is accepted at once, and its Location turns from 202 to 200 with no key', async () => {
    const { post, call, finish } = service();
    const { status, body, headers } = await post(items(3));
    expect([status, body.state, body.counts.total]).toEqual([202, 'running', 3]);

    const location = headers.get('location');
    expect(body.statusQueryGetUri).toBe(location);
    const early = await call(`GET ${location}`, undefined, {});
    expect([early.status, early.headers.get('location')]).toEqual([202, location]);
    await finish(body.id);
    expect(await call(`GET ${location}`, undefined, {})).toMatchObject({ status: 200, body: { state: 'succeeded' } });
  });

  test('the Location of a failed batch gives 422, and that of its retry follows it anew', async () => {
    const { post, call, finish } = service(failing((item, attempt) => item === 1 && attempt === 1));
    const { body, headers } = await post(items(3, { retry: 1 }));
    await finish(body.id);
    const failed = await call(`GET ${headers.get('location')}`, undefined, {});
    expect(failed).toMatchObject({ status: 422, body: { code: 'batch_failed', counts: { failed: 1 } } });

    const retried = await call(`POST /api/batches/${body.id}/retry`);
    await finish(body.id);
    expect((await call(`GET ${retried.headers.get('location')}`, undefined, {})).body.attempts).toBe(4);
  });

  test("with ?retry, a key's batch that has ended runs what did not succeed, and one that is whole runs nothing", async () => {
    const { call, finish, batches } = service(failing((item, attempt) => item === 1 && attempt === 1));
    const start = (key) => call('POST /api/batches?retry=true', { key, batch: items(3, { retry: 1 }) });
    expect(await start()).toMatchObject({ status: 400, body: { code: 'no_key' } });
    const endings = [];
    for (let run = 0; run < 3; run++) {
      const [{ body }] = await Promise.all([start('nightly'), start('nightly')]);
      const { state, attempts } = await finish(body.id);
      endings.push(`${state} ${attempts}`);
    }
    expect(endings).toEqual(['failed 3', 'succeeded 4', 'succeeded 4']);
    expect(await batches()).toHaveLength(1);
  });

  test('a retry is carried out though a cancel came under the same Idempotency-Key', async () => {
    const { post, call, finish } = service();
    const { id } = (await post(items(1), 'run-7')).body;
    const states = [];
    for (const verb of ['cancel', 'retry']) {
      await call(`POST /api/batches/${id}/${verb}`, undefined, { 'x-functions-key': KEY, 'idempotency-key': 'run-7' });
      states.push((await finish(id)).state);
    }
    expect(states).toEqual(['canceled', 'succeeded']);
  });

  test('values stay as they were typed, in JSON and in YAML, whatever the Content-Type', async () => {
    const { post, results } = service();
    const job = JSON.stringify(JOB);
    const bodies = [
      `{"job": ${job}, "matrix": {"v": [1.10, 1e-3]}}`,
      `{"key": 1e3, "batch": {"job": ${job}, "matrix": {"v": [1.10, 1e-3]}}}`,
      Buffer.from(`\uFEFFjob: ${job}\r\nmatrix:\r\n  v: [1.10, 1e-3]\r\n`, 'utf16le'),
    ];
    for (const sent of bodies) {
      const { body } = await post(sent);
      expect((await results(body.id)).map(({ params }) => params.v)).toEqual(['1.10', '1e-3']);
    }
  });

  test('fifty concurrent POSTs with one key make one batch, and the key with other content gives 409', async () => {
    const { post, call, batches, finish, azure } = service();
    const replies = await Promise.all(Array.from({ length: 50 }, () => post(items(2), 'nightly 7')));
    expect(new Set(replies.map(({ status, body }) => `${status} ${body.id}`)).size).toBe(1);
    const [{ id }, ...others] = await batches();
    expect(others).toEqual([]);
    expect((await finish(id)).attempts).toBe(2);
    expect(azure.jobs()).toHaveLength(2);

    expect(await post(items(2), 'nightly 7')).toMatchObject({ status: 202, body: { id, state: 'succeeded' } });
    expect(await post(items(3), 'nightly 7')).toMatchObject({ status: 409, body: { code: 'key_in_use' } });
    expect((await call('GET /api/batches?key=nightly%207')).body.value).toMatchObject([{ id }]);
  });

  test('twenty batches run side by side, and a large one starves none of the small', async () => {
    const { post, clock, batches, until } = service({
      script: () => ({ phases: [['Running', MINUTE]] }),
      faults: { throttle: true },
    });
    const large = (await post(items(400, { concurrency: 400 }))).body.id;
    const small = await Promise.all(Array.from({ length: 19 }, (_, at) => post(items(2, { name: `small-${at}` }))));
    for (const { body } of small) await until(body.id, ({ attempts }) => attempts === 2, MINUTE);
    expect((await batches()).find(({ id }) => id === large).attempts).toBeLessThan(400);

    await clock.advance(5 * MINUTE);
    expect((await batches()).map(({ state }) => state)).toEqual(Array(20).fill('succeeded'));
  });
});

describe('bad requests', () => {
  test.each([
    ['nothing', '', 400, 'not_a_batch'],
    ['broken JSON', '{"job": ', 400, 'malformed'],
    ['a misspelt key', { ...items(1), concurency: 2 }, 400, 'unknown_key'],
    ["the server's own folder", { job: { ...JOB, code: './src' } }, 400, 'local_reference'],
    ["the server's own file", { job: 'host.json' }, 400, 'local_reference'],
    ["the server's own table", { job: JOB, rows: 'package.json' }, 400, 'local_reference'],
    ["the server's own identity", { job: { ...JOB, identity: { type: 'user_identity' } } }, 400, expect.any(String)],
    ['a workspace', { batch: items(1), workspace: { name: 'other' } }, 400, 'unknown_key'],
    ['its own content', { batch: items(1), content: 'same' }, 400, 'unknown_key'],
    ['a template that is not there', { template: 'absent' }, 404, 'no_such_template'],
    ['more than the limit', `name: ${'x'.repeat(4_000_000)}`, 413, 'too_large'],
  ])('a body with %s gets a problem, and starts nothing', async (_, sent, status, code) => {
    const { post, batches } = service();
    const reply = await post(sent);
    expect(reply).toMatchObject({ status, body: { status, code, remedy: expect.any(String) } });
    expect(reply.headers.get('content-type')).toBe('application/problem+json');
    expect(await batches()).toEqual([]);
  });

  test('a command that is not understood is refused, and never taken for a wider one', async () => {
    const { post, call, finish } = service();
    const { id } = (await post(items(2))).body;
    expect((await call(`POST /api/batches/${id}/cancel`, { item: [1] })).status).toBe(400);
    expect((await call(`POST /api/batches/${id}/cancel?items=1`)).status).toBe(400);
    expect((await finish(id)).state).toBe('succeeded');
    expect((await call(`DELETE /api/batches/${id}`, { dryRun: true })).status).toBe(400);
    expect((await call(`POST /api/batches/${id}/delete`, { jobs: { names: null } })).status).toBe(400);
    expect((await call(`GET /api/batches/${id}`)).status).toBe(200);
  });

  test('a chunked request, whose body the Functions host drops, is never taken for one with no body', async () => {
    const { post, call, finish } = service();
    const { id } = (await post(items(2))).body;
    const dropped = (line) => call(line, undefined, { 'x-functions-key': KEY, 'transfer-encoding': 'chunked' });
    expect(await dropped(`POST /api/batches/${id}/cancel`)).toMatchObject({
      status: 411,
      body: { code: 'length_required' },
    });
    expect((await finish(id)).state).toBe('succeeded');
    for (const line of [
      `POST /api/batches/${id}/delete`,
      `DELETE /api/batches/${id}`,
      `POST /api/batches/${id}/retry`,
    ]) {
      expect((await dropped(line)).status, line).toBe(411);
    }
    expect((await dropped(`GET /api/batches/${id}`)).status).toBe(200);
  });

  test("a fault gives 500 and keeps its cause for the service's log", async () => {
    const logged = [];
    const { call, store } = service({ host: { log: (_, text) => logged.push(text) } });
    store.list = () => Promise.reject(new Error('https://account.example/ledger?sig=0123456789abcdef is down'));
    const { status, text } = await call('GET /api/batches');
    expect([status, text.includes('account')]).toEqual([500, false]);
    expect(logged.join()).toContain('sig=*** is down');
  });
});

describe('who may do what', () => {
  test('every route in the document needs the key, but for the four that hold no data or have a token', async () => {
    const { call } = service();
    const { paths } = (await call('GET /api/openapi.json', undefined, {})).body;
    const open = [];
    for (const [path, methods] of Object.entries(paths)) {
      for (const [method, { security }] of Object.entries(methods)) {
        const line = `${method.toUpperCase()} ${path.replace(/\{\w+\}/g, '0')}`;
        const { status } = await call(line, undefined, { 'x-functions-key': 'wrong' });
        expect(status === 401, line).toBe(security.length > 0);
        if (status !== 401) open.push(path);
      }
    }
    expect(open.sort()).toEqual(['/api/dashboard', '/api/health', '/api/openapi.json', '/api/outcomes/{id}']);
  });

  test('a token opens its own outcome alone, and no other reply shows it', async () => {
    const { post, call, client, events, finish } = service();
    const [mine, other] = [await post(items(1), 'mine'), await post(items(1))];
    const token = new URL(mine.headers.get('location')).searchParams.get('token');
    for (const path of [
      `${other.body.id}?token=${token}`,
      mine.body.id,
      `${mine.body.id}?token=`,
      `@latest?token=${token}`,
    ]) {
      expect((await call(`GET /api/outcomes/${path}`, undefined, {})).status).toBe(404);
    }
    expect((await call(`GET /api/batches/${mine.body.id}`, undefined, { 'x-functions-key': token })).status).toBe(401);

    await finish(mine.body.id);
    const shown = [
      JSON.stringify(await client.start({ batch: items(1), key: 'mine' })),
      (await call('GET /api/batches')).text,
      JSON.stringify(events),
    ];
    expect(shown.join()).not.toContain(token);
  });

  test('a key given as ?code= is left out of every link', async () => {
    const { post, call } = service();
    const started = await call(`POST /api/batches?code=${KEY}`, items(1), {});
    await post(items(1));
    const { nextLink } = (await call(`GET /api/batches?limit=1&code=${KEY}`, undefined, {})).body;
    expect(nextLink).toContain('cursor=');
    expect(nextLink + started.headers.get('location')).not.toContain(KEY);
  });
});

describe('looking', () => {
  test('lists are paged, and keep their filter from page to page', async () => {
    const { post, call, finish } = service(failing((item) => item % 2 === 1));
    const { id } = (await post(items(7, { retry: 1, fail_fast: false }))).body;
    await finish(id);
    const pages = [];
    for (let link = `/api/batches/${id}/items?state=failed&limit=2`; link; ) {
      const { value, nextLink } = (await call(`GET ${link}`)).body;
      pages.push(value.map(({ item }) => item));
      link = nextLink;
    }
    expect(pages).toEqual([[1, 3], [5]]);
    expect((await call('GET /api/batches?state=running')).body).toEqual({ value: [] });
    expect((await call('GET /api/batches?state=faild')).body.remedy).toContain('failed');
  });

  test('a log is read whole or by range', async () => {
    const { post, call, finish, clock } = service({ script: () => ({ log: '0123456789' }) });
    const { id } = (await post(items(1))).body;
    await finish(id);
    const read = (range) =>
      clock.run(call(`GET /api/batches/${id}/items/0/log`, undefined, { 'x-functions-key': KEY, range }));
    const { status, text } = await read('');
    expect([status, text]).toEqual([200, expect.stringContaining('0123456789')]);
    const part = await read('bytes=2-4');
    expect([part.status, part.text, part.headers.get('content-range')]).toEqual([
      206,
      text.slice(2, 5),
      `bytes 2-4/${text.length}`,
    ]);
    expect((await read('bytes=-3')).text).toBe(text.slice(-3));
    expect((await read(`bytes=${text.length}-`)).status).toBe(416);
  });

  test('every reference in the OpenAPI document leads somewhere', async () => {
    const { text, body } = await service().call('GET /api/openapi.json');
    const named = [...text.matchAll(/"\$ref":"#\/components\/schemas\/(\w+)"/g)].map(([, name]) => name);
    expect(Object.keys(body.components.schemas)).toEqual(
      expect.arrayContaining(['Batch', 'Summary', ...new Set(named)]),
    );
  });
});
