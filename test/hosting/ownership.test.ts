import { expect, it, onTestFinished } from 'vitest';
import { failed } from '../../src/azureml/transport/reply.ts';
import { herdOf } from '../../src/batches/herd.ts';
import { runSweeper } from '../../src/batches/sweeper.ts';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { unfinishedIds } from '../../src/engine/heads/lookup.ts';
import { sweepInPassing } from '../../src/hosting/embedded/sweep-in-passing.ts';
import { Host } from '../../src/hosting/functions-host/host.ts';
import { Driver } from '../../src/hosting/ownership/driver.ts';
import { Ownership } from '../../src/hosting/ownership/ownership.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { app, orchestrationsOf } from '../support/app.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items, world } from '../support/world.ts';

/** A host of its own on the same ledger, which drives and sweeps as `serve` does. `refuses` picks calls that get a 403. */
function machine({ services: shared, clock }, { aheadMs = 0, refuses = () => false } = {}) {
  const said = [];
  const services = { ...shared, connect: async (id) => refusing(await shared.connect(id), refuses) };
  const ownership = new Ownership(
    { ...services, clock: { now: () => clock.now() + aheadMs } },
    { warn: (message) => said.push(message) },
  );
  const host = new Host(app, { clock, extraInputs: { services } });
  const orchestrations = orchestrationsOf(host.client);
  const driver = new Driver(services, {
    ownership,
    wanted: () => unfinishedIds(services.ledger),
    orchestrations: async () => orchestrations,
  });
  void driver.run(SECOND, host.stopped, (error) => error && said.push(error));
  void (async () => {
    const own = { ...services, orchestrations, mayDrive: (head) => ownership.take(head) };
    while (!host.stopped.aborted) await Promise.all([runSweeper(own), clock.sleep(2 * SECOND)]);
  })();
  onTestFinished(() => host.stop());
  return { said, vanish: () => host.stop() };
}

function refusing(workspace, refuses) {
  const guard = (target, name) =>
    new Proxy(target, {
      get(_, key) {
        if (key === name && refuses(name))
          return async () => failed('credential', 'Azure refused the credential (403)');
        return typeof target[key] === 'function' ? target[key].bind(target) : target[key];
      },
    });
  const parts = { connection: guard(workspace.connection, 'send'), jobs: guard(workspace.jobs, 'cancel') };
  return Object.assign(Object.create(workspace), parts);
}

async function stored(count, runMs, settings = {}) {
  const here = world({ script: () => scripts.completes(runMs) });
  const herd = herdOf(here.services);
  const { id } = await herd.start({ batch: parseBatch(items(count, { concurrency: 2, ...settings })) });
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

async function runningOn(options) {
  const here = await stored(3, 9 * HOUR);
  const first = machine(here, options);
  await here.clock.advance(MINUTE);
  const cancelsSent = () => here.azure.jobs().filter(({ status }) => /^Cancel/.test(status)).length;
  return { ...here, first, cancelsSent };
}

it("takes over a canceled batch within seconds, while a vanished machine's lease still lasts", async () => {
  const here = await runningOn();
  here.first.vanish();
  await here.herd.cancel(here.id);
  const { said } = machine(here);
  await here.clock.advance(7 * SECOND);
  expect(here.cancelsSent()).toBe(2);
  expect(said).toEqual([expect.stringMatching(`over from process ${process.pid} on .+, which had gone silent`)]);
});

it('leaves a canceled batch with a driver that acts', async () => {
  const here = await runningOn();
  const { said } = machine(here);
  await here.herd.cancel(here.id);
  await here.clock.advance(5 * MINUTE);
  expect([said, await here.head()]).toMatchObject([[], { driver: { number: 1 }, end: { verdict: 'canceled' } }]);
});

it('takes over from a driver whose cancels are refused, which does not take the batch back', async () => {
  const here = await runningOn({ refuses: (call) => call === 'cancel' });
  await here.herd.cancel(here.id);
  const { said } = machine(here);
  await here.clock.advance(5 * MINUTE);
  expect(said).toEqual([expect.stringContaining('had its credential refused')]);
  expect(await here.head()).toMatchObject({ driver: { number: 2 }, end: { verdict: 'canceled' } });
});

it('keeps a batch that it took from a refused driver whose clock is fast', async () => {
  const here = await runningOn({ aheadMs: 5 * MINUTE, refuses: (call) => call === 'cancel' });
  await here.herd.cancel(here.id);
  machine(here);
  await here.clock.advance(5 * MINUTE);
  expect(await here.head()).toMatchObject({ driver: { number: 2 }, end: { verdict: 'canceled' } });
});

it('takes over within seconds when the deadline passes and the driver is silent', async () => {
  const here = await stored(2, HOUR, { deadline: '1m' });
  const first = machine(here);
  await here.clock.advance(58 * SECOND);
  first.vanish();
  machine(here);
  await here.clock.advance(9 * SECOND);
  expect(here.azure.jobs().filter(({ status }) => /^Cancel/.test(status))).toHaveLength(2);
});

it('takes nothing with a credential that is refused too', async () => {
  const here = await runningOn({ refuses: (call) => call === 'cancel' });
  await here.herd.cancel(here.id);
  machine(here, { refuses: () => true });
  await here.clock.advance(5 * MINUTE);
  expect((await here.head()).driver.number).toBe(1);
});

it('passes a batch ever more rarely between two machines that may read but not cancel', async () => {
  const here = await runningOn({ refuses: (call) => call === 'cancel' });
  await here.herd.cancel(here.id);
  machine(here, { refuses: (call) => call === 'cancel' });
  await here.clock.advance(10 * MINUTE);
  expect((await here.head()).driver.number).toBe(4);
});

it('tends tombstones with no sweeper: a job that landed late is canceled, and then the tombstone goes', async () => {
  const { azure, services, clock } = world();
  const { tombstones } = services.ledger;
  await tombstones.create('gone', { workspace: azure.id, jobs: ['gone-0-1'], until: clock.now() + MINUTE });
  azure.addJob('gone-0-1', { tags: { amlherd_batch: 'gone' } }, scripts.stuck('Running'));
  await clock.advance(2 * MINUTE);
  await clock.run(sweepInPassing(services, { ...azure.id, name: 'another' }));
  expect([azure.job('gone-0-1').status, await tombstones.list()]).toEqual(['Running', ['gone']]);

  await clock.run(sweepInPassing(services, azure.id));
  await clock.advance(MINUTE);
  expect([azure.job('gone-0-1').status, await tombstones.list()]).toEqual(['Canceled', []]);
});
