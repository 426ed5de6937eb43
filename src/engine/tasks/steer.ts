// The one task that looks across a batch's pages: it finds the leaders, stops the laggards and decides what runs next.

import { MINUTE } from '../../core/base/time.ts';
import { takeInPages } from '../../core/loop/news.ts';
import { contenderOf, decide, isStoppable, nextTrials, trialOf } from '../../core/results/decisions.ts';
import type { Trial } from '../../core/results/propose.ts';
import { changesOf, isUndecided } from '../../core/results/steering.ts';
import { type Contender, laggards } from '../../core/results/stopping.ts';
import type { Head } from '../../core/state/head.ts';
import { type Item, stopItem } from '../../core/state/item.ts';
import { countPages, PAGE_SIZE, pageOf } from '../../core/state/page.ts';
import { talliedPages } from '../../core/state/shelves.ts';
import type { Steering } from '../../core/state/steering.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { untilCommanded } from '../give-way.ts';
import { changePage, newsOf, readPage, readStoredPages } from '../pages/pages.ts';
import { findLeaders } from '../pages/rank.ts';
import { findReusable } from '../reuse/reuse.ts';
import type { Services } from '../services.ts';
import { readSpec } from '../specs/revisions.ts';
import type { Report } from './task.ts';

/** However large the batch, steering takes about a fifth of its time at most. */
const REST = { factor: 4, mostMs: 5 * MINUTE };

/** This task itself tells the head what it changed, and counts as done only then. If it dies first, it is run again. */
export async function steer(services: Services, head: Head): Promise<Report> {
  const { ledger, clock } = services;
  const { steering } = head;
  if (!steering) return {};
  const began = clock.now();
  const stopped = head.halt ? [] : await stopLaggards(ledger, head, steering);
  const decided = steering.adapts && !head.halt ? await decideTrials(services, head, steering) : [];
  const standings = await findLeaders(ledger, head, steering);
  const changed = await readStoredPages(ledger, head.id, [...stopped, ...decided]);

  const now = clock.now();
  const done = { changes: changesOf(head), restUntil: now + Math.min(REST.mostMs, REST.factor * (now - began)) };
  await ledger.heads.update(head.id, (latest) => {
    if (!latest?.steering || latest.end) return latest;
    takeInPages(latest, newsOf(changed, latest, now));
    // The next poll sends the cancels, so it is due at once.
    if (stopped.length > 0) latest.look.at = now;
    if (done.changes >= latest.steering.done.changes) Object.assign(latest.steering, standings, { done });
    return latest;
  });
  return {};
}

/** Gives the pages that it changed. */
async function stopLaggards(ledger: Ledger, head: Head, { stopping }: Steering): Promise<number[]> {
  if (!stopping || !Object.values(head.tallies).some(({ running }) => running)) return [];
  const contenders: Contender[] = [];
  const jobs = new Map<number, string | undefined>();
  for await (const page of untilCommanded(ledger, head, talliedPages(head))) {
    for (const item of (await readPage(ledger, head, page)).items) {
      const contender = contenderOf(item);
      if (contender) contenders.push(contender);
      if (contender?.state === 'running') jobs.set(item.number, item.curve?.job);
    }
  }
  const behind = new Set(laggards(stopping, contenders));
  const pages = [...new Set([...behind].map(pageOf))];
  for (const page of pages) {
    await changePage(ledger, head, page, ({ items }) => {
      for (const item of items.filter(({ number }) => behind.has(number))) {
        if (isStoppable(item) && item.attempts.at(-1)?.job === jobs.get(item.number)) stopItem(item, 'stopped');
      }
    });
  }
  return pages;
}

/** Gives the pages whose decisions the head lacks, including any that an earlier run made before it died. */
async function decideTrials(services: Services, head: Head, steering: Steering): Promise<number[]> {
  const { ledger } = services;
  const spec = await readSpec(ledger, head.id, head.revision);
  const trials: Trial[] = [];
  const undecided: number[] = [];
  for (let page = 0; page < countPages(head.total); page++) {
    const { items } = await readPage(ledger, head, page);
    trials.push(...items.map((item) => trialOf(item, steering)));
    undecided.push(items.filter(isUndecided).length);
  }
  const proposals = nextTrials(spec, head, trials);
  const pages = new Set(proposals.map(({ item }) => pageOf(item)));
  const reusable = proposals.length > 0 ? await findReusable(services, head, spec) : undefined;
  for (const page of pages) {
    const decideAll = (items: Item[]): Item[] => {
      for (const proposal of proposals.filter(({ item }) => pageOf(item) === page)) {
        const item = items[proposal.item % PAGE_SIZE];
        if (item) decide(item, proposal);
      }
      return items;
    };
    await reusable?.check(decideAll((await readPage(ledger, head, page)).items));
    let isCurrent = true;
    await changePage(ledger, head, page, ({ items }) => {
      // Another driver's proposals, mixed with these, could run one configuration twice.
      isCurrent = items.filter(isUndecided).length === undecided[page];
      if (!isCurrent) return;
      decideAll(items);
      reusable?.takeOver(items);
    });
    if (!isCurrent) break;
  }
  const isStale = (page: number): boolean => (head.tallies[page]?.undecided ?? 0) !== undecided[page];
  return [...undecided.keys()].filter((page) => pages.has(page) || isStale(page));
}
