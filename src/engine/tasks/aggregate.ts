import { errorInWords } from '../../core/base/problem.ts';
import type { News, Outcome } from '../../core/loop/news.ts';
import { type NextStep, nextStep } from '../../core/loop/round.ts';
import { enforceLimits } from '../../core/loop/safeguards.ts';
import { noteUnrecordedSpending } from '../../core/loop/unreadable-pages.ts';
import { instanceId } from '../../core/state/head.ts';
import { parseJobName } from '../../core/state/item.ts';
import { type Page, pageOf } from '../../core/state/page.ts';
import type { Versioned } from '../../ledger/table.ts';
import { isUnreadable } from '../../ledger/unreadable.ts';
import { newsOf, readStoredPages } from '../pages.ts';
import type { Services } from '../services.ts';
import { emptyShelves, fillShelves } from '../shelves.ts';
import { cancelUnrecorded, meterUnrecorded, pagesWithJobs } from '../unrecorded-jobs.ts';

export interface AggregateInput {
  batch: string;
  instance: string;
  /** What the tasks of the last wave reported. */
  outcomes: Outcome[];
  /** How many rounds in a row have met a failure. */
  failures?: number;
}

/** After this many failed rounds, the ledger's trouble is no passing one. */
const LASTING_FAILURES = 3;

/** Counts the pages that the last wave visited, and stores the next step in the head before anyone takes it. */
export async function aggregate(services: Services, input: AggregateInput): Promise<NextStep> {
  try {
    return await takeRound(services, input);
  } catch (error) {
    await Promise.allSettled([
      showTrouble(services, input.batch, errorInWords(error)),
      (input.failures ?? 0) >= LASTING_FAILURES && keepLimits(services, input.batch),
    ]);
    throw error;
  }
}

async function takeRound(
  { ledger, clock }: Services,
  { batch, instance, outcomes }: AggregateInput,
): Promise<NextStep> {
  const unreadable: News['unreadable'] = [];
  const read = (number: number): Promise<Versioned<Page>[]> =>
    readStoredPages(ledger, batch, [number]).catch((error) => {
      if (!isUnreadable(error)) throw error;
      unreadable.push({ number, problem: errorInWords(error) });
      return [];
    });
  const stored = (await Promise.all([...new Set(outcomes.flatMap(({ page }) => page ?? []))].map(read))).flat();
  const hinted = (await ledger.hints(batch).list()).map((job) => pageOf(parseJobName(job)?.item ?? 0));

  let step: NextStep = { kind: 'done' };
  await ledger.heads.update(batch, async (head) => {
    step = { kind: 'done' };
    if (!head || head.deleted || instanceId(head) !== instance) return undefined;
    await emptyShelves(ledger, head);
    const now = clock.now();
    step = nextStep(head, { outcomes, pages: newsOf(stored, head, now), unreadable, hinted }, now);
    await fillShelves(ledger, head);
    return head;
  });
  return step;
}

async function showTrouble({ ledger, log }: Services, batch: string, message: string): Promise<void> {
  log?.({ event: 'task.troubled', batch, task: 'aggregate', message });
  await ledger.heads.update(batch, (head) =>
    head && !head.end ? { ...head, troubles: { aggregate: message } } : undefined,
  );
}

/** A cancel, a deadline or a budget stops the spending even when no round can be stored, as on a full disk. */
export async function keepLimits(services: Services, batch: string): Promise<void> {
  const head = await services.ledger.heads.read(batch);
  if (!head || head.end) return;
  for (const page of head.policy.budget && !head.halt ? pagesWithJobs(head) : []) {
    noteUnrecordedSpending(head, page, await meterUnrecorded(services, head, page));
  }
  head.meteredAt = services.clock.now();
  enforceLimits(head, head.meteredAt);
  if (head.halt) await cancelUnrecorded(services, head, pagesWithJobs(head));
}
