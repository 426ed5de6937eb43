// A cancel, a deadline and a budget stop the spending, by the workspace's clock and the workspace's node-hours.

import { sum } from '../../../src/core/base/objects.ts';
import { durationToMs, HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { summarize } from '../../../src/core/views/summary.ts';
import { isPackJob } from '../../support/doubles/simulated-pack.ts';
import { PRICES } from '../spread.ts';
import { jobsOf, runsOn } from './jobs.ts';
import { itemsOf, mayYetRun } from './packs.ts';

/** From when a job should stop, and can be canceled, until Azure has its cancel. Three polls of five minutes. */
export const GRACE_MS = 15 * MINUTE;

export function watchStopping({ clock, azure, records, invariants }, hardships) {
  /** Each says that a batch's jobs, or those of some items, must stop from some time on. */
  let duties = [];
  const budgets = new Map();
  const owe = (promise, batch, at, items) => duties.push({ promise, batch, at, items });
  const uncancelableAt = (batch, job) => {
    const lastAt = (effect) => hardships.lastAt(effect, batch, azure.workspaceOf(job));
    return Math.max(lastAt('stopsCancels'), Math.min(lastAt('losesTrack'), lastAt('hidesJobs')));
  };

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
      const since = Math.max(dueAt, uncancelableAt(batch, job), job.createdAt);
      const isLate = clock.now() - since > GRACE_MS;
      invariants.check(promise, !isLate, `${job.name} runs on, and was to stop at ${new Date(at).toISOString()}`);
    }
  }

  /**
   * Once the budget is spent, a job may spend more only while it cannot be stopped. The slack is what the batch's slots can
   * spend in the grace.
   */
  function checkBudget(batch, { cost, node_hours: limit = cost }) {
    if (hardships.pair().some(({ hidesTimes }) => hidesTimes)) return;
    const rates = azure.all.map((_, at) => (cost ? PRICES[at] : 1));
    const jobs = unnamedJobs(batch);
    const spentOn = (job, time) => {
      const { startedAt = time, endedAt = time } = job;
      return (
        (rates[azure.all.indexOf(azure.workspaceOf(job))] * Math.max(0, Math.min(endedAt, time) - startedAt)) / HOUR
      );
    };
    const spentBy = (time) => sum(jobs, (job) => spentOn(job, time));
    const spent = spentBy(clock.now());
    if (spent <= limit) return;

    let spentAt = clock.now();
    for (let step = 2 ** 30; step >= 1; step /= 2) if (spentBy(spentAt - step) >= limit) spentAt -= step;
    const blindUntil = Math.max(spentAt, hardships.lastAt('stopsMeter', batch));
    const unavoidable = sum(jobs, (job) => spentOn(job, Math.max(blindUntil, uncancelableAt(batch, job))));
    const slack = (invariants.allowed.concurrency * Math.max(...rates) * GRACE_MS) / HOUR;
    const amount = `${spent.toFixed(2)} ${cost ? 'USD' : 'node-hours'}`;
    invariants.check('budget', spent <= unavoidable + slack, `${batch} has spent ${amount} of ${limit}`);
  }

  return {
    started(batch, { deadline, budget }) {
      if (deadline) owe('deadline', batch, clock.now() + durationToMs(deadline));
      if (budget) budgets.set(batch, budget);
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
