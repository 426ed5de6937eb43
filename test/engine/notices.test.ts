import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { service } from '../api/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, items } from '../support/world.ts';

const script = byAttempt(({ item }) => (item === 1 ? scripts.exits(1, 'KeyError: colour\n') : undefined));
const failing = (settings) => items(2, { retry: 1, ...settings });

function app(options = { script }) {
  const here = service(options);
  const run = (batch) => here.run(batch).then((summary) => here.clock.advance(5 * SECOND).then(() => summary));
  const sweepAfter = (ms) => here.clock.advance(ms).then(() => here.clock.run(here.host.fire('sweeper')));
  return { ...here, run, sweepAfter, told: here.channels.told };
}

it('tells what failed and why, with the counts, the cost and a link', async () => {
  const { run, told, events } = app();
  const { id, nodeHours } = await run(failing({ notify: 'Team' }));
  expect(told).toMatchObject([{ channel: 'team', id: events[0].id, type: 'amlherd.batch.finished' }]);
  expect(told[0].data).toMatchObject({
    counts: { succeeded: 1, failed: 1 },
    nodeHours,
    failures: [{ cause: 'program', message: 'KeyError: colour', items: [1] }],
    link: `https://service.invalid/api/dashboard#batch=${id}`,
  });
});

it.each([
  [failing(), ['ops']],
  [items(1), []],
  [failing({ notify: [] }), []],
  [failing({ notify: { to: 'team', when: 'succeeded' } }), []],
  [items(1, { notify: { to: 'team', when: 'succeeded' } }), ['team']],
  [failing({ notify: ['team', 'ops', { to: 'team', when: ['failed'] }] }), ['ops', 'team']],
])('tells those whom the batch names, or else the default channel (%#)', async (batch, expected) => {
  const { run, told, channels } = app();
  channels.fallback = 'ops';
  await run(batch);
  expect(told.map(({ channel }) => channel).sort()).toEqual(expected);
});

it('tells each ending of a batch that is retried', async () => {
  const { run, told, herd, finish, clock } = app();
  const { id } = await run(failing({ notify: 'team' }));
  await clock.run(herd.retry(id, {}));
  await finish(id);
  await clock.advance(SECOND);
  expect(told.map((event) => event.id)).toEqual([`${id}/1`, `${id}/2`]);
});

describe('a dead webhook', () => {
  it('holds up neither events nor other channels, and gets the message once when it is back', async () => {
    const { run, told, channels, events, sweepAfter, services } = app();
    channels.answer = (channel) => (channel === 'team' ? 'It answered 500.' : undefined);
    await run(failing({ notify: ['team', 'ops'] }));
    expect([events.length, told.length, await services.ledger.markers.list()]).toEqual([1, 1, []]);
    channels.answer = () => undefined;
    await sweepAfter(SECOND);
    await sweepAfter(2 * HOUR);
    expect(told.map(({ channel }) => channel)).toEqual(['ops', 'team']);
    expect(await services.ledger.notices.list()).toEqual([]);
  });

  it('is given up after a week', async () => {
    const { run, channels, sweepAfter, services } = app();
    channels.answer = () => 'It answered 404.';
    await run(failing({ notify: 'team' }));
    await sweepAfter(6 * DAY);
    expect(await services.ledger.notices.list()).toHaveLength(1);
    await sweepAfter(2 * DAY);
    expect(await services.ledger.notices.list()).toEqual([]);
  });

  it('that never answers does not slow a batch that has stalled', async () => {
    const { start, until, channels, clock, herd } = app({ script: () => scripts.exits(1, 'KeyError: x\n') });
    let asked = 0;
    channels.answer = () => (asked++ === 0 ? clock.sleep(DAY) : undefined);
    const id = await start(items(60, { concurrency: 12, retry: 1, notify: 'team' }));
    await until(id, ({ state }) => state === 'failed', HOUR);
    await clock.advance(MINUTE);
    expect([asked, (await herd.get(id)).reason]).toEqual([2, expect.stringContaining('Stopped early')]);
  });
});

it('tells once although the events queue keeps failing', async () => {
  const { run, told, services, clock } = app();
  services.publish = () => Promise.reject(new Error('No queue'));
  await run(failing({ notify: 'team' }));
  await clock.advance(10 * MINUTE);
  expect(told).toHaveLength(1);
});

it.each([
  [{ to: 'taem' }, 'unknown_channel', /AMLHERD_NOTIFY_TAEM.*team, ops/],
  [{ to: 'team', when: 'faild' }, 'invalid_value', /failed/],
  [null, 'missing_value', /channel/],
  [{ to: 'https://hooks.invalid/T0/s3cr3t' }, 'invalid_value', /AMLHERD_NOTIFY_</],
])('refuses notify: %j, and repeats no address', async (notify, code, remedy) => {
  const { post, deliver, rejections, batches } = app();
  const reply = await post(items(1, { notify }));
  await deliver(items(1, { notify }));
  expect(reply).toMatchObject({ status: 400, body: { code, remedy: expect.stringMatching(remedy) } });
  expect([rejections().length, await batches()]).toEqual([1, []]);
  expect(reply.text + JSON.stringify(rejections())).not.toContain('s3cr3t');
});
