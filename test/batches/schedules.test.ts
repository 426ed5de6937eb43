import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/core/base/time.ts';
import { firingsAfter } from '../../src/core/schedules/cron.ts';
import { service } from '../api/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items, JOB } from '../support/world.ts';

function slots(cron, timezone, after, count) {
  const found = [];
  for (const slot of firingsAfter({ cron, timezone }, Date.parse(after))) {
    if (found.push(new Date(slot).toISOString().slice(5, 16)) === count) break;
  }
  return found;
}

describe('across daylight saving', () => {
  test('a time that the clocks skip comes once, late by the gap', () => {
    expect(slots('30 2 * * *', 'America/New_York', '2030-03-09T00:00Z', 3)).toEqual([
      '03-09T07:30',
      '03-10T07:30',
      '03-11T06:30',
    ]);
  });

  test('a time that the clocks repeat comes once', () => {
    expect(slots('30 1 * * *', 'America/New_York', '2030-11-02T00:00Z', 3)).toEqual([
      '11-02T05:30',
      '11-03T05:30',
      '11-04T06:30',
    ]);
  });

  test('every hour stays every hour', () => {
    expect(slots('0 * * * *', 'Europe/Berlin', '2030-10-26T23:30Z', 3)).toEqual([
      '10-27T00:00',
      '10-27T01:00',
      '10-27T02:00',
    ]);
    expect(slots('0 0 * * * *', 'Europe/Berlin', '2030-03-30T23:30Z', 3)).toEqual([
      '03-31T00:00',
      '03-31T01:00',
      '03-31T02:00',
    ]);
  });

  test.each([
    ['Europe/Berlin', '2030-03-30T22:00Z'],
    ['Europe/Berlin', '2030-10-26T22:00Z'],
    ['Australia/Lord_Howe', '2030-04-06T12:00Z'],
    ['America/Santiago', '2030-09-08T01:00Z'],
  ])('slots in %s after %s rise, and are the same from wherever they are looked for', (timezone, after) => {
    for (const cron of ['*/30 * * * *', '20,40 0-3 * * *']) {
      const all = slots(cron, timezone, after, 12);
      expect(all).toEqual([...new Set(all)].sort());
      expect(all.slice(0, -1).flatMap((slot) => slots(cron, timezone, `2030-${slot}Z`, 1))).toEqual(all.slice(1));
    }
  });
});

/** The virtual clock starts at midnight, so the first slot is at 01:00. */
async function hourly(settings = {}, runMs = MINUTE) {
  const app = service({ script: () => scripts.completes(runMs) });
  const put = (more) =>
    app.call('PUT /api/schedules/hourly', { cron: '0 * * * *', batch: items(1, { poll: '5m' }), ...settings, ...more });
  expect((await put()).status).toBe(200);
  const sweep = () => app.host.fire('sweeper');
  async function sweepFor(ms) {
    for (let passed = 0; passed < ms; passed += 10 * MINUTE) await app.clock.advance(10 * MINUTE).then(sweep);
  }
  const started = async () => (await app.batches()).map(({ key }) => /T(\d\d)/.exec(key)[1]).sort();
  return { ...app, put, sweep, sweepFor, started };
}

