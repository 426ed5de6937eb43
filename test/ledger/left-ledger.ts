// A ledger that a release left in the middle of its work, and how today's app takes it up. Its folder holds:
//   ledger.jsonl      each record with its key
//   workspace.jsonl   every job that had been created, with a body if the ledger may still ask about it
//   shown.jsonl       what that release showed for each batch
//   endings.jsonl     how that release went on to end each batch, and the jobs that it created on the way
import { readFileSync } from 'node:fs';
import { MINUTE } from '../../src/core/base/time.ts';
import { service } from '../api/support.ts';
import { scripts } from '../support/doubles/azure.ts';

export const CAPS = { gpu: 2 };

/** A job's inputs and command say how it behaves, so it does the same before and after the upgrade. */
export function life({ name, body: { command, inputs = {} } }) {
  const { minutes = 1, loss = 1, fold = 0, fate } = Object.fromEntries(Object.entries(inputs).map(entryOf));
  const usual = { ...scripts.completes(minutes * MINUTE), metrics: { loss: Array(4).fill(+loss + +fold) } };
  const isFirst = name.endsWith('-1');
  if (command.includes('broken.py') || (fate === 'fails_once' && isFirst)) return scripts.exits(1);
  if (fate === 'preempted_once' && isFirst) return scripts.preempted();
  if (fate === 'too_big_once' && isFirst) return scripts.outOfMemory();
  if (fate === 'ignores_cancels') return { ...scripts.stuck('Queued'), cancelMs: Infinity };
  return usual;
}
const entryOf = ([name, input]) => [name, input.value];

export const readLines = (file) =>
  readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Today's app at the moment when the ledger was left. Nothing drives its batches until the sweeper runs. */
export async function takeUp(folder) {
  const app = service({ script: life, caps: CAPS });
  const { azure, clock, store, services, host, herd } = app;
  for (const [key, record] of readLines(`${folder}/ledger.jsonl`)) await store.write(key, JSON.stringify(record));

  const [{ leftAt }, ...jobs] = readLines(`${folder}/workspace.jsonl`);
  const workspace = await services.connect();
  const at = (time, act) => clock.sleep(time - clock.now()).then(act);
  const replays = jobs.flatMap(({ name, body, createdAt, cancelAskedAt, deletedAt }) => [
    // A deleted job is made again, as if by a PUT that was still under way.
    body && at(deletedAt ? leftAt : createdAt, () => azure.addJob(name, body, life({ name, body }))),
    body && cancelAskedAt && at(cancelAskedAt, () => workspace.jobs.cancel(name)),
  ]);
  await clock.run(Promise.all([...replays, at(leftAt)]));

  const created = [];
  azure.hooks.onCreate = ({ name }) => created.push(name);
  const sweep = () => clock.run(host.fire('sweeper'));

  /** Drives every batch to its end, the paused ones after ten minutes, and gives the endings. */
  async function finishAll() {
    await sweep();
    await clock.advance(10 * MINUTE);
    for (const { id, state } of await app.batches()) if (state === 'paused') await clock.run(herd.resume(id));
    const endings = [];
    for (const { id, name } of await app.batches()) {
      const { state, counts, attempts, reused, strays, best, then } = await app.finish(id);
      const jobs = created.filter((job) => job.startsWith(id)).sort();
      const ending = { name, jobs, state, counts, attempts, reused, strays, then: then?.state };
      endings.push({ ...ending, best: best && { params: best.params, metric: best.metric, group: best.group } });
    }
    await clock.advance(MINUTE);
    return endings;
  }
  return { ...app, earlierJobs: jobs.map(({ name }) => name), created, sweep, finishAll };
}

export async function show({ herd, results }, id) {
  const summary = await herd.get(id);
  const ranking = summary.metric && (await herd.items(id, { order: 'rank' })).value.map(({ item }) => item);
  return { summary, failures: await herd.failures(id), ranking, items: await results(id) };
}
