// What the invariants come to for a `then` job: it succeeds at most once for each ending, starts only after the items
// are within tolerance, and counts in the verdict.
import { batchIdOf, isThenId } from '../../../src/core/batch/ids.ts';

const toleratedBy = ({ policy: { tolerate }, total }) => (typeof tolerate === 'number' ? tolerate : total / 2);

export class ThenJobs {
  /** By job name: the ending that it was for, and the jobs that had succeeded by then. */
  #started = new Map();
  #check;
  #records;

  constructor(invariants, records) {
    this.#check = (...args) => invariants.check(...args);
    this.#records = records;
    records.onStored('pages', (page, before, key) => isThenId(key.split('/')[1]) && this.#stored(page, before, key));
  }

  #successes(batch) {
    return this.#records
      .items(batch)
      .flatMap(({ state, attempts }) => (state === 'succeeded' ? attempts.at(-1).job : []));
  }

  /** An attempt starts when it is recorded: from then on it must become a job, whatever else happens. */
  #stored({ items: [{ attempts }] }, before, key) {
    const batch = batchIdOf(key.split('/')[1]);
    const head = this.#records.head(batch);
    for (const { job } of attempts.slice(before ? before.items[0].attempts.length : 0)) {
      const good = this.#records
        .items(batch)
        .filter(({ state }) => state === 'succeeded' || state === 'stopped').length;
      this.#check(3, head.total - good <= toleratedBy(head), `${job} started with ${good} of ${head.total} items done`);
      const open = this.#records
        .items(batch)
        .find(({ state, attempts }) => /waiting|active/.test(state) && !attempts.at(-1)?.cancel);
      this.#check(3, !open, `${job} started while item ${open?.number} was ${open?.state}`);
      this.#started.set(job, { opening: head.opening.number, successes: this.#successes(batch) });
    }
  }

  checkEnd(head, summary, events, jobs) {
    if (!summary.then) return;
    const merged = jobs
      .filter(({ status, body }) => status === 'Completed' && body.tags?.amlherd_batch === head.id)
      .flatMap(({ name }) => (this.#started.has(name) ? { name, ...this.#started.get(name) } : []));
    const openings = new Set(merged.map(({ opening }) => opening));
    this.#check(1, openings.size === merged.length, 'The merge succeeded twice for one ending');

    for (const { id, data } of events.filter(({ data }) => data.id === head.id && data.state === 'succeeded')) {
      const isMerged = merged.some(({ name }) => name === data.then.job);
      this.#check(3, isMerged, `${id} was announced as succeeded, and its merge had not completed`);
    }
    // A stray that completes while the merge runs is the one success that a manifest may lack.
    const wasStray = (job) =>
      jobs.find(({ name }) => name === job).timeline.some(({ status }) => status === 'CancelRequested');
    const { successes = [] } = merged.find(({ name }) => name === summary.then.job) ?? {};
    const now = this.#successes(head.id);
    const isCurrent =
      successes.every((job) => now.includes(job)) && now.every((job) => successes.includes(job) || wasStray(job));
    this.#check(3, summary.state !== 'succeeded' || isCurrent, 'The batch succeeded on a merge of other results');
  }
}