describe('a schedule', () => {
  test('starts one batch for each slot, and shows its last and its next', async () => {
    const { sweepFor, started, call, batches } = await hourly();
    await sweepFor(3 * HOUR);
    expect(await started()).toEqual(['01', '02', '03']);
    const { last, next } = (await call('GET /api/schedules/hourly')).body;
    expect([last.batch, next[0]]).toEqual([(await batches())[0].id, '2030-01-01T04:00:00.000Z']);
  });

  test.each([
    ['skip', ['01', '04'], 1],
    ['queue', ['01', '02'], 1],
    ['allow', ['01', '02', '03', '04', '05'], 3],
  ])('with overlap %s and batches of two and a half hours starts %j', async (overlap, hours, running) => {
    const { sweepFor, started, batches } = await hourly({ overlap }, 2.5 * HOUR);
    await sweepFor(5 * HOUR);
    expect(await started()).toEqual(hours);
    expect((await batches()).filter(({ state }) => state === 'running')).toHaveLength(running);
  });

  test.each(['skip', 'queue', 'allow'])('with overlap %s starts a slot once when sweepers race', async (overlap) => {
    const { clock, sweep, started } = await hourly({ overlap });
    await clock.advance(HOUR);
    await Promise.all([sweep(), sweep(), sweep()]);
    expect(await started()).toEqual(['01']);
  });

  test('starts a slot once whichever write the sweeper dies after', async () => {
    for (let lastWrite = 1; lastWrite <= 6; lastWrite++) {
      const { clock, store, sweep, started, put } = await hourly();
      await clock.advance(HOUR);
      const write = store.write.bind(store);
      let writes = 0;
      store.write = async (key, ...rest) => {
        const etag = await write(key, ...rest);
        if (++writes === lastWrite) throw new Error('Died');
        return etag;
      };
      await sweep().catch(() => {});
      await put({ batch: items(2) });
      await sweep();
      expect([writes >= lastWrite, await started()]).toEqual([true, ['01']]);
    }
  });

  test('fires nothing again when the clock runs backwards, even once the batch is deleted', async () => {
    const { clock, services, sweep, sweepFor, started, herd } = await hourly({ overlap: 'allow' });
    await sweepFor(2.5 * HOUR);
    await herd.delete((await herd.list()).value[0].id);
    for (const behindMs of [2 * HOUR, HOUR, 0]) {
      services.clock = { now: () => clock.now() - behindMs, sleep: (...args) => clock.sleep(...args) };
      await sweep();
    }
    expect(await started()).toEqual(['01']);
  });

  test.each([
    [{ overlap: 'skip' }, ['23']],
    [{ overlap: 'allow' }, ['14', '15', '16', '17', '18', '19', '20', '21', '22', '23']],
    [{ overlap: 'allow', catch_up: '2h' }, ['22', '23']],
    [{ catch_up: '10m' }, []],
  ])('with %j catches up on an outage of a month with %j', async (settings, hours) => {
    const { clock, sweep, started } = await hourly(settings);
    await clock.advance(30 * DAY - 30 * MINUTE);
    await sweep();
    await sweep();
    expect(await started()).toEqual(hours);
  });

  test('stored again loses no slot that is just due, and deleted starts no more', async () => {
    const { clock, put, sweep, sweepFor, started, call } = await hourly();
    await clock.advance(HOUR + MINUTE);
    await put();
    await sweep();
    await call('DELETE /api/schedules/hourly');
    await sweepFor(HOUR);
    expect(await started()).toEqual(['01']);
  });

  test('whose template has gone reports that, and goes on when it is back', async () => {
    const { call, put, sweepFor, started, rejections } = await hourly();
    await call('PUT /api/templates/train', items(1));
    await put({ batch: { template: 'train' } });
    await call('DELETE /api/templates/train');
    await sweepFor(HOUR);
    expect(rejections()).toMatchObject([{ data: { problem: { code: 'no_such_template' } } }]);
    expect((await call('GET /api/schedules/hourly')).body.last.problem).toContain('train');
    await call('PUT /api/templates/train', items(1));
    await sweepFor(HOUR);
    expect(await started()).toEqual(['02']);
  });

  test.each([
    { cron: 'nightly' },
    { cron: '61 * * * *' },
    { cron: '0 0 31 2 *' },
    { cron: '* * * * * *' },
    { cron: '2031-01-01T00:00:00' },
    { timezone: 'W. Europe Standard Time' },
    { overlap: 'replace' },
    { catch_up: '90d' },
    { batch: { template: 'absent' } },
    { batch: undefined },
  ])('with %j is refused, and the stored one stays', async (mistake) => {
    const { put, call } = await hourly();
    expect([400, 404]).toContain((await put(mistake)).status);
    expect((await call('GET /api/schedules')).body.value).toMatchObject([{ cron: '0 * * * *', overlap: 'skip' }]);
  });
});

describe("a schedule's record", () => {
  const states = async (client) =>
    (await client.schedules.get('hourly')).firings.map(({ slot, state }) => `${slot.slice(11, 13)} ${state}`);

  test('has each firing with its verdict, skipped ones too, newest first', async () => {
    const { sweepFor, client, herd, batches, clock } = await hourly({}, 1.5 * HOUR);
    await sweepFor(3 * HOUR);
    expect(await states(client)).toEqual(['03 running', '02 skipped', '01 succeeded']);
    const [third, first] = await batches();
    await clock.run(herd.cancel(third.id));
    await clock.run(herd.delete(first.id));
    await clock.advance(10 * MINUTE);
    expect(await states(client)).toEqual(['03 canceled', '02 skipped', '01 deleted']);
  });

  test('says what an outage cost', async () => {
    const { clock, sweep, client } = await hourly({ catch_up: '2h' });
    await clock.advance(5.5 * HOUR);
    await sweep();
    await sweep();
    expect(await states(client)).toEqual(['05 running', '04 skipped', '01 skipped']);
    expect((await client.schedules.get('hourly')).firings[2].reason).toContain('catch_up');
  });

  test('shows what a pause skipped, which neither storing it again nor resuming makes up for', async () => {
    const { clock, sweepFor, client, put, started } = await hourly({ overlap: 'allow', paused: true });
    await sweepFor(HOUR);
    expect((await put({ paused: undefined })).body).toMatchObject({ paused: true, next: [] });
    await clock.advance(HOUR);
    await client.schedules.resume('hourly');
    await sweepFor(HOUR);
    expect([await started(), await states(client)]).toEqual([['03'], ['03 running', '02 skipped', '01 skipped']]);
  });
});

