// Has today's code leave a ledger with every kind of record, much of it in flight. To keep one for a release, run
//   KEEP_LEDGER=test/ledger/left-by-VERSION npx vitest run leave-ledger
// at that release, and add the folder to the list in upgrade.test.ts. A folder that is kept is never written again.
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { catalogOf } from '../../src/batches/catalog/catalog.ts';
import { herdOf } from '../../src/batches/herd.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { hint } from '../../src/engine/hint.ts';
import { Ownership } from '../../src/hosting/ownership/ownership.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { MERGE, STORE, worldWithFiles } from '../engine/then/support.ts';
import { items, JOB } from '../support/world.ts';
import { CAPS, life, show, takeUp } from './left-ledger.ts';

const metric = { name: 'loss', goal: 'minimize' };
const LONG = { ...JOB, inputs: { minutes: 12 } };
const BROKEN = { ...JOB, command: 'python broken.py' };
const fates = (...all) => ({ job: JOB, rows: all.map(([fate, minutes]) => ({ fate, minutes })) });

const ENDED = {
  'then-done': items(2, { then: MERGE }),
  original: { job: { ...JOB, environment: 'azureml:env@latest', outputs: { model: {} } }, matrix: { lr: [1, 2] } },
  corrected: items(2, { job: BROKEN, retry: 1 }),
  stray: { ...fates(['ignores_cancels', 1]), stuck: { queued: '1m', cancel_requested: '1m' } },
  deleted: items(1),
  unsent: items(1),
};

const IN_FLIGHT = {
  'then-waiting': { job: JOB, matrix: { minutes: [1, 12] }, then: MERGE, deadline: '1d', budget: { node_hours: 99 } },
  'then-live': items(1, { metric, then: { ...MERGE, inputs: { minutes: 12 } } }),
  targets: items(4, { job: LONG, targets: ['gpu', 'spare'].map((compute) => ({ compute, slots: 1 })) }),
  capped: items(3, { job: { ...LONG, compute: 'azureml:gpu' } }),
  superseded: { job: LONG, group: 'main' },
  orders: { ...fates(['fails_once', 12], ['fails_once', 1], ['runs', 12], ['runs', 12]), retry: 1 },
  held: {
    job: JOB,
    rows: Array.from({ length: 51 }, (_, at) => ({ fate: at < 10 ? 'fails_once' : 'runs', minutes: 12, at })),
    concurrency: 10,
    retry: 1,
  },
  paused: { job: JOB, matrix: { minutes: [1, 12, 2] }, concurrency: 1 },
  adopter: { adopt: { experiment: 'by-hand' }, metric },
  reuser: { ...ENDED.original, matrix: { lr: [1, 2, 3] }, reuse: true },
  unanswered: items(2, { job: LONG }),
  table: { job: LONG, rows: `${STORE}/table.csv`, concurrency: 2 },
  files: { job: LONG, matrix: { data: { files: `${STORE}/data/` } }, concurrency: 1 },
  chunks: { job: LONG, rows: ['a', '1.10', 'c', 'd', 'e'], chunk: 2, concurrency: 1 },
  folds: {
    job: JOB,
    matrix: { loss: [2, 1] },
    rows: [1, 12].map((minutes, fold) => ({ fold, minutes })),
    metric: { ...metric, mean_over: ['fold', 'minutes'] },
  },
  halving: {
    job: { ...JOB, inputs: { minutes: 6 } },
    matrix: { loss: [4, 2, 1, 3] },
    search: { method: 'halving', resource: 'epochs', min: 1, max: 4, rate: 2 },
    metric,
  },
  lagging: { job: LONG, matrix: { loss: [1, 2, 90] }, metric, early_stopping: { type: 'bandit', slack_amount: 5 } },
  rules: {
    ...fates(['too_big_once', 12], ['preempted_once', 1]),
    retry: { backoff: '12m', rules: [{ when: { cause: 'out_of_memory' }, set: { compute: 'azureml:large' } }] },
  },
};

