// What a batch owes to being in several workspaces. The other checks see the jobs of them all as one list.
import { HOME, siteOf } from '../../../src/core/base/site.ts';
import { MINUTE } from '../../../src/core/base/time.ts';
import { resultHeads } from '../../../src/core/state/stages.ts';
import { batchOf, isLive } from './jobs.ts';

const ADDRESS = /(?:azureml|wasbs):\/\/\S+/g;
const AT_HOME = /\/(datastore-lake|amlherd\/manifests)\//;
const IDLE_MS = 30 * MINUTE;

/** A new job is the only one of its name, is where the ledger says, and reads the data that was meant. */
export function checkPlace(invariants, azure, job, attempt) {
  const here = azure.workspaceOf(job);
  const ours = azure.jobs().filter(batchOf);
  const double = ours.find((other) => other.name === job.name && azure.workspaceOf(other) !== here);
  invariants.check(1, !double, `${job.name} was created in two workspaces`);
  const isRecorded = !attempt || siteOf(attempt.target) === (here.site ?? HOME);
  invariants.check(2, isRecorded, `${job.name} is in ${here.id.name}, and the ledger has it on ${attempt?.target}`);

  const { inputs, command } = job.body;
  for (const address of [
    ...Object.values(inputs ?? {}).flatMap(({ uri }) => uri ?? []),
    ...(command.match(ADDRESS) ?? []),
  ]) {
    const place = `${here.locate(address)}/`;
    const writer = ours.find(({ name }) => place.includes(`/${name}/`));
    const owner = writer ? azure.workspaceOf(writer) : AT_HOME.test(place) && azure.all[0];
    const isMeant = !owner || place.startsWith(`${owner.account}/`);
    invariants.check('data', isMeant, `${job.name} reads ${address} in ${here.id.name}, and its data is elsewhere`);
  }
}

/** While items have yet to start, a workspace with no trouble of its own is given work, whatever befalls the others. */
export function watchFailover({ plan, clock, azure, records, invariants }, hardships) {
  /** By batch and site: when the workspace last had a job of the batch, or was owed none. */
  const busyAt = new Map();
  const isTarget = ({ site }) =>
    site !== plan.leftOut && plan.document.targets.some(({ workspace }) => workspace === site);

  function isOwed(head) {
    const [first] = resultHeads(head);
    if (head.end || head.halt || !first?.prepared || first.end) return false;
    const begun = records.items(first.id).filter(({ state, attempts }) => state !== 'waiting' || attempts.length > 0);
    // Cancels of items whose pages do not exist yet are only in the head.
    return begun.length < first.total && first.orders.length === 0;
  }

  return {
    look() {
      if (plan.story !== 'regions') return;
      for (const head of records.all('heads')) {
        for (const view of azure.all.filter(isTarget)) {
          const key = `${head.id} ${view.site}`;
          const jobs = view.jobs().filter((job) => batchOf(job) === head.id);
          if (!busyAt.has(key) || !isOwed(head) || jobs.some(isLive) || hardships.hasMet(view))
            busyAt.set(key, clock.now());
          const since = Math.max(busyAt.get(key), ...jobs.map(({ endedAt = 0 }) => endedAt));
          const message = `${view.id.name} is well, and gets none of the waiting items of ${head.id}`;
          invariants.check('failover', clock.now() - since <= IDLE_MS, message);
        }
      }
    },
  };
}
