import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { service } from '../api/support.ts';
import { asCloudEvent, blobCreated, INBOX } from '../support/blob-events.ts';
import { scripts } from '../support/doubles/azure.ts';
import { damage, JOB } from '../support/world.ts';

const BATCH = { job: { ...JOB, command: 'python score.py ${{inputs.path}}' }, poll: '5m' };

async function withTrigger(settings = {}, runMs = SECOND) {
  const app = service({ script: () => scripts.completes(runMs) });
  const put = (more, name = 'score') =>
    app.call(`PUT /api/triggers/${name}`, { prefix: INBOX, batch: BATCH, ...settings, ...more });
  expect((await put()).status).toBe(200);
  const land = (...events) => Promise.all(events.map((event) => app.deliver(event, { queue: 'amlherd-blob-events' })));
  const sweep = () => app.host.fire('sweeper');
  const sweepAfter = (ms = MINUTE) => app.clock.advance(ms).then(sweep);

  /** Each batch's rows, oldest batch first. */
  async function rows(show = ({ path, etag }) => `${path} ${etag}`) {
    const batches = (await app.batches()).reverse();
    return Promise.all(batches.map(async ({ id }) => (await app.results(id)).map(({ params }) => show(params))));
  }
  const shown = () => app.client.triggers.get('score');
  return {
    ...app,
    put,
    land,
    sweep,
    sweepAfter,
    rows: (show) => app.clock.advance(SECOND).then(() => rows(show)),
    shown,
  };
}

test('gathers from the first blob, and starts one batch with a row for each', async () => {
  const { land, sweepAfter, rows, shown, batches, clock } = await withTrigger({ gather: '5m' });
  await sweepAfter(HOUR);
  await land(blobCreated('b.csv'));
  await sweepAfter(4 * MINUTE);
  await land(Buffer.from(JSON.stringify(asCloudEvent(blobCreated('2030/a.csv', '"0x2"')))).toString('base64'));
  expect([await rows(), (await shown()).waiting]).toEqual([[], 2]);

  await sweepAfter();
  expect(await rows((params) => params)).toEqual([
    [
      { url: `${INBOX}2030/a.csv`, path: '2030/a.csv', etag: '0x2' },
      { url: `${INBOX}b.csv`, path: 'b.csv', etag: '0x1' },
    ],
  ]);
  await clock.advance(10 * MINUTE);
  const [{ id, owner, name }] = await batches();
  expect([owner, name]).toEqual(['trigger', 'score']);
  expect(await shown()).toMatchObject({ waiting: 0, firings: [{ batch: id, state: 'succeeded', blobs: 2 }] });
});

test('takes only written blobs under its prefix that match its pattern, by either host', async () => {
  const { land, sweepAfter, rows } = await withTrigger({
    prefix: `${INBOX}new%20files/`,
    pattern: ['*.csv', '!tmp-*'],
  });
  const dfs = (path) => ({ url: `https://LAKE.dfs.core.windows.net/inbox/${path}`, api: 'FlushWithClose' });
  await land(
    [blobCreated('new files/a.csv'), blobCreated('new files/a.csv', '0x1', dfs('new files/a.csv'))],
    blobCreated('new files/deep/é #1.csv', '0x1', { url: `${INBOX}new%20files/deep/%C3%A9%20%231.csv` }),
    blobCreated('new files/100%25 ${{schedule.date}}.csv', '0x1', dfs('new files/100%25 ${{schedule.date}}.csv')),
    ...['new files/a.txt', 'new files/tmp-a.csv', 'new files/x.csv/', 'old/a.csv'].map((path) => blobCreated(path)),
    ...['CreateFile', 'SftpCreate'].map((api) => blobCreated(`new files/${api}.csv`, '0x1', { api })),
    { ...blobCreated('new files/gone.csv'), eventType: 'Microsoft.Storage.BlobDeleted' },
    ...['{"data": null}', 'no JSON', '[null, 3]'],
  );
  await sweepAfter();
  expect(await rows(({ path }) => path)).toEqual([['100%25 ${{schedule.date}}.csv', 'a.csv', 'deep/é #1.csv']]);
});

test('makes one row of a path that was written twice, and remembers both writings for 7 days', async () => {
  const { land, sweepAfter, rows, shown } = await withTrigger();
  const [first, second] = [blobCreated('a', '0xF'), blobCreated('a', '0x10')];
  await land(second, first, second);
  await sweepAfter();
  await sweepAfter(7 * DAY - HOUR);
  await land(first, second);
  await sweepAfter();
  expect(await shown()).toMatchObject({ waiting: 0, firings: [{ blobs: 1 }] });
  await land(second, blobCreated('a', '0x11'));
  await sweepAfter();
  await sweepAfter(2 * HOUR);
  await land(second);
  await sweepAfter();
  expect(await rows()).toEqual([['a 0x10'], ['a 0x11'], ['a 0x10']]);
});

