// What the dashboard draws.
import pLimit from 'p-limit';
import { type ItemName, nameOfItem } from '../../core/batch/ids.ts';
import type { Head } from '../../core/state/head.ts';
import { newRun, resultHeads } from '../../core/state/stages.ts';
import { countItemStates } from '../../core/state/totals.ts';
import { type Leaderboard, type LeaderboardQuery, leaderboardOf } from '../../core/views/overview/leaderboard.ts';
import { type Outlook, type Overview, overviewOf, stageToShow } from '../../core/views/overview/overview.ts';
import { summarize } from '../../core/views/summary.ts';
import { findHead, newestFirst, unfinishedIds } from '../../engine/heads/lookup.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { READS_AT_ONCE, readAllItems, readBegunItems } from './kept-items.ts';

const MOST = { unfinished: 100, itemsToRetry: 1000 };

export async function readOutlook({ ledger, isDriven }: Services): Promise<Outlook> {
  const limit = pLimit(READS_AT_ONCE);
  const ids = newestFirst(await unfinishedIds(ledger)).slice(0, MOST.unfinished);
  const found = await limit.map(ids, (id) => ledger.heads.read(id).catch(skipUnreadable));
  const heads = found.flatMap((head) => (head && !head.end && !head.deleted ? head : []));
  const abandoned = await limit.map(heads, async (head) => ((await isDriven?.(head)) === false ? head.id : []));
  return { unfinished: heads.map(summarize), abandoned: abandoned.flat(), firesSchedules: !isDriven };
}

export async function readOverview(services: Services, reference: string, asked?: string): Promise<Overview> {
  const { ledger, clock, isDriven, studio } = services;
  const batch = await findHead(ledger, reference);
  const { stage, head } = partOf(batch, asked);
  return {
    ...overviewOf(batch, head, await readBegunItems(ledger, head), clock.now()),
    stage,
    isAbandoned: !batch.end && (await isDriven?.(batch)) === false,
    toRetry: await itemsToRetry(ledger, batch),
    studio,
  };
}

export async function readLeaderboard(
  { ledger, clock }: Services,
  reference: string,
  { stage, ...query }: LeaderboardQuery & { stage?: string | undefined },
): Promise<Leaderboard> {
  const { head } = partOf(await findHead(ledger, reference), stage);
  return leaderboardOf(await readAllItems(ledger, head), head, query, head.end?.at ?? clock.now());
}

/** The head whose items are shown: the batch's own, or a stage's. A stage that has not begun has an empty one. */
function partOf(batch: Head, asked: string | undefined): { stage: string | undefined; head: Head } {
  const stage = asked ?? stageToShow(summarize(batch));
  return { stage, head: resultHeads(batch, stage)[0] ?? newRun(batch, batch.id, batch.createdAt) };
}

async function itemsToRetry(ledger: Ledger, batch: Head): Promise<ItemName[] | undefined> {
  if (batch.end || batch.halt) return undefined;
  const names: ItemName[] = [];
  for (const head of resultHeads(batch)) {
    const { failed, canceled } = countItemStates(head);
    // A stage that was ended early has canceled items on pages that were never made.
    if (head.halt || names.length + failed + canceled > MOST.itemsToRetry) return undefined;
    const { items = [] } = failed + canceled > 0 ? await readBegunItems(ledger, head) : {};
    const short = items.filter(({ state }) => state === 'failed' || state === 'canceled');
    names.push(
      ...short.slice(0, MOST.itemsToRetry).map(({ number }) => nameOfItem({ item: number, stage: head.stage?.name })),
    );
  }
  return names;
}
