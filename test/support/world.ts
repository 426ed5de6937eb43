import { onTestFinished } from 'vitest';
import { fixedCredential } from '../../src/azureml/auth/tokens.ts';
import { Workspace } from '../../src/azureml/workspace.ts';
import { herdOf } from '../../src/batches/herd.ts';
import { seededRandom } from '../../src/core/base/random.ts';
import { wholeSite } from '../../src/core/base/site.ts';
import { DAY, SECOND } from '../../src/core/base/time.ts';
import { parsePrices } from '../../src/core/batch/prices.ts';
import { isFinished } from '../../src/core/views/types.ts';
import { Host } from '../../src/hosting/functions-host/host.ts';
import { Ledger } from '../../src/ledger/ledger.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { decodeText } from '../../src/support/decode-text.ts';
import { app, orchestrationsOf } from './app.ts';
import { simulatedWorkspace } from './doubles/azure.ts';
import { MemoryStore } from './doubles/memory-store.ts';
import { VirtualClock } from './doubles/virtual-clock.ts';

// The first body or table that is read loads a decoder from disk, which a virtual clock would not wait for.
await decodeText(Buffer.from('{}'));

export const JOB = { command: 'python train.py', environment: 'azureml:env:1', compute: 'azureml:cpu' };

/** A batch of `count` items, with a parameter `n`. */
export const items = (count, settings = {}) => ({
  job: JOB,
  matrix: { n: { from: 0, to: count - 1, step: 1 } },
  ...settings,
});

/** Lets a script choose by item and attempt. */
export const byAttempt =
  (choose) =>
  ({ variables, body }) =>
    choose({ item: Number(variables.AMLHERD_ITEM), attempt: Number(variables.AMLHERD_ATTEMPT), variables, body }) ?? {};

/**
 * Has jobs run for one second, unless `script` gives them phases. A test pays for each poll, and a job of the usual
 * minute is polled some twenty times: use this, or a long `poll`, wherever time is not the point.
 */
export const brief =
  (script = () => ({})) =>
  (job) => ({ phases: [['Running', SECOND]], ...script(job) });

/**
 * The whole app on a virtual clock: the real functions, ledger and Azure client, against a simulated workspace.
 * `options` go to the workspace, apart from `seed`, `host`, `caps` and `prices`. With `others` there are several, and
 * `azure.others` has a view of each.
 */
export function world({ seed = 1, host: hostOptions = {}, caps, prices, ...options } = {}) {
  const clock = new VirtualClock();
  const random = seededRandom(seed);
  const azure = simulatedWorkspace({ clock, random: seededRandom(seed + 1), ...options });
  const store = new MemoryStore();
  const events = [];
  /** Two channels. `answer` gives the reason for a refusal, and `told` has what was accepted. */
  const channels = {
    names: ['team', 'ops'],
    home: 'https://service.invalid',
    underWay: new Map(),
    told: [],
    answer: () => undefined,
    async post(channel, event, timeoutMs) {
      const refusal = await channels.answer(channel, timeoutMs);
      if (!refusal) channels.told.push({ channel, ...JSON.parse(JSON.stringify(event)) });
      return refusal;
    },
  };
  /** The app's own machine, whose clock can be wrong. */
  const machine = { behindMs: 0, now: () => clock.now() - machine.behindMs, sleep: (...args) => clock.sleep(...args) };
  const { id, endpoint, httpClient, token } = azure;
  const workspace = new Workspace({
    workspace: id,
    endpoint,
    httpClient,
    credential: fixedCredential(token),
    clock: machine,
    random,
  });
  const services = {
    ledger: new Ledger(store),
    clock: machine,
    random,
    caps: new Map(Object.entries(caps ?? {})),
    prices: parsePrices({ AMLHERD_PRICES: prices }),
    defaultWorkspace: () => id,
    connect: async (named = id) => workspace.at(wholeSite(named)),
    channels,
    publish: async (event) => void events.push(event),
  };
  const host = new Host(app, { clock: machine, extraInputs: { services }, ...hostOptions });
  onTestFinished(() => host.stop());
  const orchestrations = orchestrationsOf(host.client);
  const herd = herdOf({ ...services, orchestrations });

  /** Lets time pass until the batch's summary satisfies `test`. */
  async function until(batch, test, limitMs = 30 * DAY) {
    const began = clock.now();
    for (let read = {}; ; ) {
      // A summary follows from the ledger alone.
      if (read.at !== store.changes) read = { at: store.changes, summary: await herd.get(batch) };
      const { summary } = read;
      if (test(summary)) return summary;
      if (clock.now() - began > limitMs) throw new Error(`Gave up waiting: ${JSON.stringify(summary)}`);
      await clock.advance(Math.max(SECOND, (clock.now() - began) / 100));
    }
  }
  const start = async (document, more) => (await clock.run(herd.start({ batch: parseBatch(document), ...more }))).id;
  const finish = (batch) => until(batch, ({ state }) => isFinished(state));
  const results = async (batch) => (await herd.items(batch, { limit: Number.POSITIVE_INFINITY })).value;

  /** Runs a batch to its end. Gives its summary, with its items. */
  async function run(document) {
    const summary = await finish(await start(document));
    return { ...summary, items: await results(summary.id) };
  }

  return {
    clock,
    machine,
    azure,
    store,
    services,
    orchestrations,
    host,
    herd,
    events,
    channels,
    start,
    until,
    finish,
    results,
    run,
  };
}

/** Replaces a record with `text`, and gives a way to put it back. */
export async function damage(store, key, text = '{"format":2,"version":7,"val') {
  const before = await store.read(key);
  await store.write(key, text, before.etag);
  return async () => store.write(key, before.text, (await store.read(key)).etag);
}