test.each([
  ['queue', [['a'], ['b', 'c']]],
  ['allow', [['a'], ['b'], ['c']]],
])('with overlap %s and batches of ten minutes starts %j', async (overlap, expected) => {
  const { land, sweepAfter, rows } = await withTrigger({ overlap }, 10 * MINUTE);
  for (const path of ['a', 'b', 'c']) await land(blobCreated(path)).then(() => sweepAfter(2 * MINUTE));
  await sweepAfter(20 * MINUTE);
  expect(await rows(({ path }) => path)).toEqual(expected);
});

test('goes on gathering while it is paused, also when it is stored again', async () => {
  const { land, sweepAfter, rows, client, put } = await withTrigger();
  await client.triggers.pause('score');
  await put();
  for (const path of ['a', 'b']) await land(blobCreated(path)).then(() => sweepAfter(HOUR));
  expect(await rows()).toEqual([]);
  await client.triggers.resume('score');
  await sweepAfter();
  expect(await rows()).toEqual([['a 0x1', 'b 0x1']]);
});

describe('loses and doubles no blob', () => {
  /** Calls `strike` after the sweeper's nth change to the ledger. Gives whether it came to that. */
  function afterChange(store, nth, strike) {
    let changes = 0;
    for (const method of ['write', 'delete']) {
      const change = store[method].bind(store);
      store[method] = async (key, ...rest) => {
        const result = await change(key, ...rest);
        if (/^(triggers|gatherings|seen|arrivals|claims|unfinished|rows)/.test(key) && ++changes === nth)
          await strike();
        return result;
      };
    }
    return () => changes >= nth;
  }

  test.each(['dies', 'stands still while another does two rounds'])('when the sweeper %s at any step', async (fate) => {
    let nth = 1;
    for (let hasStruck = () => true; hasStruck(); nth++) {
      const { land, sweep, sweepAfter, rows, store, clock, services } = await withTrigger({ overlap: 'allow' });
      const events = [blobCreated('a'), blobCreated('b')];
      await land(...events);
      await clock.advance(MINUTE);
      const goOn = async () => {
        await land(blobCreated('c'), ...events);
        for (const _ of [1, 2]) await sweepAfter();
      };
      let isArmed = true;
      const struck = afterChange(
        store,
        nth,
        () => isArmed && (fate === 'dies' ? Promise.reject(new Error('Died')) : goOn()),
      );
      await sweep().catch(() => {});
      const wasStruck = struck();
      [isArmed, hasStruck] = [false, () => wasStruck];
      await goOn();
      expect((await rows()).flat().sort(), `change ${nth}`).toEqual(['a 0x1', 'b 0x1', 'c 0x1']);
      expect(await services.ledger.gatherings('score').list()).toEqual([]);
    }
    expect(nth).toBeGreaterThan(10);
  });

  test('when a sweeper writes down its gathering long after another has started that slot', async () => {
    const { land, sweep, sweepAfter, rows, store, clock } = await withTrigger({ overlap: 'allow' });
    await land(blobCreated('a'));
    await clock.advance(MINUTE);
    afterChange(store, 1, () => sweep().then(() => land(blobCreated('b'))));
    await sweep();
    await sweepAfter();
    expect(await rows()).toEqual([['a 0x1'], ['b 0x1']]);
  });

  test('while its template is gone, and tells of that once', async () => {
    const { call, put, land, sweepAfter, rows, shown, rejections, channels } = await withTrigger();
    channels.fallback = 'ops';
    await call('PUT /api/templates/score', BATCH);
    await put({ batch: { template: 'score' } });
    await call('DELETE /api/templates/score');
    for (const path of ['a', 'b']) await land(blobCreated(path)).then(() => sweepAfter());
    expect(await shown()).toMatchObject({
      waiting: 2,
      firings: [{ state: 'refused', reason: 'There is no template score.' }],
    });
    expect([rejections().length, channels.told.map(({ data }) => data.subject)]).toEqual([1, ['The trigger score']]);

    await call('PUT /api/templates/score', BATCH);
    for (const _ of [1, 2]) await sweepAfter(10 * MINUTE);
    expect(await rows()).toEqual([['a 0x1'], ['b 0x1']]);
  });

  test("for one trigger while another's record is damaged, and for that one once it is restored", async () => {
    const { put, land, store, sweepAfter, rows, deliver } = await withTrigger();
    await put({}, 'other');
    const restore = await damage(store, 'triggers/other');
    await expect(land(blobCreated('a'))).rejects.toThrow();
    await sweepAfter().catch(() => {});
    expect(await rows()).toEqual([['a 0x1']]);
    await restore();
    await deliver(blobCreated('a'), { queue: 'amlherd-blob-events-poison' });
    await sweepAfter();
    expect(await rows()).toEqual([['a 0x1'], ['a 0x1']]);
  });

  test('in a burst, whose events share their writes', async () => {
    const { land, sweepAfter, services, shown, herd, clock } = await withTrigger({ batch: { job: JOB, chunk: 250 } });
    const events = Array.from({ length: 500 }, (_, n) => blobCreated(`part-${n}`));
    await land(...events, ...events.slice(0, 50));
    expect((await services.ledger.arrivals('score').list()).length).toBeLessThan(10);
    await sweepAfter();
    await clock.advance(10 * MINUTE);
    const { firings } = await shown();
    expect(firings).toMatchObject([{ blobs: 500, state: 'succeeded' }]);
    expect((await herd.get(firings[0].batch)).counts.total).toBe(2);
  });
});

