// One amlherd process, with everything that can go wrong with it.
import { fixedCredential } from '../../src/azureml/auth/tokens.ts';
import { Workspace } from '../../src/azureml/workspace.ts';
import { herdOf } from '../../src/batches/herd.ts';
import { Problem } from '../../src/core/base/problem.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { Host } from '../../src/hosting/functions-host/host.ts';
import { Ledger } from '../../src/ledger/ledger.ts';
import { app, orchestrationsOf } from '../support/app.ts';
import { PRICES } from './spread.ts';

const never = () => new Promise(() => {});

function fullDisk() {
  throw new Problem('unavailable', { code: 'ledger_unwritable', message: 'The disk is full.', remedy: 'Make room.' });
}

/** `befalls(kind)` says whether that fault strikes now. A process that has crashed does nothing more, ever. */
export function startProcess({ plan, clock: trueClock, machine, dice, azure, store, events }, { befalls, onCrash }) {
  const clock = { now: () => trueClock.now() + machine.aheadMs, sleep: (...args) => trueClock.sleep(...args) };
  let isDead = false;
  const crash = () => {
    isDead = true;
    host.stop();
    onCrash();
  };
  const ifAlive = async (action) => (isDead ? never() : action());

  /** Each call takes a moment, so that calls interleave. It may also stall, fail, or be the process's last. */
  const unreliable =
    (method, isWrite) =>
    async (...args) => {
      for (const side of ['before', 'after']) {
        if (befalls('stall')) await clock.sleep(dice.between(0, 10 * MINUTE));
        else if (plan.isRacy && side === 'before') await clock.sleep(dice.random() ** 3 * 200);
        else if (isWrite && side === 'before') await clock.sleep(dice.between(0, 20));
        if (!isDead && isWrite && befalls('crash')) crash();
        if (isDead) await never();
        if (befalls('storeError')) throw new Error(`Storage failed ${side} the call took effect`);
        if (side === 'before') args = await method(...args);
      }
      return args;
    };
  // A command that is held up on its way to a head lets another run from start to end.
  const isHeldUp = (key) => plan.isRacy && key.startsWith('heads/') && dice.chance(0.15);
  const ledger = new Ledger({
    read: unreliable((key) => (isHeldUp(key) ? clock.sleep(3 * SECOND).then(() => store.read(key)) : store.read(key))),
    list: unreliable((folder) => store.list(folder)),
    write: unreliable((key, text, etag) => (machine.isDiskFull ? fullDisk() : store.write(key, text, etag)), true),
    delete: unreliable((key, etag) => store.delete(key, etag), true),
  });

  const workspace = new Workspace({
    workspace: azure.id,
    endpoint: azure.endpoint,
    credential: fixedCredential(azure.token),
    httpClient: { sendRequest: (request) => ifAlive(() => azure.httpClient.sendRequest(request)) },
    clock,
    random: dice.random,
  });
  const services = {
    ledger,
    clock,
    random: dice.random,
    prices: { currency: 'USD', prices: { gpu: PRICES[0] } },
    caps: new Map(plan.cap && [['gpu', plan.cap]]),
    mayDrive: async ({ id }) => !machine.abandoned.has(id),
    defaultWorkspace: () => azure.id,
    connect: async () => workspace,
    publish: unreliable(async (event) => events.push(event), true),
  };

  async function aroundActivity(_call, run) {
    if (befalls('twice')) {
      const again = clock.sleep(dice.pick([0, 50, 5000, 5 * MINUTE])).then(run);
      again.catch(() => {});
    }
    if (!befalls('thrown')) return run();
    // It times out, and goes on running all the same.
    run().catch(() => {});
    throw new Error('The activity timed out');
  }

  const host = new Host(app, { clock, extraInputs: { services }, aroundActivity });
  const starter = { ...services, orchestrations: orchestrationsOf(host.client) };
  return { host, services: starter, herd: herdOf(starter) };
}
