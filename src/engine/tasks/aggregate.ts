import { errorInWords } from '../../core/base/problem.ts';
import { parseJobName } from '../../core/batch/ids.ts';
import type { News, Outcome } from '../../core/loop/news.ts';
import { type NextStep, nextStep } from '../../core/loop/round.ts';
import { enforceLimits } from '../../core/loop/safeguards.ts';
import { noteUnrecordedSpending } from '../../core/loop/unreadable-pages.ts';
import { type Head, instanceId } from '../../core/state/head.ts';
import { type Page, pageOf } from '../../core/state/page.ts';
import { openRuns } from '../../core/state/stages.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Versioned } from '../../ledger/table.ts';
import { isUnreadable } from '../../ledger/unreadable.ts';
import { newsOf, readStoredPages } from '../pages/pages.ts';
import { emptyShelves, fillShelves } from '../pages/shelves.ts';
import { cancelUnrecorded, meterUnrecorded, pagesWithJobs } from '../pages/unrecorded-jobs.ts';
import type { Services } from '../services.ts';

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
  const found = new Map<string, Promise<Findings>>();
  const findingsOf = (id: string): Promise<Findings> => {
    const own = outcomes.filter(({ run = batch }) => run === id);
    return found.get(id) ?? (found.set(id, readFindings(ledger, id, own)).get(id) as Promise<Findings>);
  };
  // What can be read before the head is, so that a conflict on the head is less likely.
  await Promise.all([batch, ...outcomes.flatMap(({ run }) => run ?? [])].map(findingsOf));

  let step: NextStep = { kind: 'done' };
  await ledger.heads.update(batch, async (head) => {
    step = { kind: 'done' };
    if (!head || head.deleted || instanceId(head) !== instance) return undefined;
    const heads = [head, ...openRuns(head)];
    for (const each of heads) await emptyShelves(ledger, each);
    const findings = await Promise.all(heads.map(({ id }) => findingsOf(id)));
    const now = clock.now();
    const news = findings.map(({ stored, ...rest }, at) => ({
      ...rest,
      pages: newsOf(stored, heads[at] as Head, now),
    }));
    step = nextStep(head, (each) => news[heads.indexOf(each)] as News, now);
    for (const each of heads) await fillShelves(ledger, each);
    return head;
  });
  return step;
}

type Findings = Omit<News, 'pages'> & { stored: Versioned<Page>[] };

async function readFindings(ledger: Ledger, id: string, outcomes: Outcome[]): Promise<Findings> {
  const unreadable: News['unreadable'] = [];
  const read = (number: number): Promise<Versioned<Page>[]> =>
    readStoredPages(ledger, id, [number]).catch((error) => {
      if (!isUnreadable(error)) throw error;
      unreadable.push({ number, problem: errorInWords(error) });
      return [];
    });
  const stored = (await Promise.all([...new Set(outcomes.flatMap(({ page }) => page ?? []))].map(read))).flat();
  const hinted = (await ledger.hints(id).list()).map((job) => pageOf(parseJobName(job)?.item ?? 0));
  return { outcomes, stored, unreadable, hinted };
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
  const heads = [head, ...openRuns(head)];
  for (const each of heads.filter(({ policy, halt }) => (policy.budget ?? head.policy.budget) && !halt)) {
    for (const page of pagesWithJobs(each))
      noteUnrecordedSpending(each, page, await meterUnrecorded(services, each, page));
  }
  for (const each of heads) each.meteredAt = services.clock.now();
  for (const each of heads) {
    enforceLimits(each, each.meteredAt);
    if (each.halt) await cancelUnrecorded(services, each, pagesWithJobs(each));
  }
}