test('goes on once a new pattern leaves out the blob whose name had it refused', async () => {
  const batch = { ...BATCH, job: { ...JOB, command: "cat <<'END'\n${{params.path}}\nEND" } };
  const { put, land, sweepAfter, rows, shown } = await withTrigger({ batch });
  await land(blobCreated('a.csv'), blobCreated('Report (1).csv'));
  await sweepAfter();
  expect((await shown()).firings).toMatchObject([{ state: 'refused' }]);
  await put({ pattern: ['*.csv', '!Report*'] });
  await sweepAfter();
  expect(await rows()).toEqual([['a.csv 0x1']]);
});

test('refuses a batch whose search would leave blobs out', async () => {
  const { put } = await withTrigger();
  const batch = { ...BATCH, matrix: { lr: [1, 2] }, search: { method: 'random', count: 2 } };
  expect((await put({ batch })).status).toBe(400);
});

test('forgets its blobs when it is deleted', async () => {
  const { land, sweepAfter, rows, client, put, store } = await withTrigger();
  await land(blobCreated('a')).then(() => sweepAfter());
  await land(blobCreated('b'));
  await client.triggers.delete('score');
  expect([await store.list('arrivals/score'), await store.list('seen/score')]).toEqual([[], []]);
  await put();
  await land(blobCreated('a')).then(() => sweepAfter());
  expect(await rows()).toEqual([['a 0x1'], ['a 0x1']]);
});

test('replaces the rows that its batch has for trying, and shows a form that can be stored again', async () => {
  const { land, sweepAfter, rows, shown, put } = await withTrigger({ batch: { ...BATCH, rows: [{ path: 'try' }] } });
  expect((await put({ batch: (await shown()).batch })).status).toBe(200);
  await land(blobCreated('a')).then(() => sweepAfter());
  expect(await rows()).toEqual([['a 0x1']]);
});

test.each([
  [{ prefix: undefined }, 'prefix'],
  [{ prefix: 'inbox/' }, 'prefix'],
  [{ prefix: `${INBOX}*.csv` }, 'pattern'],
  [{ prefix: `${INBOX}?sig=s3cr3ts3cr3t` }, 'signature'],
  [{ gather: '60' }, 'duration'],
  [{ overlap: 'skip' }, 'queue, allow'],
  [{ batch: { job: { ...JOB, command: 'score ${{inputs.pth}}' } } }, 'Did you mean \\"path'],
  [{ batch: { job: JOB, matrix: { day: ['${{schedule.date}}'] } } }, 'a schedule starts'],
  [{ batch: { job: JOB, notify: 'nobody' } }, 'unknown_channel'],
  [{ batch: { template: 'absent' } }, 'no_such_template'],
])('refuses %j, and the stored one stays', async (mistake, words) => {
  const { put, shown } = await withTrigger();
  const before = await shown();
  const { status, text } = await put(mistake);
  expect([status >= 400 && status < 500, text.includes('s3cr3t'), await shown()]).toEqual([true, false, before]);
  expect(text).toContain(words);
});

describe('a batch with stages', () => {
  const staged = (command) => ({
    notify: 'team',
    retry: 1,
    stages: { score: { job: { ...JOB, command } }, report: { job: JOB } },
  });

  test('gets the blobs in its first stage, tells of its failure, and keeps them through a corrected retry', async () => {
    const script = ({ body }) => (body.command.startsWith('bad') ? scripts.exits(1, 'KeyError: x\n') : {});
    const { client, deliver, clock, host, batches, finish, channels, azure } = service({ script });
    await client.triggers.put('score', { prefix: INBOX, batch: staged('bad ${{inputs.path}}') });
    await deliver([blobCreated('a'), blobCreated('b')], { queue: 'amlherd-blob-events' });
    await clock.advance(MINUTE).then(() => host.fire('sweeper'));
    const { id } = await finish((await batches())[0].id);
    await clock.advance(SECOND);
    expect(channels.told).toMatchObject([{ data: { state: 'failed', failures: [{ stage: 'score', count: 2 }] } }]);

    await client.templates.put('mended', staged('good ${{inputs.path}}'));
    await clock.run(client.retry(id, { batch: { template: 'mended' } }));
    expect(await finish(id)).toMatchObject({ state: 'succeeded', counts: { total: 3 } });
    const ran = azure.jobs().map(({ body }) => `${body.command.split(' ')[0]} ${body.environmentVariables.PARAM_PATH}`);
    expect(ran.slice(2).sort()).toEqual(['good a', 'good b', 'python undefined']);
  });
});