async function play(app) {
  const { azure, clock, herd, host, services, store } = app;
  const ids = {};
  const start = async (name, document) => {
    ids[name] = await app.start({ name, ...document }, { key: name === 'table' ? 'monday' : undefined });
  };
  const failPut = (job, fault) =>
    azure.inject({ kind: 'job.put', when: ({ url }) => job.test(url), fault, times: Infinity });
  const { publish } = services;
  services.publish = (event) => (event.subject === ids.unsent ? Promise.reject(new Error('No queue')) : publish(event));

  const { templates, schedules } = catalogOf(services);
  await templates.put('train', parseBatch({ name: 'train', job: JOB }));
  const timing = { cron: '5 0 * * *', timezone: 'UTC', overlap: 'skip', catch_up: '1d' };
  await schedules.put('nightly', { ...timing, batch: { template: 'train' } });
  await clock.run(
    host.deliver('amlherd-requests-poison', { id: 'unlucky', text: '{"template":"train"}', dequeueCount: 1 }),
  );
  await app.write(`${STORE}/table.csv`, `id\n${Array.from({ length: 252 }, (_, at) => `0${at}\n`).join('')}`);
  for (const file of ['a.txt', 'b.txt']) await app.write(`${STORE}/data/${file}`, file);
  for (const minutes of [8, 20]) {
    const body = {
      command: 'python old.py',
      experimentName: 'by-hand',
      inputs: { minutes: { jobInputType: 'literal', value: `${minutes}` } },
    };
    azure.addJob(`by-hand-${minutes}`, body, life({ name: '', body }));
  }
  for (const [name, document] of Object.entries(ENDED)) await start(name, document);
  await clock.advance(6 * MINUTE);
  await clock.run(host.fire('sweeper'));

  // Neither PUT is ever answered. The first takes effect, and the second does not.
  failPut(/unanswered-\w+-0-1/, 'lost');
  failPut(/unanswered-\w+-1-1/, 'reset');
  for (const [name, document] of Object.entries(IN_FLIGHT)) await start(name, document);
  const batch = parseBatch({ name: 'corrected', ...items(2, { job: LONG, retry: 1 }) });
  await clock.run(herd.retry(ids.corrected, { batch }));
  await clock.advance(3 * MINUTE);
  await clock.run(herd.pause(ids.paused));
  await clock.run(herd.retry(ids.orders, { items: [0] }));
  await clock.run(herd.cancel(ids.orders, { items: [2] }));
  await clock.run(herd.delete(ids.deleted, { jobs: {} }));
  await clock.advance(6 * MINUTE);
  failPut(/mid-wave/, 'hang');
  await start('mid-wave', items(1));
  await clock.advance(SECOND);

  // From here on nothing drives, so what is asked for is stored and not carried out.
  host.stop();
  const undriven = herdOf(services);
  await undriven.retry(ids.orders, { items: [1] });
  await undriven.cancel(ids.orders, { items: [3] });
  await undriven.cancel(ids.table, { items: [...Array(247).keys()].map((at) => at + 4) });
  await undriven.update(ids.table, { tolerate: 247 });
  await undriven.update(ids.held, { concurrency: 51 });
  await undriven.start({ batch: parseBatch({ name: 'newest', job: LONG, group: 'main' }) });
  await hint(services, `${ids.targets}-0-1`);
  await new Ownership(services).take(await services.ledger.heads.read(ids.targets));

  // This intake dies between its claim and its head.
  const write = store.write.bind(store);
  store.write = (key, ...rest) => (key.startsWith('heads/') ? Promise.reject(new Error('Died')) : write(key, ...rest));
  await undriven.start({ batch: parseBatch({ name: 'half-taken', job: JOB }), key: 'tuesday' }).catch(() => {});
}

const folder = process.env.KEEP_LEDGER;

it.runIf(folder)('leaves a ledger that holds every kind of record', async () => {
  mkdirSync(folder, { recursive: true });
  const keep = (name, lines) =>
    writeFileSync(`${folder}/${name}.jsonl`, lines.map((line) => `${JSON.stringify(line)}\n`).join(''), { flag: 'wx' });

  const app = worldWithFiles({ script: life, caps: CAPS });
  const writes = vi.spyOn(app.store, 'write');
  await play(app);
  const records = [];
  for (const key of [...new Set(writes.mock.calls.map(([key]) => key))].sort()) {
    const stored = await app.store.read(key);
    if (stored) records.push([key, JSON.parse(stored.text)]);
  }
  keep('ledger', records);

  const leftAt = app.clock.now();
  const jobs = app.azure.jobs().map(({ name, body, createdAt, cancelAskedAt, deletedAt, endedAt = leftAt }) => {
    const isSettled = !deletedAt && endedAt < leftAt - 3 * MINUTE;
    return isSettled ? { name } : { name, createdAt, cancelAskedAt, deletedAt, body };
  });
  keep('workspace', [{ leftAt }, ...jobs]);

  const shown = [];
  for (const { id } of (await app.herd.list({ limit: 100 })).value) shown.push(await show(app, id));
  keep('shown', shown);
  keep('endings', await (await takeUp(folder)).finishAll());

  expect([...new Set(records.map(([key]) => key.split('/')[0]))].join(' ')).toBe(
    'claims groups heads hints leases listings pages poisoned references schedules seatings specs templates tombstones unfinished',
  );
});
