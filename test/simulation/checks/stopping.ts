// A cancel, a deadline and a budget stop the spending, by the workspace's clock and the workspace's node-hours.

import { sum } from '../../../src/core/base/objects.ts';
import { durationToMs, HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { summarize } from '../../../src/core/views/summary.ts';
import { isPackJob } from '../../support/doubles/simulated-pack.ts';
import { PRICE } from '../process.ts';
import { jobsOf, runsOn } from './jobs.ts';
import { itemsOf, mayYetRun } from './packs.ts';

/** From when a job should stop, and can be canceled, until Azure has its cancel. Three polls of five minutes. */
export const GRACE_MS = 15 * MINUTE;

export function watchStopping({ clock, azure, records, invariants }, hardships) {
  /** Each says that a batch's jobs, or those of some items, must stop from some time on. */
  let duties = [];
  const budgets = new Map();
  const owe = (promise, batch, at, items) => duties.push({ promise, batch, at, items });
  const uncancelableAt = (batch) =>
    Math.max(
      hardships.lastAt('stopsCancels', batch),
      Math.min(hardships.lastAt('losesTrack', batch), hardships.lastAt('hidesJobs')),
    );

  /** A step of the clock is measured from the batch's last stored round, so time without one hides as much of it. */
  function unnoticedStepMs(batch) {
    const pair = hardships.pair();
    return pair.some(({ silences }) => silences?.(batch)) ? sum(pair, ({ setBackMs }) => setBackMs) : 0;
  }

  /** A batch that Azure refuses its cancels ends in the end, and names the jobs that it leaves running. */
  function unnamedJobs(batch) {
    const head = records.head(batch);
    const strays = (head?.end && summarize(head).strays) || [];
    return jobsOf(azure, batch).filter(({ name }) => !strays.includes(name));
  }

  /** A pack need not stop for an item that it has finished, or handed back. */
  const isStillIn = ({ name, body }, item) => !isPackJob(body) || mayYetRun(azure, name, item);

  function checkDuty({ promise, batch, at, items }) {
    const dueAt = at + (promise === 'deadline' ? unnoticedStepMs(batch) : 0);
    for (const job of unnamedJobs(batch).filter(runsOn)) {
      const isNamed = (item) => items.includes(item) && isStillIn(job, item);
      if (items && (!itemsOf(job).some(isNamed) || (job.body.tags.amlherd_stage ?? 'first') !== 'first')) continue;
      const since = Math.max(dueAt, uncancelableAt(batch), job.createdAt);
      const isLate = clock.now() - since > GRACE_MS;
      invariants.check(promise, !isLate, `${job.name} runs on, and was to stop at ${new Date(at).toISOString()}`);
    }
  }

  /** The slack is what the batch's slots can spend in the grace. */
  function checkBudget(batch, budget) {
    if (hardships.pair().some(({ hidesTimes }) => hidesTimes)) return;
    const spentBy = (time) =>
      unnamedJobs(batch).reduce(
        (hours, { startedAt = time, endedAt = time }) =>
          hours + Math.max(0, Math.min(endedAt, time) - startedAt) / HOUR,
        0,
      );
    const unavoidable = spentBy(Math.max(uncancelableAt(batch), hardships.lastAt('stopsMeter', batch)));
    const allowed = Math.max(budget, unavoidable) + (invariants.allowed.concurrency * GRACE_MS) / HOUR;
    const spent = spentBy(clock.now());
    invariants.check('budget', spent <= allowed, `${batch} has spent ${spent.toFixed(2)} node-hours of ${budget}`);
  }

  return {
    started(batch, { deadline, budget }) {
      if (deadline) owe('deadline', batch, clock.now() + durationToMs(deadline));
      if (budget) budgets.set(batch, budget.node_hours ?? budget.cost / PRICE);
    },
    canceled: (batch, items) => owe('cancel', batch, clock.now(), items),
    superseded: (batch) => owe('group', batch, clock.now()),
    retried(batch) {
      duties = duties.filter((duty) => duty.batch !== batch);
    },
    look() {
      duties.forEach(checkDuty);
      for (const [batch, budget] of budgets) checkBudget(batch, budget);
    },
  };
}
