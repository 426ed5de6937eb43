import { headline, mask } from '../attempts/diagnose.ts';
import type { Circumstances } from '../attempts/retry-policy.ts';
import type { Contest } from '../results/ranking.ts';
import { type ResultTally, tallyResults } from '../results/steering.ts';
import type { Head, Order, Setback } from './head.ts';
import { ITEM_STATES, type Item, type ItemState, isTerminal, liveAttempts, recentFailures } from './item.ts';
import { countPages, type Page, pageLength, startable, THEN_PAGE } from './page.ts';
import { type Refusals, refusalsOf } from './refusals.ts';
import type { ThenTally } from './then.ts';

/** A page in figures. The head keeps one for each, and adds them up afresh every time: no count is ever a delta. */
export interface Tally extends ResultTally {
  /** The page's version. A tally replaces only one that is no newer. */
  version: number;
  orders: number;
  grant: number;
  counts: Partial<Record<ItemState, number>>;
  /** Jobs created, and how many of them have been seen to end. */
  jobs: number;
  endedJobs: number;
  nodeMs: number;
  /** The rest is absent where it would be empty, which keeps the head of a large batch small. */
  live?: number;
  running?: number;
  /** The computes on which they run. Those without a limit count as one, with an empty name. */
  busy?: string[];
  crowded?: string[];
  stuck?: number;
  reused?: number;
  /** Successful attempts whose items were then ordered to run again. */
  superseded?: number;
  merge?: ThenTally;
  strays?: string[];
  unanswered?: { count: number; at: number };
  startable?: { count: number; at: number };
  quota?: { message: string; until: number };
  refusals?: Refusals;
  /** While none has succeeded: how many items have failed in each way, and one example. */
  failing?: { kind: string; count: number; example: string }[];
}

export type Counts = Record<ItemState | 'total', number>;

export function tallyPage(page: Page, version: number, now: number, contest?: Contest): Tally {
  const counts: Tally['counts'] = {};
  for (const { state } of page.items) counts[state] = (counts[state] ?? 0) + 1;
  const jobs = page.items.flatMap((item) => item.attempts).filter(({ status, reusedFrom }) => status && !reusedFrom);
  const live = liveAttempts(page.items);
  const strays = live.filter(({ item }) => item.state !== 'active').map(({ attempt }) => attempt.job);
  const running = live.filter(({ attempt }) => attempt.status === 'Running');
  const waiting = startable(page);
  const crowded = waiting.length > 0 ? page.crowded : undefined;
  return {
    version,
    orders: page.orders,
    grant: page.grant,
    counts,
    jobs: jobs.length,
    endedJobs: jobs.filter(({ end, status }) => end || isTerminal(status)).length,
    nodeMs: sum(jobs, ({ startedAt, end, nodes = 1 }) => (startedAt ? ((end?.at ?? now) - startedAt) * nodes : 0)),
    live: live.length || undefined,
    running: running.length || undefined,
    busy: running.length > 0 ? [...new Set(running.map(({ attempt }) => attempt.compute ?? ''))] : undefined,
    crowded: crowded?.computes,
    stuck: live.filter(({ attempt }) => attempt.stuck).length || undefined,
    strays: strays.length > 0 ? strays : undefined,
    unanswered: earliest(live.flatMap(({ attempt }) => attempt.resend?.at ?? [])),
    startable: earliest(waiting.map(({ readyAt = 0 }) => Math.max(readyAt, crowded?.until ?? 0))),
    quota: waitForQuota(waiting),
    refusals: refusalsOf(page.items),
    failing: counts.succeeded ? undefined : waysOfFailing(page.items),
    reused: page.items.filter(({ attempts }) => attempts.at(-1)?.reusedFrom).length || undefined,
    superseded: sum(page.items, successes) - (counts.succeeded ?? 0) || undefined,
    ...(page.number === THEN_PAGE ? tallyThen(page) : contest && tallyResults(page.items, contest)),
  };
}

const successes = ({ attempts }: Item): number => attempts.filter(({ end }) => end && !end.failure).length;

function tallyThen({ manifest, items: [item] }: Page): Pick<Tally, 'merge'> {
  if (!manifest || !item) return {};
  const last =
    item.attempts.slice(item.budgetFrom).at(-1) ?? (item.state === 'succeeded' ? item.attempts.at(-1) : undefined);
  const { failure, outputs = {} } = last?.end ?? {};
  const job = last?.status && last.job;
  const view = {
    state: item.state,
    item: item.number,
    job,
    cause: failure?.cause,
    message: failure && headline(failure),
    outputs,
  };
  return { merge: { ...manifest, view } };
}

function earliest(times: number[]): { count: number; at: number } | undefined {
  return times.length > 0 ? { count: times.length, at: Math.min(...times) } : undefined;
}

function waitForQuota(waiting: Item[]): Tally['quota'] {
  const waits = waiting.flatMap(({ attempts, readyAt }) => {
    const failure = attempts.at(-1)?.end?.failure;
    return failure?.quota && readyAt ? [{ message: headline(failure), until: readyAt }] : [];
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

/** The state of every item on a page that has not been made. An order that names one of them has its page made. */
export function untouchedState(orders: Order[]): 'waiting' | 'canceled' {
  const last = orders.findLast(({ kind, items }) => !items && (kind === 'cancel' || kind === 'retry'));
  return last?.kind === 'cancel' ? 'canceled' : 'waiting';
}

export function countItemStates(head: Head): Counts {
  const counts = { total: head.total, waiting: 0, active: 0, succeeded: 0, failed: 0, canceled: 0, stopped: 0 };
  const untouched = untouchedState(head.orders);
  for (let page = 0; page < countPages(head.total); page++) {
    const tally = head.tallies[page];
    if (!tally) counts[untouched] += pageLength(page, head.total);
    else for (const state of ITEM_STATES) counts[state] += tally.counts[state] ?? 0;
  }
  return counts;
}

export function circumstancesOf(head: Head): Circumstances {
  return {
    policy: head.policy,
    busyAt: head.busyAt,
    hasSucceeded: sumTallies(head, ({ counts }) => counts.succeeded) > 0,
  };
}

export function sumTallies(head: Head, figure: (tally: Tally) => number | undefined): number {
  return sum(Object.values(head.tallies), figure);
}

export function sum<T>(values: T[], figure: (value: T) => number | undefined): number {
  return values.reduce((total, value) => total + (figure(value) ?? 0), 0);
}
