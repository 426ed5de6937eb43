// Writes down what succeeded, for the batch's `then` job, and lets that job start.

import { OutputFinder } from '../../azureml/results/output-places.ts';
import { putText, within } from '../../azureml/storage/blob-upload.ts';
import { DEFAULT_DATASTORE, openDatastore } from '../../azureml/storage/datastore.ts';
import { own } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import { randomText } from '../../core/base/random.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { addressOf, bestNames, manifestPath } from '../../core/batch/given-files.ts';
import type { Job } from '../../core/job/job.ts';
import { halt } from '../../core/loop/control.ts';
import type { Head } from '../../core/state/head.ts';
import { countPages, THEN_PAGE } from '../../core/state/page.ts';
import { isSealed, offer } from '../../core/state/then.ts';
import { viewItem, viewLeader } from '../../core/views/item.ts';
import type { ItemView } from '../../core/views/types.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { bestMistakes } from '../../spec/batch/then-checks.ts';
import { problemAt } from '../../spec/document/places.ts';
import { changePage, readPage } from '../pages.ts';
import { readSpec } from '../revisions.ts';
import type { Services } from '../services.ts';
import type { Report } from './task.ts';

export async function manifest({ ledger, connect, random }: Services, head: Head): Promise<Report> {
  const spec = await readSpec(ledger, head.id, head.revision);
  const isWritten = (await readPage(ledger, head, THEN_PAGE)).manifest?.opening === head.opening.number;
  if (!spec.then || !isSealed(head) || head.halt || isWritten) return {};
  try {
    const { connection } = await connect(head.workspace);
    const finder = new OutputFinder(connection);
    const best = await bestFor(spec.then, spec, head, finder);
    // Each run writes a file of its own, so that a late one cannot touch the file that a job is reading.
    const path = manifestPath(head.id, `${head.opening.number}-${randomText(random, 8)}`);
    const blob = within(await openDatastore(connection, DEFAULT_DATASTORE), path);
    await putText(connection, blob, linesOf(ledger, head, spec, finder));
    await changePage(ledger, head, THEN_PAGE, (page) => offer(page, head, { ...best, manifest: addressOf(path) }));
  } catch (error) {
    if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
    const reason = `The "then" job cannot start. ${error.message} ${error.remedy}`;
    await ledger.heads.update(head.id, (latest) => {
      if (latest?.opening.number === head.opening.number && !latest.end) halt(latest, { reason, verdict: 'failed' });
      return latest;
    });
  }
  return {};
}

/** Gives the manifest a page of items at a time. */
async function* linesOf(ledger: Ledger, head: Head, spec: Batch, finder: OutputFinder): AsyncGenerator<string> {
  for (let page = 0; page < countPages(head.total); page++) {
    const { items } = await readPage(ledger, head, page);
    const succeeded = items.filter(({ state }) => state === 'succeeded');
    yield (await Promise.all(succeeded.map((item) => lineOf(viewItem(item, head), spec, finder)))).join('');
  }
}

/** A checkpoint output is left out, since every attempt wrote to it. */
async function lineOf(succeeded: ItemView, { checkpoint = [] }: Batch, finder: OutputFinder): Promise<string> {
  const { item, jobLabel, params, metric, also, outputs, attempts } = succeeded;
  const whole = Object.fromEntries(Object.entries(outputs).filter(([name]) => !checkpoint.includes(name)));
  const line = {
    item,
    job: attempts.at(-1)?.job,
    jobLabel,
    params,
    metric,
    also,
    outputs: await finder.findAll(whole),
  };
  return `${JSON.stringify(line)}\n`;
}

async function bestFor(then: Job, spec: Batch, head: Head, finder: OutputFinder): Promise<Params> {
  const [leader] = head.steering?.leaders.map((each) => viewLeader(each, head)) ?? [];
  const known = leader && describeBest(leader);
  const best: Params = {};
  for (const name of bestNames(then)) {
    const value = own(known, name);
    if (value === undefined) {
      const why = leader ? `item ${leader.item}, the best, has none` : 'no item succeeded with a value of the metric';
      const remedy = 'Correct it, and retry the batch with --file.';
      throw new Problem('invalid', { code: 'no_best', message: `It needs ${name}, and ${why}.`, remedy });
    }
    best[name] = name.startsWith('best.outputs.') ? await finder.find(value) : value;
  }
  const [mistake] = bestMistakes(spec, then, best);
  if (mistake) throw problemAt(spec, mistake);
  return best;
}

/** The best item, with its parameters as they ran. Its metric is the figure that won: with `mean_over`, the mean. */
function describeBest({ item, metric, group, params, outputs, attempts }: ItemView): Params {
  const under = (prefix: string, values: Params): [string, string][] =>
    Object.entries(values).map(([name, value]) => [`best.${prefix}${name}`, value]);
  const last = attempts.at(-1);
  return Object.fromEntries([
    ...under('', { item: String(item), metric: String(group?.mean ?? metric), job: last?.job ?? '' }),
    ...under('params.', { ...params, ...last?.overrides?.params }),
    ...under('outputs.', outputs),
  ]);
}
