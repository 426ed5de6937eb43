import { type News, type NextStep, nextStep, type Outcome } from '../../core/loop/round.ts';
import { setbacksOf, tallyPage } from '../../core/loop/tally-page.ts';
import { type Head, instanceId } from '../../core/state/head.ts';
import { parseJobName } from '../../core/state/item.ts';
import { type Page, pageOf } from '../../core/state/page.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Versioned } from '../../ledger/table.ts';
import type { Services } from '../services.ts';

export interface AggregateInput {
  batch: string;
  instance: string;
  /** Of the wave before. */
  outcomes: Outcome[];
}

/** Counts the pages that the last wave visited, and stores the next step in the head before anyone takes it. */
export async function aggregate({ ledger, clock }: Services, input: AggregateInput): Promise<NextStep> {
  const { batch, instance, outcomes } = input;
  const stored = await readStoredPages(
    ledger,
    batch,
    outcomes.flatMap(({ page }) => page ?? []),
  );
  const hinted = (await ledger.hints(batch).list()).map((job) => pageOf(parseJobName(job)?.item ?? 0));

  let step: NextStep = { kind: 'done' };
  await ledger.heads.update(batch, (head) => {
    step =
      head && instanceId(head) === instance
        ? nextStep(head, { outcomes, pages: newsOf(stored, head, clock.now()), hinted }, clock.now())
        : { kind: 'done' };
    return head;
  });
  return step;
}

export async function readStoredPages(ledger: Ledger, batch: string, numbers: number[]): Promise<Versioned<Page>[]> {
  const stored = await Promise.all(
    [...new Set(numbers)].map((page) => ledger.pages(batch).readVersioned(String(page))),
  );
  return stored.flatMap((record) => record ?? []);
}

export function newsOf(stored: Versioned<Page>[], { steering }: Head, now: number): News['pages'] {
  return stored.map(({ value: page, version }) => ({
    number: page.number,
    tally: tallyPage(page, version, now, steering),
    setbacks: setbacksOf(page),
  }));
}
