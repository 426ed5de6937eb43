import { instanceId } from '../core/head.ts';
import { parseJobName } from '../core/item.ts';
import { pageOf } from '../core/page.ts';
import { type News, nextStep, type Outcome, type Step } from '../core/round.ts';
import { setbacksOf, tallyPage } from '../core/tally.ts';
import type { Services } from './services.ts';

export interface AggregateInput {
  batch: string;
  instance: string;
  /** Of the wave before. */
  outcomes: Outcome[];
}

/** Counts the pages that the last wave visited, and stores the next step in the head before anyone takes it. */
export async function aggregate({ ledger, clock }: Services, input: AggregateInput): Promise<Step> {
  const { batch, instance, outcomes } = input;
  const visited = new Set(outcomes.flatMap(({ page }) => page ?? []));
  const stored = await Promise.all([...visited].map((page) => ledger.pages(batch).readVersioned(String(page))));
  const pages: News['pages'] = stored.flatMap((record) => {
    if (!record) return [];
    const { value: page, version } = record;
    return { number: page.number, tally: tallyPage(page, version, clock.now()), setbacks: setbacksOf(page) };
  });
  const hinted = (await ledger.hints(batch).list()).map((job) => pageOf(parseJobName(job)?.item ?? 0));

  let step: Step = { kind: 'done' };
  await ledger.heads.update(batch, (head) => {
    step =
      head && instanceId(head) === instance
        ? nextStep(head, { outcomes, pages, hinted }, clock.now())
        : { kind: 'done' };
    return head;
  });
  return step;
}
