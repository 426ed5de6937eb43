// Counts a page, for its batch's head.

import { startable } from '../admission/grants.ts';
import { headline, mask } from '../attempts/causes/headline.ts';
import { sum } from '../base/objects.ts';
import { tallyResults } from '../results/steering.ts';
import type { Setback } from '../state/head.ts';
import { type Item, isTerminal, type Live, liveAttempt, recentFailures } from '../state/item.ts';
import { addPaces, isPack } from '../state/pack.ts';
import type { Page } from '../state/page.ts';
import { jobsOn, liveJobs, membersByPack } from '../state/page-jobs.ts';
import type { Contest } from '../state/steering.ts';
import type { Refusals, Tally, ThenTally } from '../state/tally.ts';
import { nodeMsOf } from '../state/use.ts';
import { tallyUse } from './tally-targets.ts';

export function tallyPage(page: Page, version: number, now: number, contest?: Contest): Tally {
  const counts: Tally['counts'] = {};
  for (const { state } of page.items) counts[state] = (counts[state] ?? 0) + 1;
  const jobs = jobsOn(page).filter(({ status, reusedFrom }) => status && !reusedFrom);
  const live = liveJobs(page);
  const { unsettled, ...ofPacks } = tallyPacks(page, live);
  const strays = live.filter(({ item }) => item.state !== 'active').map(({ attempt }) => attempt.job);
  const running = live.filter(({ attempt }) => attempt.status === 'Running');
  const nodes = sum(live, ({ attempt }) => (attempt.startedAt ? (attempt.nodes ?? 1) : 0));
  const waiting = startable(page);
  const crowded = waiting.length > 0 ? page.crowded : undefined;
  return {
    version,
    orders: page.orders,
    grant: page.grant,
    counts,
    jobs: jobs.length,
    endedJobs: jobs.filter(({ end, status }) => end || isTerminal(status)).length,
    nodeMs: sum(jobs, (attempt) => nodeMsOf(attempt, now)),
    live: live.length + unsettled || undefined,
    ...ofPacks,
    meter: nodes > 0 ? { at: now, nodes } : undefined,
    ...tallyUse(page, jobs, now),
    running: running.length || undefined,
    busy: running.length > 0 ? [...new Set(running.map(({ attempt }) => attempt.target))] : undefined,
    crowded: crowded?.targets,
    stuck: live.filter(({ attempt }) => attempt.stuck).length || undefined,
    strays: strays.length > 0 ? strays : undefined,
    unanswered: earliest(live.flatMap(({ attempt }) => attempt.resend?.at ?? [])),
    startable: earliest(waiting.map(({ readyAt = 0 }) => Math.max(readyAt, crowded?.until ?? 0))),
    quota: waitForQuota(waiting),
    refusals: refusalsOf([...page.items, ...(page.packs ?? []).filter(liveAttempt)]),
    failing: counts.succeeded ? undefined : waysOfFailing(page.items),
    reused: page.items.filter(({ attempts }) => attempts.at(-1)?.reusedFrom).length || undefined,
    superseded: sum(page.items, successes) - (counts.succeeded ?? 0) || undefined,
    ...(contest && tallyResults(page.items, contest)),
  };
}

/** A pack keeps its slot until its journal has been read to the end, so that no more are sent while none can be read. */
function tallyPacks(page: Page, live: Live[]): Pick<Tally, 'packs' | 'pace' | 'lookAt'> & { unsettled: number } {
  if (!page.packs) return { unsettled: 0 };
  const members = membersByPack(page);
  const unsettled = page.packs.filter(({ attempts: [{ job, end }] }) => end && members.has(job)).length;
  const looks = live.map(({ item, attempt }) => (isPack(item) && !attempt.cancel && item.lookAt) || 0);
  return {
    unsettled,
    packs: live.filter(({ item }) => isPack(item) && item.state === 'active').length || undefined,
    pace: addPaces(page.packs.map(({ pace }) => pace)),
    lookAt: (unsettled === 0 && earliest(looks)?.at) || undefined,
  };
}

const successes = ({ attempts }: Item): number => attempts.filter(({ end }) => end && !end.failure).length;

export function tallyThen(item: Item): ThenTally {
  const { state, attempts, budgetFrom, corrected } = item;
  const last = attempts.slice(budgetFrom).at(-1) ?? (state === 'succeeded' ? attempts.at(-1) : undefined);
  const { failure, outputs = {} } = last?.end ?? {};
  return {
    state,
    job: last?.status && last.job,
    cause: failure?.cause,
    message: failure && headline(failure),
    outputs,
    isOutdated: (corrected && state === 'succeeded') || undefined,
  };
}

function earliest(times: number[]): { count: number; at: number } | undefined {
  return times.length > 0 ? { count: times.length, at: Math.min(...times) } : undefined;
}

function waitForQuota(waiting: Item[]): Tally['quota'] {
  const waits = waiting.flatMap(({ attempts, readyAt }) => {
    const last = attempts.at(-1);
    const failure = last?.end?.failure;
    return last && failure?.quota && readyAt
      ? [{ target: last.target, message: headline(failure), until: readyAt }]
      : [];
  });
  return waits.sort((a, b) => b.until - a.until)[0];
}

function waysOfFailing(items: Item[]): Tally['failing'] {
  const ways = new Map<string, { kind: string; count: number; example: string }>();
  for (const item of items) {
    const failure = recentFailures(item).findLast(({ cause, quota }) => !quota && !/preempted|canceled/.test(cause));
    const stuck = item.attempts.at(-1)?.end ? undefined : item.attempts.at(-1)?.stuck;
    const shown = failure ?? (stuck ? { cause: 'stuck' as const, message: stuck } : undefined);
    if (!shown) continue;
    // Azure's first sentence, since what follows it often quotes the item's own values.
    const kind = `${shown.cause} ${shown.exitCode ?? ''} ${mask(shown.message.split(/\.\s|\n/)[0] ?? '').slice(0, 60)}`;
    const way = ways.get(kind) ?? { kind, count: 0, example: `${shown.cause}: ${headline(shown)}` };
    ways.set(kind, { ...way, count: way.count + 1 });
  }
  return ways.size > 0 ? [...ways.values()].sort((a, b) => b.count - a.count).slice(0, 5) : undefined;
}

function refusalsOf(items: Item[]): Refusals | undefined {
  const refusals: Refusals = {};
  for (const item of items) {
    refusals.cancel ??= liveAttempt(item)?.cancel?.refusal;
    refusals.reason ??= item.attempts.slice(item.budgetFrom).find(({ end }) => end?.refusal)?.end?.refusal;
    refusals.metric ??= item.reading?.refusal;
  }
  return Object.values(refusals).some(Boolean) ? refusals : undefined;
}

export function setbacksOf(page: Page): Setback[] {
  return page.items.flatMap((item) =>
    item.attempts.flatMap(({ end }, at) => {
      if (!end?.failure || !end.decision) return [];
      const { failure, decision } = end;
      return {
        at: end.at,
        item: item.number,
        attempt: at + 1,
        cause: failure.cause,
        message: headline(failure),
        decision,
      };
    }),
  );
}
