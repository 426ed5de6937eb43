// A storm: one batch meets every brief fault and command at once, and must then end.
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { instanceId } from '../../../src/core/state/head.ts';
import { hint } from '../../../src/engine/hint.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { NO_FAULTS, scripts } from '../../support/doubles/azure.ts';
import { inStages, itemNames } from '../staged.ts';
import { playGroup } from './group.ts';

/** Far more than the slowest storm needs once its faults have stopped. */
const CALM_LIMIT_MS = 4 * HOUR;

export async function playStorm(stage) {
  const { plan, dice, lives, clock, azure, ledger, events, invariants, figures, insist } = stage;
  for (let at = 0; plan.shape === 'adopted' && at < plan.total; at++) {
    invariants.adopted.add(azure.addJob(`old-${at}`, { experimentName: 'old' }, plan.life(lives, true)).name);
  }
  await stage.open(MINUTE);

  const batch = parseBatch(plan.isStaged ? inStages(plan.document) : plan.document);
  const named = (items) => itemNames(plan.isStaged, items);
  const someItems = () => Array.from({ length: dice.between(1, 3) }, () => dice.between(0, plan.total - 1));
  const COMMANDS = [
    () => (p) => p.herd.start({ batch, key: 'key' }),
    (id, request) => (p) => p.herd.cancel(id, { request }),
    (id, request, items = someItems()) =>
      (p) =>
        p.herd.cancel(id, { request, items: named(items) }),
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
    return (p) => p.herd.retry(id, { ...request, items: named(request.items) });
  }

  async function storm() {
    stage.isStormy = true;
    azure.setFaults(plan.azure);
    for (const [at, outage] of plan.outages?.entries() ?? []) azure.all[at].setFaults(outage);
    await Promise.all([1, 2].map(() => insist((p) => p.herd.start({ batch, key: 'key' }))));
    const [id] = await ledger.heads.list();
    const rival = plan.cap && parseBatch({ ...plan.document, name: 'rival', matrix: { n: [1, 2, 3] } });
    if (rival) await insist((p) => p.herd.start({ batch: rival, key: 'rival' }));
    if (plan.hasSquatter) {
      const item = dice.between(0, Math.min(plan.total - 1, 3));
      const name = `${id}-${plan.pack ? 'pack0' : item}-${dice.between(1, 2)}`;
      if (!azure.job(name)) azure.addJob(name, { command: 'squat' }, dice.pick([scripts.stuck('Preparing'), {}]));
    }
    if (plan.shape === 'sparse') {
      const items = [...Array(plan.total).keys()].filter(() => dice.chance(1 - 10 / plan.total));
      await insist((p) => p.herd.cancel(id, { request: 'thin', items: named(items) }));
    }
    const group = plan.members > 0 && playGroup({ plan, dice, clock, ledger, invariants, insist });
    const sent = Array.from({ length: plan.commands }, async (_, at) => {
      // Stages take longer to get to where a retry matters.
      await clock.sleep(dice.random() ** (plan.isStaged ? 1 : 2) * plan.stormMs);
      figures.commands++;
      await insist(dice.pick(COMMANDS)(id, `command-${at}`));
    });
    await clock.sleep(plan.stormMs);
    stage.isStormy = false;
    azure.setFaults(NO_FAULTS);
    const [judgeGroup] = await Promise.all([group, ...sent]);
    // A command whose sender gave up on it may still be stalled somewhere.
    await clock.sleep(11 * MINUTE);
    if (judgeGroup) await judgeGroup();
    await insist((p) => p.herd.resume(id));
    return id;
  }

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