describe("a slot's date", () => {
  const DATED = {
    name: 'sales-${{schedule.date}}',
    group: 'day-${{ schedule.date }}',
    job: {
      ...JOB,
      command: 'load ${{schedule.time}} ${{inputs.day}} 2345-01-01',
      experiment_name: 'e-${{schedule.date}}',
    },
    rows: [{ day: 'of ${{schedule.date}}' }],
  };
  const NIGHTLY = { cron: '30 0 * * 1-5', timezone: 'Asia/Tokyo' };

  async function placedBy(app, start) {
    const { name, group } = await app.finish((await start()).id);
    const { command, experimentName, environmentVariables } = app.azure.jobs().at(-1).body;
    return [
      name,
      group,
      experimentName,
      /\d{4}\S+Z/.exec(command)[0],
      environmentVariables.PARAM_DAY,
      command.slice(-10),
    ];
  }
  const placed = (date, time) => [`sales-${date}`, `day-${date}`, `e-${date}`, time, `of ${date}`, '2345-01-01'];

  test("is placed in any field, in the schedule's zone, however late the sweeper is", async () => {
    const app = await hourly({ ...NIGHTLY, batch: DATED });
    expect((await app.put({ batch: (await app.client.schedules.get('hourly')).batch })).status).toBe(200);
    await app.clock.advance(DAY + 15 * HOUR);
    const start = () => app.sweep().then(async () => (await app.batches())[0]);
    expect(await placedBy(app, start)).toEqual(placed('2030-01-02', '2030-01-01T15:30:00.000Z'));
  });

  test('reaches a template and its `set`, and a template that has one starts in no other way', async () => {
    const app = await hourly();
    await app.client.templates.put('sales', DATED);
    await app.put({ ...NIGHTLY, batch: { template: 'sales', set: { rows: [{ day: 'of ${{schedule.date}}' }] } } });
    const start = () => app.client.schedules.run('hourly', { at: '2029-12-24' });
    expect(await placedBy(app, start)).toEqual(placed('2029-12-24', '2029-12-23T15:30:00.000Z'));
    expect((await app.post({ template: 'sales' })).body.remedy).toContain('amlherd schedule run');
  });

  test('reaches every stage, and a corrected retry, but not that of a batch which no schedule started', async () => {
    const dated = (verb) => ({
      stages: { one: { job: JOB }, two: { job: { ...JOB, command: `${verb} \${{schedule.date}}` } } },
    });
    const { client, clock, finish, azure, run } = await hourly({ batch: dated('old') });
    const { id } = await finish((await client.schedules.run('hourly', { at: '2029-12-24' })).id);
    await clock.run(client.retry(id, { items: ['two/0'], batch: dated('new') }));
    await finish(id);
    expect(azure.jobs().map(({ body }) => body.command)).toEqual([JOB.command, 'old 2029-12-24', 'new 2029-12-24']);

    const other = await run(items(1));
    const retry = (batch) => clock.run(client.retry(other.id, { items: [0], batch }));
    await expect(retry(items(1, { group: '${{schedule.date}}' }))).rejects.toMatchObject({
      code: 'unknown_placeholder',
    });
    await expect(retry(items(1, { notify: 'nobody' }))).rejects.toMatchObject({ code: 'unknown_channel' });
  });

  test.each([
    { job: { ...JOB, command: 'load ${{schedule.day}}' } },
    { job: JOB, matrix: { day: ['${{shedule.date}}'] } },
    { job: JOB, matrix: { day: ['{{schedule.date}}'] } },
    { job: JOB, rows: 'azureml://datastores/lake/paths/${{schedule.date | %Y}}.csv' },
    { template: 'plain', set: { n: '${{schedule.Date}}' } },
  ])('is refused if it is misspelt, as in %j', async (batch) => {
    const { put, client } = await hourly();
    await client.templates.put('plain', items(1));
    const remedy = expect.stringContaining('Did you mean ${{schedule.date}}?');
    expect(await put({ batch })).toMatchObject({ status: 400, body: { code: 'unknown_placeholder', remedy } });
  });
});

describe('a backfill', () => {
  test('answers as a start does, is one batch for its slot, and costs the schedule no firing', async () => {
    const { call, sweepFor, client, started } = await hourly({}, 2 * HOUR);
    const run = (at) => call('POST /api/schedules/hourly/run', { at });
    const [first, again] = [await run('2029-12-31T09:00+02:00'), await run('2029-12-31T07:00:00Z')];
    expect([first.status, again.body.id]).toEqual([202, first.body.id]);
    expect((await call(`GET ${first.headers.get('location')}`)).status).toBe(202);
    await sweepFor(HOUR);
    expect(await started()).toEqual(['01', '07']);
    expect((await client.schedules.get('hourly')).firings).toMatchObject([{}, { batch: first.body.id, manual: true }]);
  });

  test('with no slot is of now, and one batch if its request is repeated', async () => {
    const { client, clock, batches } = await hourly({ paused: true });
    for (const _ of [1, 2]) await client.schedules.run('hourly', { request: 'once' }).then(() => clock.advance(MINUTE));
    expect(await batches()).toHaveLength(1);
    expect((await client.schedules.get('hourly')).firings).toMatchObject([{ slot: '2030-01-01T00:00:00.000Z' }]);
  });

  test.each(['2030-02-30', '2030-01-05', '2030-01-01T02:00', 'yesterday', 2030])('refuses %j', async (at) => {
    const { call, batches } = await hourly({ cron: '0 2 * * 1-5' });
    expect([(await call('POST /api/schedules/hourly/run', { at })).status, await batches()]).toEqual([400, []]);
  });
});
