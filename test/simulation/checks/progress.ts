// A batch that makes no progress says why.
import { MINUTE } from '../../../src/core/base/time.ts';
import { summarize } from '../../../src/core/views/summary.ts';
import { jobsOf } from './jobs.ts';

const SILENCE_MS = 30 * MINUTE;

export function watchProgress({ clock, azure, records, invariants }, hardships) {
  /** By batch: when it last gave a reason, or needed none. */
  const explainedAt = new Map();
  return {
    look() {
      for (const head of records.all('heads')) {
        const { id, state, waitingOn, refusals, stuck } = summarize(head);
        const jobs = jobsOf(azure, id);
        const isRunning = jobs.some(({ status }) => status === 'Running');
        if (!explainedAt.has(id) || state !== 'running' || waitingOn || refusals || stuck || isRunning) {
          explainedAt.set(id, clock.now());
        }
        const changes = jobs.map(({ timeline }) => timeline.at(-1).at);
        const since = Math.max(explainedAt.get(id), hardships.lastAt('silences', id), ...changes);
        invariants.check('progress', clock.now() - since <= SILENCE_MS, `${id} stands still, and does not say why`);
      }
    },
  };
}
