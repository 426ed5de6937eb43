// An accepted retry is never lost, to a delete or otherwise. A delete leaves neither half a batch nor a job that nobody knows of.
import { batchOf, runsOn } from './jobs.ts';
import { GRACE_MS } from './stopping.ts';

export function watchDeletion({ clock, azure, records, invariants, events }, hardships) {
  const check = (holds, message) => invariants.check('delete', holds, message);
  const retries = [];
  /** By what is wrong: when that was first seen. */
  let seenAt = new Map();

  /** Each of these may hold for a moment, until the sweeper has been. */
  function wrongs() {
    const orphans = azure.jobs().filter((job) => batchOf(job) && runsOn(job) && !records.head(batchOf(job)));
    const halves = records.all('heads').filter(({ id }) => !records.get(`specs/${id}/1`));
    return [
      ...orphans.map(({ name }) => `${name} runs on, and its batch has been deleted`),
      ...halves.map(({ id }) => `${id} has a head and no spec`),
    ];
  }

  return {
    /** `ended` are the items that had ended and were asked for, as they were then. */
    retried: (batch, ended) => retries.push({ batch, ended, opening: records.head(batch)?.opening.number }),

    isSettled: () => wrongs().length === 0 && records.keys('tombstones').length === 0,

    look() {
      // Nobody drives a deleted batch, so only what hinders all batches counts.
      const hinderedAt = hardships.lastAt('holdsUp', undefined);
      seenAt = new Map(wrongs().map((wrong) => [wrong, seenAt.get(wrong) ?? clock.now()]));
      for (const [wrong, at] of seenAt) check(clock.now() - Math.max(at, hinderedAt) <= GRACE_MS, wrong);
    },

    checkEnd() {
      // A batch with a damaged head may be deleted unfinished.
      const isDamaged = (batch) => hardships.hasDamaged(`heads/${batch}`);
      for (const { batch, opening } of retries.filter(({ batch }) => !records.head(batch) && !isDamaged(batch))) {
        const hasEnded = events.some(({ id }) => id === `${batch}/${opening}`);
        check(hasEnded, `A retry of ${batch} was accepted, and the batch was deleted before it had run`);
      }
      for (const { batch, ended } of retries.filter(({ batch }) => records.head(batch)?.end)) {
        const isRerun = ({ number, attempts }) =>
          records.firstItems(batch).find((item) => item.number === number).attempts.length > attempts.length;
        const lost = ended.find((item) => !isRerun(item));
        invariants.check('retry', !lost, `A retry of item ${lost?.number} of ${batch} was accepted, and never run`);
      }
    },
  };
}
