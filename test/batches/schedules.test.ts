import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/core/base/time.ts';
import { firingsAfter } from '../../src/core/schedules/cron.ts';
import { service } from '../api/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items } from '../support/world.ts';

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
