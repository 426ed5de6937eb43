// A Bayesian search chooses its points by which results came first, so a second run would not choose the same ones, and
// would find nothing to reuse. It is therefore given the points of the earlier run before it chooses any.

import type { Batch } from '../../core/batch/batch.ts';
import { layoutOf } from '../../core/batch/layout.ts';
import type { Head } from '../../core/state/head.ts';
import type { Item } from '../../core/state/item.ts';
import { pageOf } from '../../core/state/page.ts';
import { countItemStates } from '../../core/state/totals.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { digest } from '../../support/digest.ts';
import { changePage } from '../pages/pages.ts';
import type { Services } from '../services.ts';
import { readWholeSpec } from '../specs/revisions.ts';
import { earlierIds, skipLost } from './earlier-jobs.ts';
import { findReusable } from './reuse.ts';

/**
 * Call it before jobs are reused. Of the runs of this search whose jobs can be reused, it draws on the one that got
 * furthest. A point whose job cannot be reused, because its code or data has changed, is chosen afresh.
 */
export async function inheritTrials(services: Services, head: Head, spec: Batch): Promise<void> {
  if (!spec.reuse || spec.search?.method !== 'bayesian') return;
  const { ledger } = services;
  const runs = await earlierRuns(ledger, head, spec);
  const reusable = runs.length > 0 ? await findReusable(services, head, spec) : undefined;
  if (!reusable) return;
  const pointOf = ({ number }: Item): number => Math.floor(number / layoutOf(spec).repeats.length);

  for (const run of runs) {
    const trials = await trialsOf(ledger, run, spec);
    for (const page of new Set(trials.map(({ number }) => pageOf(number)))) {
      const ofPage = trials.filter(({ number }) => pageOf(number) === page);
      await reusable.check(ofPage);
      reusable.takeOver(ofPage);
    }
    // The folds of a point share its parameters, also those that must run again.
    const points = new Set(trials.filter(({ state }) => state === 'succeeded').map(pointOf));
    if (points.size === 0) continue;
    const kept = new Map(trials.filter((trial) => points.has(pointOf(trial))).map((trial) => [trial.number, trial]));
    for (const page of new Set([...kept.keys()].map(pageOf))) {
      await changePage(ledger, head, page, ({ items }) => {
        for (const item of items) {
          const trial = kept.get(item.number);
          if (!trial || item.attempts.length > 0) continue;
          item.params = trial.params;
          delete item.undecided;
        }
      });
    }
    return;
  }
}

/** Another seed asks for other points, and so is another search. */
function searchOf({ jobs, matrix = {}, rows, exclude, search, metric }: Batch): string {
  const settings = { ...search, count: undefined, initial: undefined };
  return digest({ jobs: jobs.length, matrix, rows, exclude, settings, folds: metric?.mean_over });
}

/** Those with the most successes come first. A record that cannot be read only means one run fewer. */
async function earlierRuns(ledger: Ledger, head: Head, spec: Batch): Promise<Head[]> {
  const search = searchOf(spec);
  const runs: Head[] = [];
  for await (const id of earlierIds(ledger, head)) {
    const other = await ledger.heads.read(id).catch(skipUnreadable);
    if (!other?.steering?.adapts || other.deleted) continue;
    const theirs = await readWholeSpec(ledger, id, other.revision).catch(skipLost);
    if (theirs && searchOf(theirs) === search) runs.push(other);
  }
  return runs.sort((a, b) => countItemStates(b).succeeded - countItemStates(a).succeeded);
}

/** The decided items of a run, as new items with the numbers that they have in `spec`. */
async function trialsOf(ledger: Ledger, run: Head, spec: Batch): Promise<Item[]> {
  const { length, repeats } = layoutOf(spec);
  const [perJobThen, perJobNow] = [run.total / spec.jobs.length, length * repeats.length];
  const trials: Item[] = [];
  for (const page of await ledger.pages(run.id).list()) {
    const { items = [] } = (await ledger.pages(run.id).read(page).catch(skipUnreadable)) ?? {};
    for (const { number, params, template, undecided } of items) {
      const place = number % perJobThen;
      if (undecided || number >= run.total || place >= perJobNow) continue;
      trials.push({ number: template * perJobNow + place, params, template, state: 'waiting', attempts: [] });
    }
  }
  return trials;
}
