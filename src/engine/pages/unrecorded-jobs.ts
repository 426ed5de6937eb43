// Stops and meters a batch's jobs when the ledger cannot take note of it: a page is damaged, or nothing can be written.

import { batchOf, type Found, factsOf } from '../../azureml/jobs/jobs.ts';
import { asProblem, type Failed } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { sum } from '../../core/base/objects.ts';
import { HOME, siteOf } from '../../core/base/site.ts';
import { batchIdOf, jobName } from '../../core/batch/ids.ts';
import { otherSites } from '../../core/batch/targets.ts';
import type { Spending } from '../../core/loop/unreadable-pages.ts';
import type { Head } from '../../core/state/head.ts';
import { type Attempt, type Item, isTerminal } from '../../core/state/item.ts';
import { jobsOn, liveJobs, membersByPack, packName } from '../../core/state/page-jobs.ts';
import { pagesWhere } from '../../core/state/shelves.ts';
import { nodeMsOf } from '../../core/state/use.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import type { Services } from '../services.ts';
import { makePage, readPage } from './pages.ts';

/** A pack that is refused, or finds no seat, leaves a gap in its page's numbers. */
const MAX_PACK_GAP = 10;

export const pagesWithJobs = (head: Head): number[] =>
  pagesWhere(head, (tally, page) => tally?.live || tally?.unreadable || page in head.grants);

/** Gives the jobs that were live, and have been sent a cancel. Throws if Azure does not tell of them all. */
export async function cancelUnrecorded(
  services: Services,
  head: Head,
  pages: number[],
  isWanted: (item: number) => boolean = () => true,
): Promise<string[]> {
  const live: string[] = [];
  let trouble: Failed | undefined;
  const stop = async (found: Found, { jobs }: Workspace): Promise<void> => {
    const { status } = factsOf(found);
    if (isTerminal(status)) return;
    live.push(found.name);
    const reply = status === 'CancelRequested' ? undefined : await jobs.cancel(found.name);
    if (reply?.kind === 'failed') trouble = reply;
  };
  for (const page of pages) trouble = (await visitJobs(services, head, page, stop, isWanted)).trouble ?? trouble;
  if (trouble) throw asProblem(trouble);
  return live;
}

/** What a page's jobs have spent, by Run History. A job that was queued when it was last recorded may be running now. */
export async function meterUnrecorded(services: Services, head: Head, page: number): Promise<Spending> {
  const spending = { at: services.clock.now(), nodeMs: 0, nodes: 0 };
  const { ended } = await visitJobs(services, head, page, async (found, { history }) => {
    const { nodes = 1 } = factsOf(found);
    const { startedAt, endedAt } = await history.times(found.name);
    if (startedAt === undefined) return;
    // What an adopted job spent before its batch began is not the batch's.
    spending.nodeMs += nodes * Math.max(0, (endedAt ?? spending.at) - Math.max(startedAt, head.createdAt));
    if (endedAt === undefined) spending.nodes += nodes;
  });
  return { ...spending, nodeMs: spending.nodeMs + sum(ended, (attempt) => nodeMsOf(attempt, spending.at)) };
}

/** Fetches each of a page's jobs that is not known to have ended. Gives the attempts that are, and any failed request. */
async function visitJobs(
  { ledger, connect }: Services,
  head: Head,
  number: number,
  visit: (job: Found, workspace: Workspace) => Promise<void>,
  isWanted: (item: number) => boolean = () => true,
): Promise<{ ended: Attempt[]; trouble: Failed | undefined }> {
  const home = await connect(head.workspace);
  let trouble: Failed | undefined;

  /** Says whether there is a job of that name, in any of these workspaces. */
  const fetch = async (
    name: string,
    isAdopted: boolean,
    sites = [HOME, ...otherSites(head.policy)],
  ): Promise<boolean> => {
    const isIn = async (workspace: Workspace): Promise<boolean> => {
      const found = await workspace.jobs.get(name);
      if (found.kind === 'failed') trouble = found;
      if (found.kind === 'found' && (isAdopted || batchOf(found) === batchIdOf(head.id))) await visit(found, workspace);
      return found.kind === 'found';
    };
    return (await Promise.all(sites.map((site) => isIn(home.at(site))))).includes(true);
  };

  /** A job's name follows from its item and attempt, so the jobs of a lost page can be found. A refused one leaves a gap. */
  const fetchByName = async ({ number, attempts }: Item): Promise<void> => {
    for (const { job } of attempts) await fetch(job, true);
    for (let attempt = attempts.length + 1, gaps = 0; gaps < 2 + (head.policy.targets?.length ?? 0); attempt++) {
      gaps = (await fetch(jobName(head.id, number, attempt), false)) ? 0 : gaps + 1;
    }
  };

  /** Which items a lost page's packs hold is not known, so all of them count. */
  const fetchPacks = async (): Promise<void> => {
    for (let pack = 1, gaps = 0; gaps < MAX_PACK_GAP; pack++) {
      gaps = (await fetch(packName(head.id, number, pack), false)) ? 0 : gaps + 1;
    }
  };

  const page = await readPage(ledger, head, number).catch(skipUnreadable);
  const items = (page ?? (await makePage(ledger, head, number))).items.filter((item) => isWanted(item.number));
  const members = membersByPack({ items });
  const packs = page?.packs?.filter((pack) => members.has(pack.attempts[0].job) || items.length === page.items.length);
  await Promise.all(
    page
      ? liveJobs({ items, packs }).map(({ item, attempt }) =>
          fetch(attempt.job, head.adopts === true && item.attempts.length === 1, [siteOf(attempt.target)]),
        )
      : [...items.map(fetchByName), head.policy.pack && items.length > 0 && fetchPacks()],
  );
  const ended = jobsOn({ items, packs }).filter(({ end, reusedFrom }) => end && !reusedFrom);
  return { ended, trouble };
}
