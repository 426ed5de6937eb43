import { createHash } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { DAY, MINUTE } from '../../src/core/base/time.ts';
import { abridger } from '../../src/core/views/overview/abridge.ts';
import { scripts } from '../support/doubles/azure.ts';
import { hugeBatch } from '../support/huge-batch.ts';
import { byAttempt, items, JOB } from '../support/world.ts';
import { KEY, service } from './support.ts';

const metric = { name: 'loss', goal: 'minimize' };
const sumOf = ({ at: _, ...phases }) => Object.values(phases).reduce((sum, count) => sum + count);

test('the page needs no key, and its policy allows its own script and style alone', async () => {
  const { text, headers } = await service().call('GET /api/dashboard', undefined, {});
  const policy = headers.get('content-security-policy').split('; ');
  for (const tag of ['script', 'style']) {
    const [, code] = new RegExp(`<${tag}>(.+?)</${tag}>`, 's').exec(text);
    expect(policy).toContain(`${tag}-src 'sha256-${createHash('sha256').update(code).digest('base64')}'`);
  }
  expect(policy).toEqual(expect.arrayContaining(["default-src 'none'", "frame-ancestors 'none'"]));
});

describe('the overview', () => {
  test('tells queued from running, and its last moment is the summary at every look', async () => {
    const phases = [
      ['Queued', 10 * MINUTE],
      ['Running', 20 * MINUTE],
    ];
    const script = byAttempt(({ item }) => ({ ...(item === 1 && scripts.exits()), phases }));
    const { start, call, clock, herd } = service({ script });
    const id = await start(items(600, { concurrency: 3, retry: { attempts: 2 } }));
    const look = async () => (await call(`GET /api/batches/${id}/overview`)).body;

    for (let looks = 0; looks < 14; looks++) {
      if (looks === 11) await herd.cancel(id);
      const { summary, history } = await look();
      const { at: _, queued, running, ...rest } = history.at(-1);
      expect({ ...rest, active: queued + running, total: 600 }).toEqual(summary.counts);
      expect(history.filter((moment) => sumOf(moment) !== 600 || Math.min(...Object.values(moment)) < 0)).toEqual([]);
      await clock.advance(7 * MINUTE);
    }

    const { history, timeline, failures, summary } = await look();
    const after = (minutes) => history.find(({ at }) => at >= history[0].at + minutes * MINUTE);
    expect([after(5), after(20)]).toMatchObject([
      { queued: 3, running: 0 },
      { queued: 0, running: 3 },
    ]);
    const minutes = ({ submittedAt, startedAt, endedAt, outcome }) => [
      Math.round((startedAt - submittedAt) / (5 * MINUTE)) * 5,
      Math.round((endedAt - startedAt) / (5 * MINUTE)) * 5,
      outcome,
    ];
    expect(timeline.shown[1].spans.map(minutes)).toEqual(Array(2).fill([10, 20, 'failed']));
    expect(failures.shown).toMatchObject(await herd.failures(id));
    expect(summary.state).toBe('canceled');
  });

  test('skips each night before a retry', async () => {
    const script = byAttempt(({ item, attempt }) => (item === 0 && attempt < 3 ? scripts.exits() : {}));
    const { run, call, clock, herd, finish } = service({ script });
    const { id } = await run(items(2, { retry: { attempts: 1 } }));
    const look = async () => (await call(`GET /api/batches/${id}/overview`)).body;
    expect((await look()).idle).toEqual([]);
    for (const days of [1, 3]) {
      await clock.advance(days * DAY);
      await clock.run(herd.retry(id));
      await finish(id);
    }
    const { idle, history } = await look();
    expect(idle.map(({ from, to }) => Math.round((to - from) / DAY))).toEqual([1, 3]);
    expect(history.filter(({ at }) => idle.some(({ from, to }) => at > from && at < to))).toEqual([]);
    expect(history.filter(({ queued, running }) => queued + running > 0).length).toBeGreaterThan(150);
    expect(history.at(-1)).toMatchObject({ succeeded: 2, failed: 0 });
  });

  test('of a huge batch is small, shows every value and the best item, and reads no page twice', async () => {
    const app = service();
    const id = await hugeBatch(app, 20_000);
    const { text, body } = await app.call(`GET /api/batches/${id}/overview`);
    expect(text.length).toBeLessThan(100_000);
    expect(body.plotted).toEqual(['seed', 'lr', 'depth']);
    expect(new Set(body.points.shown.map(({ values }) => values[2])).size).toBe(20);
    expect(body.points.shown.map(({ item }) => item)).toContain(body.summary.best.item);

    const read = vi.spyOn(app.store, 'read');
    await app.call(`GET /api/batches/${id}/overview`);
    expect(read.mock.calls).toEqual([[`heads/${id}`]]);
  });
});

test('a retry that says what it saw is refused once someone else has canceled, and counts once if repeated', async () => {
  const app = service({ script: byAttempt(({ item }) => (item === 0 ? scripts.exits() : undefined)) });
  const id = await app.start(items(6, { concurrency: 1, retry: { attempts: 1 } }));
  await app.until(id, ({ counts }) => counts.failed === 1);
  const look = async () => (await app.call(`GET /api/batches/${id}/overview`)).body;
  const headers = { 'x-functions-key': KEY, 'idempotency-key': 'once' };
  const retry = ({ lastOrder }) => app.call(`POST /api/batches/${id}/retry`, { lastOrder }, headers);

  const before = await look();
  await app.herd.cancel(id);
  expect(await retry(before)).toMatchObject({ status: 409, body: { code: 'batch_changed' } });
  expect(await app.finish(id)).toMatchObject({ state: 'canceled', retriedAt: undefined });

  const after = await look();
  const retriedAt = new Date(app.clock.now()).toISOString();
  expect([await retry(after), await retry(after)]).toMatchObject(Array(2).fill({ status: 202, body: { retriedAt } }));
});

