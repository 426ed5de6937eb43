// The second half of a page's poll: read the metrics of jobs that have ended, and the curves of those that run.
import { readMetrics, type Tails } from '../../azureml/results/metrics.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { isStoppable } from '../../core/results/decisions.ts';
import { applyRead, isReadDue, measuresOf, type Series, unread } from '../../core/results/reading.ts';
import { marksOf } from '../../core/results/stopping.ts';
import type { Head } from '../../core/state/head.ts';
import { type Live, liveAttempts, workName } from '../../core/state/item.ts';
import type { Page } from '../../core/state/page.ts';
import type { Steering } from '../../core/state/steering.ts';
import { sumTallies } from '../../core/state/totals.ts';
import { changePage } from '../pages/pages.ts';
import type { Services } from '../services.ts';

/** A curve takes a call for each job, so the batch reads no more than twenty a second. */
const MS_PER_CURVE = 50;

/** Gives the trouble, if nothing could be read for one that may pass. A refusal is stored with the readings. */
export async function measure(
  services: Services,
  workspace: Workspace,
  head: Head,
  page: Page,
  tails: Tails,
): Promise<string | undefined> {
  const { ledger, clock } = services;
  const { steering } = head;
  if (!steering) return undefined;
  const { metric, stopping, stepKeys } = steering;
  const isLast = head.halt !== undefined;
  const ended = unread(page.items).filter((entry) => isLast || isReadDue(entry, metric, clock.now()));
  const staleAt = clock.now() - MS_PER_CURVE * sumTallies(head, (tally) => tally.running);
  const running = liveAttempts(page.items).filter(
    (entry) => stopping && isStoppable(entry.item) && isCurveDue(entry, staleAt),
  );
  if (ended.length + running.length === 0) return undefined;
  // There may not be time for all, so those that have waited longest go first.
  ended.sort((a, b) => (a.item.reading?.provisional?.readAt ?? 0) - (b.item.reading?.provisional?.readAt ?? 0));
  running.sort((a, b) => (a.item.curve?.readAt ?? 0) - (b.item.curve?.readAt ?? 0));

  const questions = measuresOf(metric).map((each) => ({ ...each, wantsAll: (each.take ?? 'last') !== 'last' }));
  const curve = { ...metric, wantsAll: true };
  const attemptsOf = (entries: Live[]) => entries.map(({ attempt }) => attempt);
  const results = await readMetrics(
    workspace,
    attemptsOf(ended),
    stopping ? [curve, ...questions.slice(1)] : questions,
    stepKeys,
    tails,
  );
  const curves = await readMetrics(workspace, attemptsOf(running), [curve], stepKeys);

  const now = clock.now();
  await changePage(ledger, head, page.number, ({ items }) => {
    for (const entry of unread(items)) {
      const found = results.get(workName(entry.attempt));
      if (found && entry.item.state === 'succeeded') noteCurve(entry, found[0], steering, now);
      if (found) applyRead(entry, found, metric, now, isLast);
    }
    for (const entry of liveAttempts(items)) {
      if (isStoppable(entry.item)) noteCurve(entry, curves.get(entry.attempt.job)?.[0], steering, now);
    }
  });
  const all = [...results.values(), ...curves.values()].flat();
  const troubles = all.flatMap((series) => (series.kind === 'unreadable' && !series.isDenied ? series.reason : []));
  return troubles.length === all.length ? troubles[0] : undefined;
}

const isCurveDue = ({ item: { curve }, attempt }: Live, staleAt: number): boolean =>
  (curve?.readAt ?? 0) <= staleAt && !(curve?.isTooMuchWork && curve.job === attempt.job);

function noteCurve(
  { item, attempt }: Live,
  series: Series | undefined,
  { stopping, metric }: Steering,
  now: number,
): void {
  if (!stopping || !series || series.kind === 'unreadable') return;
  const values = series.kind === 'values' ? series.values.filter((value) => typeof value === 'number') : [];
  item.curve = { job: attempt.job, readAt: now, marks: marksOf(stopping, metric, values) };
  if (series.kind === 'none' && series.isTooMuchWork) item.curve.isTooMuchWork = true;
}
