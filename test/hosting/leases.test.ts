import { expect, it, onTestFinished } from 'vitest';
import { herdOf } from '../../src/batches/herd.ts';
import { runSweeper } from '../../src/batches/sweeper.ts';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { Host } from '../../src/hosting/functions-host/host.ts';
import { hurryCancels, tendTombstones } from '../../src/hosting/ownership/chores.ts';
import { Leases } from '../../src/hosting/ownership/leases.ts';
import { LedgerWatch } from '../../src/hosting/ownership/ledger-watch.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { app, orchestrationsOf } from '../support/app.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items, world } from '../support/world.ts';

/** A host of its own on the same ledger, which looks each second and sweeps, as `serve` does. */
function machine({ services, clock }, { aheadMs = 0 } = {}) {
  const leases = new Leases({ ...services, clock: { now: () => clock.now() + aheadMs } });
  const host = new Host(app, { clock, extraInputs: { services } });
  const own = { ...services, orchestrations: orchestrationsOf(host.client), mayDrive: ({ id }) => leases.take(id) };
  const watch = new LedgerWatch(own);
  void (async () => {
    while (!host.stopped.aborted) await Promise.all([watch.look(), runSweeper(own), clock.sleep(2 * SECOND)]);
  })();
  onTestFinished(() => host.stop());
  return { vanish: () => host.stop() };
}

async function stored(count, runMs) {
  const here = world({ script: () => scripts.completes(runMs) });
  const herd = herdOf(here.services);
  const { id } = await herd.start({ batch: parseBatch(items(count, { concurrency: 2 })) });
  return { ...here, herd, id, head: () => here.services.ledger.heads.read(id) };
}

it('leaves a batch with one machine while it lives, and with another half a minute after it vanishes', async () => {
  const here = await stored(4, 3 * MINUTE);
  const first = machine(here);
  await here.clock.advance(SECOND);
  machine(here);
  await here.clock.advance(2 * MINUTE);
  expect((await here.head()).driver.number).toBe(1);

  first.vanish();
  await here.clock.advance(30 * SECOND);
  expect((await here.head()).driver).toMatchObject({ number: 2, hasRun: true });
  expect(await here.finish(here.id)).toMatchObject({ state: 'succeeded', attempts: 4 });
  expect((await here.head()).driver.number).toBe(2);
});

it('lets a machine whose clock is fast take a batch once, and not back and forth', async () => {
  const here = await stored(1, HOUR);
  machine(here);
  await here.clock.advance(10 * SECOND);
  machine(here, { aheadMs: 5 * MINUTE });
  await here.clock.advance(2 * MINUTE);
  expect((await here.head()).driver.number).toBe(2);
});

it("sends cancels while a vanished machine's lease still holds", async () => {
  const here = await stored(3, HOUR);
  const only = machine(here);
  await here.clock.advance(MINUTE);
  only.vanish();
  await here.herd.cancel(here.id);
  await here.clock.run(hurryCancels(here.services, await here.head()));
  await here.clock.advance(MINUTE);
  expect(here.azure.jobs().map(({ status }) => status)).toEqual(['Canceled', 'Canceled']);
});

it('tends tombstones with no sweeper: a job that landed late is canceled, and then the tombstone goes', async () => {
  const { azure, services, clock } = world();
  const { tombstones } = services.ledger;
  await tombstones.create('gone', { workspace: azure.id, jobs: ['gone-0-1'], until: clock.now() + MINUTE });
  azure.addJob('gone-0-1', { tags: { amlherd_batch: 'gone' } }, scripts.stuck('Running'));
  await clock.advance(2 * MINUTE);
  await clock.run(tendTombstones(services, { ...azure.id, name: 'another' }));
  expect([azure.job('gone-0-1').status, await tombstones.list()]).toEqual(['Running', ['gone']]);

  await clock.run(tendTombstones(services, azure.id));
  await clock.advance(MINUTE);
  expect([azure.job('gone-0-1').status, await tombstones.list()]).toEqual(['Canceled', []]);
});
