// Stops a batch's jobs when the ledger cannot take note of it: a page is damaged, or nothing can be written.

import { batchOf, factsOf } from '../azureml/jobs/jobs.ts';
import { asProblem, type Failed } from '../azureml/transport/reply.ts';
import type { Head } from '../core/state/head.ts';
import { type Item, isTerminal, jobName, liveAttempts } from '../core/state/item.ts';
import { pagesWhere } from '../core/state/then.ts';
import { skipUnreadable } from '../ledger/unreadable.ts';
import { makePage, readPage } from './pages.ts';
import type { Services } from './services.ts';

export const pagesWithJobs = (head: Head): number[] =>
  pagesWhere(head, (tally, page) => tally?.live || tally?.unreadable || page in head.grants);

/** Gives the jobs that were live, and have been sent a cancel. Throws if Azure does not tell of them all. */
export async function cancelUnrecorded(
  { ledger, connect }: Services,
  head: Head,
  pages: number[],
  isWanted: (item: number) => boolean = () => true,
): Promise<string[]> {
  const { jobs } = await connect(head.workspace);
  const live: string[] = [];
  let trouble: Failed | undefined;

  /** Says whether there is a job of that name. */
  const stop = async (name: string, isAdopted: boolean): Promise<boolean> => {
    const found = await jobs.get(name);
    if (found.kind === 'failed') trouble = found;
    if (found.kind !== 'found') return false;
    const { status } = factsOf(found);
    if (isTerminal(status) || !(isAdopted || batchOf(found) === head.id)) return true;
    live.push(name);
    const reply = status === 'CancelRequested' ? undefined : await jobs.cancel(name);
    if (reply?.kind === 'failed') trouble = reply;
    return true;
  };

  /** A job's name follows from its item and attempt, so the jobs of a lost page can be found. A refused one leaves a gap. */
  const stopByName = async ({ number, attempts }: Item): Promise<void> => {
    for (const { job } of attempts) await stop(job, true);
    for (let attempt = attempts.length + 1, gaps = 0; gaps < 2; attempt++) {
      gaps = (await stop(jobName(head.id, number, attempt), false)) ? 0 : gaps + 1;
    }
  };

  for (const number of pages) {
    const page = await readPage(ledger, head, number).catch(skipUnreadable);
    const items = (page ?? (await makePage(ledger, head, number))).items.filter((item) => isWanted(item.number));
    await Promise.all(
      page
        ? liveAttempts(items).map(({ item, attempt }) =>
            stop(attempt.job, head.adopts === true && item.attempts.length === 1),
          )
        : items.map(stopByName),
    );
  }
  if (trouble) throw asProblem(trouble);
  return live;
}
