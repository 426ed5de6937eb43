// Invariant 1 for packed items. It is judged by what the simulated runners begin, and by what they write in their journals.
import { batchIdOf, parseJobName } from '../../../src/core/batch/ids.ts';
import { isPackJob, orderOf } from '../../support/doubles/simulated-pack.ts';
import { isLive } from './jobs.ts';

export const itemsOf = ({ body }) =>
  isPackJob(body) ? orderOf(body).items.map(({ item }) => item) : [Number(body.tags.amlherd_item)];

function reportsOf(azure, job) {
  const lines = `${azure.blob(`azureml-blobstore/amlherd/packs/${job}/journal.jsonl`) ?? ''}`.split('\n');
  return lines.flatMap((line) => (line ? JSON.parse(line) : []));
}

/** What a pack's runner last said of an item: `began`, `ended`, `interrupted` or nothing. */
export const lastReport = (azure, job, item) => reportsOf(azure, job).findLast((report) => report.item === item);

export function mayYetRun(azure, job, item) {
  const last = lastReport(azure, job, item);
  return last ? last.event === 'began' : !reportsOf(azure, job).some(({ event }) => event === 'closed');
}

export class PackedItems {
  /** Each start of an item by a runner. */
  runs = [];
  #invariants;
  #azure;
  #records;

  constructor(invariants, azure, records) {
    this.#invariants = invariants;
    this.#azure = azure;
    this.#records = records;
  }

  /** The record of a pack's job. */
  attemptOf({ name }) {
    const packs = this.#records.all(`pages/${parseJobName(name).batch}`).flatMap(({ packs = [] }) => packs);
    return packs.flatMap(({ attempts }) => attempts).find(({ job }) => job === name);
  }

  began({ name, pack, variables }) {
    const check = (holds, message) => this.#invariants.check('packs', holds, message);
    const run = { name, pack, batch: parseJobName(pack).batch, item: Number(variables.AMLHERD_ITEM) };
    const stored = this.#records.items(run.batch).find(({ number }) => number === run.item);
    const attempt = stored?.attempts[variables.AMLHERD_ATTEMPT - 1];
    check(!stored || attempt?.job === pack, `${pack} began ${name}, which the ledger has in ${attempt?.job}`);

    for (const earlier of this.runs.filter(({ batch, item }) => batch === run.batch && item === run.item)) {
      const { event, exitCode } = lastReport(this.#azure, earlier.pack, run.item);
      const job = this.#azure.jobs().find(({ name }) => name === earlier.pack);
      check(earlier.name !== name, `${name} was begun by ${earlier.pack}, and again by ${pack}`);
      check(event !== 'began' || !isLive(job), `${name} began while ${earlier.name} was running`);
      const isAsked = this.#invariants.rerun.has(run.item) || this.#wasCanceled(stored, earlier.pack);
      check(exitCode !== 0 || isAsked, `${name} repeats ${earlier.name}, whose success was reported`);
    }
    this.runs.push(run);
  }

  /** A cancel does not wait for a journal that cannot be read, and the retry that follows it asks for the item. */
  #wasCanceled(item, pack) {
    return item?.attempts.some(({ job, cancel, end }) => job === pack && cancel && end?.failure?.cause === 'canceled');
  }

  /** Every run is an attempt in the ledger, which ended as its report says. */
  checkEnd(batch) {
    for (const { name, pack, item, batch: id } of this.runs.filter((run) => batchIdOf(run.batch) === batch)) {
      const stored = this.#records.items(id).find(({ number }) => number === item);
      const attempt = stored.attempts.find(({ job }) => job === pack);
      this.#invariants.check('packs', attempt, `${name} ran in ${pack}, and was withdrawn`);
      const isLost = lastReport(this.#azure, pack, item).exitCode === 0 && attempt?.end?.failure;
      this.#invariants.check('packs', !isLost || this.#wasCanceled(stored, pack), `The success of ${name} was lost`);
    }
  }
}