describe('the leaderboard', () => {
  const script = byAttempt(({ item }) => (item === 0 ? scripts.exits() : { metrics: { loss: (item * 5) % 7 } }));

  test.each([{}, { mean_over: ['fold'] }])('is in the order of the results, with %j', async (more) => {
    const { run, call, herd } = service({ script });
    const { id } = await run({ job: JOB, matrix: { a: [1, 2, 3], fold: [1, 2] }, metric: { ...metric, ...more } });
    const { rows } = (await call(`GET /api/batches/${id}/leaderboard`)).body;
    const brief = ({ item, group }) => ({ item, group });
    expect(rows.map(brief)).toEqual((await herd.items(id, { order: 'rank' })).value.map(brief));
    expect(rows.filter(({ rank }) => rank).map(({ rank }) => rank)).toEqual(
      more.mean_over ? [1, 2, 3, 4] : [1, 2, 3, 4, 5],
    );
  });

  test('by configuration judges a metric by its mean, and anything else by any fold', async () => {
    const { run, call } = service({ script });
    const { id } = await run({
      job: JOB,
      matrix: { a: [1, 2, 3], fold: [1, 2] },
      metric: { ...metric, mean_over: ['fold'] },
    });
    const ask = (where) =>
      call(`GET /api/batches/${id}/leaderboard?${new URLSearchParams({ by: 'configuration', where })}`);
    const found = async (where) =>
      (await ask(where)).body.rows.map(({ rank, params, metric }) => [rank, params, metric]);
    expect(await found('loss<4')).toEqual([[1, { a: '2' }, 2]]);
    expect(await found('cause=program\nfold=2')).toEqual([[undefined, { a: '1' }, 5]]);
    for (const where of ['loss<x', '=1', 'constructor=1']) expect((await ask(where)).body.code).toBe('bad_condition');
  });

  test('credits a result to the value that ran, where a retry rule changed it, as the plots and leaders do', async () => {
    const fitting = byAttempt(({ variables: { PARAM_SIZE: size } }) =>
      size > 32 ? scripts.outOfMemory() : { metrics: { loss: 1 / size } },
    );
    const { run, call } = service({ script: fitting });
    const rules = [{ when: { cause: 'out_of_memory' }, scale: { params: { size: 0.5 } } }];
    const { id, leaders } = await run({ job: JOB, matrix: { size: [30, 48] }, metric, retry: { rules } });
    expect(leaders.map(({ params }) => params.size)).toEqual(['30', '24']);
    const { rows } = (await call(`GET /api/batches/${id}/leaderboard?sort=params.size`)).body;
    expect(rows.map(({ params, written }) => [written?.size, params.size])).toEqual([
      ['48', '24'],
      [undefined, '30'],
    ]);
    const { points } = (await call(`GET /api/batches/${id}/overview`)).body;
    expect(points.shown.map(({ values }) => values)).toEqual([['30'], ['24']]);
  });

  test('sorts numbers by size and before text, and keeps empty cells last', async () => {
    const { run, call } = service({ script });
    const { id } = await run({ job: JOB, matrix: { size: ['10', 'auto', '9', '1e-3'] }, metric });
    const order = async (query) =>
      (await call(`GET /api/batches/${id}/leaderboard?${query}`)).body.rows.map(({ item }) => item);
    expect(await order('sort=params.size')).toEqual([3, 2, 0, 1]);
    expect(await order('sort=metric')).toEqual([3, 2, 1, 0]);
    expect(await order('sort=metric&descending=true')).toEqual([1, 2, 3, 0]);
    expect(await order('sort=item&state=succeeded&offset=1&limit=1')).toEqual([2]);
    expect(await order('sort=params.constructor')).toEqual([3, 2, 1, 0]);
    const { status, body } = await call(`GET /api/batches/${id}/leaderboard?sort=size`);
    expect([status, body.remedy]).toEqual([400, expect.stringContaining('params.NAME')]);
  });
});

test.each([
  [
    ['short', 'values'],
    ['short', 'values'],
  ],
  [
    ['/data/forecasts/2026/north/part.csv', '/data/forecasts/2026/northeast/part.csv'],
    ['…north…', '…northeast…'],
  ],
  [['/data/forecasts/2026/north/part.csv'], ['/data/fore…h/part.csv']],
  [
    ['0.1234567890123456789012345', '0.1234567890123456789012346'],
    ['0.1234567890123456789012345', '0.1234567890123456789012346'],
  ],
  [
    ['a', 'b', 'c'].map((at, n) => `${n >> 1}${'-'.repeat(15)}${at}${'-'.repeat(15)}${n >> 1}`),
    ['0---------…---------0', '0---------…---------0 (2)', '1---------…---------1'],
  ],
])('%j are abridged to %j', (texts, short) => {
  expect(texts.map(abridger(texts, 20))).toEqual(short);
});
