// One simulated run: the real functions, ledger and Azure client, in a storm that a seed picks, on a virtual clock.
import { createHash } from 'node:crypto';
import { Problem } from '../../src/core/base/problem.ts';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { instanceId } from '../../src/core/state/head.ts';
import { hint } from '../../src/engine/hint.ts';
import { Ledger } from '../../src/ledger/ledger.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { NO_FAULTS, scripts, simulatedWorkspace } from '../support/doubles/azure.ts';
import { MemoryStore } from '../support/doubles/memory-store.ts';
import { VirtualClock } from '../support/doubles/virtual-clock.ts';
import { dice as newDice } from './dice.ts';
import { playGroup } from './group.ts';
import { Invariants } from './invariants.ts';
import { startProcess } from './process.ts';
import { recordRequests } from './recording.ts';
import { scenario } from './scenario.ts';

/** Far more than the slowest scenario needs once its faults have stopped. */
const CALM_LIMIT_MS = 4 * HOUR;

/** Gives the first violation if there is one, figures, and a digest of all that happened. */
export async function simulate(seed) {
  const dice = newDice(seed);
  const plan = scenario(dice.fork());
  const clock = new VirtualClock();
  const store = new MemoryStore();
  const ledger = new Ledger(store);
  const events = [];
  const figures = { processFaults: 0, commands: 0 };
  let isStormy = false;

  const lives = dice.fork();
  const azure = simulatedWorkspace({ clock, random: dice.fork().random, script: () => plan.life(lives, isStormy) });
  const requests = recordRequests(azure, clock);
  const invariants = new Invariants({ azure, store, clock, document: plan.document, cap: plan.cap });
  azure.addJob('bystander', {}, scripts.stuck('Queued'));
  for (let at = 0; plan.shape === 'adopted' && at < plan.total; at++) {
    invariants.adopted.add(azure.addJob(`old-${at}`, { experimentName: 'old' }, plan.life(lives, true)).name);
  }
  await clock.advance(4 * MINUTE);

  let process = null;
  function boot() {
    const befalls = (kind) => isStormy && dice.chance(plan.process[kind]) && ++figures.processFaults;
    const onCrash = () => clock.sleep(dice.between(0, 30 * SECOND)).then(boot);
    process = startProcess({
      clock,
      dice,
      azure,
      store,
      events,
      caps: new Map(plan.cap && [['gpu', plan.cap]]),
      befalls,
      onCrash,
    });
    process.host.fire('sweeper').catch(() => {});
  }
  boot();

  /** A sender who repeats the request until it is answered, as a queue does. */
  async function insist(request) {
    for (;;) {
      const answered = request(process).then(
        () => true,
        (error) => error instanceof Problem,
      );
      const giveUp = new AbortController();
      const isAnswered = await Promise.race([answered, clock.sleep(MINUTE, giveUp.signal)]);
      giveUp.abort();
      if (isAnswered) return;
      await clock.sleep(SECOND);
    }
  }

  const batch = parseBatch(plan.document);
  const someItems = () => Array.from({ length: dice.between(1, 3) }, () => dice.between(0, plan.total - 1));
  const COMMANDS = [
    () => (p) => p.herd.start({ batch, key: 'key' }),
    (id, request) => (p) => p.herd.cancel(id, { request }),
    (id, request, items = someItems()) =>
      (p) =>
        p.herd.cancel(id, { request, items }),
    (id) => (p) => p.herd.pause(id),
    (id) => (p) => p.herd.resume(id),
    (id, request, items = plan.shape === 'sparse' ? someItems() : undefined) => retry(id, { request, items }),
    (id, request) => retry(id, { request, items: someItems(), batch: dice.chance(0.5) ? batch : undefined }),
    (id) => {
      const changes = { concurrency: dice.between(1, 2 * batch.concurrency), attempts: dice.between(1, 4) };
      for (const [name, value] of Object.entries(changes))
        invariants.allowed[name] = Math.max(invariants.allowed[name], value);
      return (p) => p.herd.update(id, changes);
    },
    () => (p) => hint(p.services, dice.pick(azure.jobs()).name),
    (id) => async (p) => p.services.orchestrations.terminate(instanceId(await ledger.heads.read(id))),
  ];
  function retry(id, request) {
    for (const item of request.items ?? []) invariants.rerun.add(item);
    return (p) => p.herd.retry(id, request);
  }

  async function storm() {
    isStormy = true;
    azure.setFaults(plan.azure);
    await Promise.all([1, 2].map(() => insist((p) => p.herd.start({ batch, key: 'key' }))));
    const [id] = await ledger.heads.list();
    const rival = plan.cap && parseBatch({ ...plan.document, name: 'rival', matrix: { n: [1, 2, 3] } });
    if (rival) await insist((p) => p.herd.start({ batch: rival, key: 'rival' }));
    if (plan.hasSquatter) {
      const name = `${id}-${dice.between(0, Math.min(plan.total - 1, 3))}-${dice.between(1, 2)}`;
      if (!azure.job(name)) azure.addJob(name, { command: 'squat' }, dice.pick([scripts.stuck('Preparing'), {}]));
    }
    if (plan.shape === 'sparse') {
      const items = [...Array(plan.total).keys()].filter(() => dice.chance(1 - 10 / plan.total));
      await insist((p) => p.herd.cancel(id, { request: 'thin', items }));
    }
    const group = plan.members > 0 && playGroup({ plan, dice, clock, ledger, invariants, insist });
    const sent = Array.from({ length: plan.commands }, async (_, at) => {
      await clock.sleep(dice.random() ** 2 * plan.stormMs);
      figures.commands++;
      await insist(dice.pick(COMMANDS)(id, `command-${at}`));
    });
    await clock.sleep(plan.stormMs);
    isStormy = false;
    azure.setFaults(NO_FAULTS);
    const [judgeGroup] = await Promise.all([group, ...sent]);
    // A command whose sender gave up on it may still be stalled somewhere.
    await clock.sleep(11 * MINUTE);
    if (judgeGroup) await judgeGroup();
    await insist((p) => p.herd.resume(id));
    return id;
  }

  let isOver = false;
  async function sweepEveryMinute() {
    while (!isOver) await Promise.all([clock.sleep(MINUTE), void process.host.fire('sweeper').catch(() => {})]);
  }

  async function play() {
    void sweepEveryMinute();
    const id = await storm();
    const limit = clock.now() + CALM_LIMIT_MS;
    while (!invariants.violation && clock.now() < limit && (await ledger.markers.list()).length > 0)
      await clock.sleep(MINUTE);
    await clock.sleep(2 * MINUTE);
    invariants.check(
      1,
      (await ledger.heads.list()).length === (plan.cap ? 2 : 1) + plan.members,
      'One key made two batches',
    );
    for (const batch of await ledger.heads.list())
      invariants.checkEnd({ batch, events, markers: await ledger.markers.list() });
    if (invariants.violation || !dice.chance(0.1)) return;
    invariants.isDeleting = true;
    await insist((p) => p.herd.delete(id, { jobs: {} }));
    await clock.sleep(20 * MINUTE);
  }

  await clock.run(play());
  isOver = true;
  process.host.stop();
  const jobs = azure.jobs().filter(({ body }) => body.tags?.amlherd_batch);
  const { total, faulted, throttled } = azure.requests();
  const troubled = jobs.filter(({ status }) => status !== 'Completed').length;
  return {
    seed,
    violation: invariants.violation,
    figures: {
      ...figures,
      jobs: jobs.length,
      thenJobs: jobs.filter(({ name }) => /-then-\d+$/.test(name)).length,
      troubledJobs: troubled,
      requests: total,
      requestFaults: faulted + throttled,
    },
    digest: createHash('sha256')
      .update(JSON.stringify([jobs.map(({ name, timeline }) => [name, timeline]), total, events]))
      .digest('hex'),
    /** For finding out what went wrong. */
    world: { plan, azure, ledger, requests, events },
  };
}
