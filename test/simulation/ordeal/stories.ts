// What users do in an ordeal. Each story is told with the verbs of `user.ts`, and says how long its jobs run.
import { HOUR, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { PRICES } from '../spread.ts';

const job = { command: 'python train.py', environment: 'azureml:env:1', compute: 'azureml:gpu' };
const grid = (name, total, more) => ({ name, job, matrix: { n: { from: 1, to: total, step: 1 } }, ...more });
const someOf = ({ between }, total) => Array.from({ length: between(1, 3) }, () => between(0, total - 1));

const budgetOf = (hours, isInMoney) => (isInMoney ? { cost: hours * PRICES[0] } : { node_hours: hours });

const STOPPING_EARLY = { metric: { name: 'loss', goal: 'minimize' }, early_stopping: { type: 'median_stopping' } };

export const STORIES = {
  /** Long jobs, and something that must stop them. */
  limits: {
    runMinutes: [60, 150],
    async tell(user, { dice }) {
      const total = dice.between(1, 9);
      const limit = dice.pick([
        { deadline: `${dice.between(5, 40)}m` },
        { budget: budgetOf(dice.pick([0.2, 1]), total % 2 === 1) },
        { group: 'nightly' },
        undefined,
      ]);
      const id = await user.start(grid('long', total, { ...limit, ...(dice.chance(0.3) && STOPPING_EARLY) }));
      await user.wait(30 * MINUTE);
      if (limit?.group) await user.supersede(id, grid('newer', 1, { ...limit, deadline: '5m' }));
      if (limit) return;
      if (dice.chance(0.4)) {
        await user.cancel(id, someOf(dice, total));
        await user.wait(40 * MINUTE);
      }
      await user.cancel(id);
    },
  },

  /** More items than the workspaces hold at once, so that work must go on flowing to those that are well. */
  regions: {
    runMinutes: [10, 40],
    failing: 0.15,
    async tell(user, { dice }) {
      const total = dice.between(8, 20);
      const budget = dice.chance(0.3) && { budget: budgetOf(dice.pick([1, 2]), dice.chance(0.7)) };
      const metric = dice.chance(0.3) && { metric: STOPPING_EARLY.metric };
      const id = await user.start(grid('spread', total, { tolerate: total, ...budget, ...metric }));
      await user.wait(HOUR);
      if (dice.chance(0.3)) await user.cancel(id, dice.chance(0.5) ? someOf(dice, total) : undefined);
      await user.wait(HOUR);
      // A retry would begin a fresh budget.
      if (!budget && dice.chance(0.4)) await user.retry(id, dice.chance(0.5) ? someOf(dice, total) : undefined);
      if (!dice.chance(0.2)) return;
      await user.awaitEnd(id);
      await user.delete(id, { jobs: {} });
    },
  },

  /** Batches compete for one capped compute. */
  caps: {
    runMinutes: [1, 8],
    isCapped: true,
    mayDamage: ['seatings'],
    async tell(user, { dice }) {
      const first = await user.start(grid('first', dice.between(2, 5)));
      await user.wait(5 * MINUTE);
      await user.start(grid('second', dice.between(1, 3)));
      await user.wait(10 * MINUTE);
      if (dice.chance(0.3)) await user.cancel(first);
    },
  },

  /** A batch draws on an earlier one, some of whose jobs may be gone. Two of its items are alike. */
  reuse: {
    runMinutes: [1, 2],
    failing: 0.1,
    async tell(user, { dice, azure }) {
      const earlier = await user.start(grid('earlier', 3));
      await user.awaitEnd(earlier);
      const names = azure.jobs().flatMap(({ name }) => (name.startsWith(earlier) && dice.chance(0.5) ? name : []));
      if (dice.chance(0.7)) await user.delete(earlier, { jobs: { names }, keepRecord: dice.chance(0.8) });
      await user.wait(20 * MINUTE);
      await user.start({ name: 'later', job, matrix: { n: [1, 2, 3, 4, 1] }, reuse: true });
    },
  },

  /** Deletes race retries and repeated starts, before the batch has ended and after. */
  deletion: {
    runMinutes: [1, 2],
    failing: 0.6,
    async tell(user, { dice }) {
      const document = grid('doomed', dice.between(1, 3));
      const id = await user.start(document);
      const remove = () => user.delete(id, dice.chance(0.4) ? { jobs: {} } : {});
      const rivals = [() => user.retry(id), () => user.retry(id), () => user.start(document), remove];
      const race = (...acts) => Promise.all(acts.map((act) => user.wait(SECOND).then(act)));
      if (dice.chance(0.3)) await user.wait(MINUTE).then(() => race(() => user.cancel(id), remove));
      for (let round = dice.between(1, 2); round > 0; round--) {
        await user.awaitEnd(id);
        await race(remove, dice.pick(rivals), dice.pick(rivals));
      }
    },
  },

  /** Two people adopt the same failed jobs. */
  adoption: {
    runMinutes: [1, 10],
    prepare({ azure, dice, invariants }) {
      for (let at = dice.between(1, 3); at > 0; at--) {
        invariants.adopted.add(azure.addJob(`old-${at}`, { experimentName: 'old' }, scripts.exits()).name);
      }
    },
    async tell(user, { dice }) {
      const adopt = (name) => user.start({ name, adopt: { experiment: 'old' } });
      await Promise.all([adopt('one'), user.wait(dice.pick([0, SECOND, MINUTE])).then(() => adopt('other'))]);
    },
  },

  /** Retries change what the first stage came to, after the later ones have ended and while they run. */
  stages: {
    runMinutes: [1, 6],
    failing: 0.2,
    async tell(user, { dice }) {
      const total = dice.between(2, 5);
      const metric = dice.chance(0.5) && { metric: STOPPING_EARLY.metric };
      const id = await user.start(grid('staged', total, { tolerate: 9, ...metric, reuse: dice.chance(0.2) }));
      for (let round = dice.between(1, 3); round > 0; round--) {
        await (dice.chance(0.4) ? user.awaitEnd(id) : user.wait(25 * MINUTE));
        await user.retry(id, dice.chance(0.5) ? someOf(dice, total) : undefined);
      }
    },
  },

  /** Finished pages go onto a shelf and orders are forgotten. Then more orders bring the pages back. */
  shelves: {
    runMinutes: [1, 1],
    failing: 0.2,
    mayDamage: ['shelves', 'shelves'],
    async tell(user, { dice }) {
      const total = dice.between(9, 13);
      const id = await user.start(grid('shelved', total));
      if (dice.chance(0.5)) await user.cancel(id, dice.chance(0.5) ? someOf(dice, total) : undefined);
      for (let round = dice.between(1, 2); round > 0; round--) {
        await (dice.chance(0.7) ? user.awaitEnd(id) : user.wait(5 * MINUTE));
        await user.wait(10 * MINUTE);
        await user.retry(id, dice.chance(0.7) ? someOf(dice, total) : undefined);
      }
    },
  },
};
