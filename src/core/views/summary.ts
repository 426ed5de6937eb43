// What users and programs are shown. These shapes are a public contract: add to them, never change them.

import { headline, mask } from '../attempts/diagnose.ts';
import { mapValues } from '../base/objects.ts';
import type { WorkspaceId } from '../base/workspace-id.ts';
import type { Batch, Cause, Overrides, Params } from '../batch/batch.ts';
import type { Metric } from '../batch/metric.ts';
import { nodeHours } from '../loop/safeguards.ts';
import type { GroupView } from '../results/ranking.ts';
import type { Reading } from '../results/reading.ts';
import type { Head, Verdict } from '../state/head.ts';
import {
  type Attempt,
  type Failure,
  type Item,
  type ItemState,
  lastFailure,
  ranWith,
  THEN_ITEM,
} from '../state/item.ts';
import { refusalsInWords } from '../state/refusals.ts';
import { type Counts, countItemStates, sumTallies } from '../state/tally.ts';
import { type ThenView, viewThen } from '../state/then.ts';

export const BATCH_STATES = ['running', 'paused', 'succeeded', 'failed', 'canceled'] as const;
export type BatchState = 'running' | 'paused' | Verdict;

/** Times are ISO 8601, in UTC. */
export interface Summary {
  id: string;
  name: string;
  key?: string;
  /** A label, not a permission. */
  owner: string;
  group?: string;
  state: BatchState;
  counts: Counts;
  /** Jobs created. */
  attempts: number;
  /** Only a succeeded item with a value can be best. With `mean_over`, it is the first item of the best group. */
  best?: ItemView;
  /** The best few, from the best down. */
  leaders?: Pick<ItemView, 'item' | 'jobLabel' | 'params' | 'metric' | 'group'>[];
  metric?: Pick<Metric, 'name' | 'goal' | 'mean_over'>;
  /** How many succeeded items have no value, and why one of them has none. */
  unranked?: { count: number; example: string };
  /** Items that took over an earlier batch's job. */
  reused?: number;
  /** The `then` job. It is in `attempts`, and not in `counts`. */
  then?: ThenView;
  workspace: WorkspaceId;
  createdAt: string;
  endedAt?: string;
  concurrency: number;
  tolerate: Batch['tolerate'];
  nodeHours: number;
  /** Why it is being, or was, ended early. */
  reason?: string;
  /** What is holding it up. */
  waitingOn?: string;
  /** What Azure will not do for it, such as cancel its jobs or give its metrics, each with the remedy. */
  refusals?: string[];
  /** Guesses about rows in a datastore. The reply to a start also has what may be a slip in the batch that was sent. */
  warnings?: string[];
  /** How many live jobs are flagged as stuck. */
  stuck?: number;
  /** Jobs that would not be canceled, and may still be running. */
  strays?: string[];
  /** The latest attempts that did not succeed, oldest first. */
  setbacks: { at: string; item: number; attempt: number; cause: Cause; message: string; decision: string }[];
}

export interface ItemView {
  item: number;
  /** Which job it runs, if the batch has several. */
  jobLabel?: string;
  params: Params;
  state: ItemState;
  metric: number | null;
  /** The metrics that are recorded beside it. */
  also?: Record<string, number | null>;
  /** Why a value that was looked for is null. */
  noMetric?: string;
  /** In a ranking with `mean_over`. */
  group?: GroupView;
  /** Where the successful attempt's outputs are, by name. */
  outputs: Record<string, string>;
  attempts: AttemptView[];
  /** A waiting item starts no sooner than this. */
  readyAt?: string;
}

export interface AttemptView {
  /** Null, like `status`, if Azure refused the job or has yet to answer. */
  job: string | null;
  status: string | null;
  /** The job's page in Azure ML Studio. The command line adds it. */
  studio?: string;
  cause?: Cause;
  message?: string;
  /** The one line that says why, where `message` does not. */
  reason?: string;
  exitCode?: number;
  /** The last lines of the log. */
  log?: string;
  decision?: string;
  /** Why it is flagged as stuck. */
  stuck?: string;
  revision: string;
  /** The batch that ran this job. */
  reusedFrom?: string;
  /** How it differed from the item as written. */
  overrides?: Overrides;
  /** Where it ran, if that is one of the batch's targets or has a cap. */
  compute?: string;
  submittedAt: string;
  startedAt?: string;
  endedAt?: string;
}

/** Items whose last attempt failed in the same way. */
export interface FailureGroup {
  cause: Cause;
  /** With numbers and paths masked, where the items' own messages differ. */
  message: string;
  count: number;
  /** The first few. */
  items: number[];
}

const iso = (ms: number): string => new Date(ms).toISOString();
const isoIfSet = (ms: number | undefined): string | undefined => (ms === undefined ? undefined : iso(ms));

export const isFinished = (state: BatchState): state is Verdict => state !== 'running' && state !== 'paused';

export function summarize(head: Head): Summary {
  const strays = Object.values(head.tallies).flatMap((tally) => tally.strays ?? []);
  return {
    id: head.id,
    name: head.name,
    key: head.key,
    owner: head.owner,
    group: head.group?.name,
    state: head.end?.verdict ?? (head.paused ? 'paused' : 'running'),
    counts: countItemStates(head),
    attempts: sumTallies(head, (tally) => tally.jobs),
    ...standings(head),
    reused: sumTallies(head, (tally) => tally.reused) || undefined,
    then: viewThen(head),
    workspace: head.workspace,
    createdAt: iso(head.createdAt),
    endedAt: isoIfSet(head.end?.at),
    concurrency: head.policy.concurrency,
    tolerate: head.policy.tolerate,
    nodeHours: Number(nodeHours(head).toFixed(4)),
    reason: head.halt?.reason,
    waitingOn: head.end ? undefined : waitingOn(head),
    refusals: refusalsInWords(Object.values(head.tallies).map((tally) => tally.refusals)),
    warnings: head.warnings,
    stuck: sumTallies(head, (tally) => tally.stuck) || undefined,
    strays: strays.length > 0 ? strays : undefined,
    setbacks: head.setbacks.map((setback) => ({ ...setback, at: iso(setback.at) })),
  };
}

function standings(head: Head): Pick<Summary, 'best' | 'leaders' | 'metric' | 'unranked'> {
  if (!head.steering) return {};
  const { leaders, unranked: example } = head.steering;
  const { name, goal, mean_over } = head.steering.metric;
  const count = sumTallies(head, (tally) => tally.unranked);
  return {
    best: leaders[0],
    leaders: leaders.map((leader) => ({
      item: leader.item,
      jobLabel: leader.jobLabel,
      params: ranWith(leader),
      metric: leader.metric,
      group: leader.group,
    })),
    metric: { name, goal, mean_over },
    unranked: count > 0 && example ? { count, example } : undefined,
  };
}

function waitingOn({ troubles, tallies, hold, halt }: Head): string | undefined {
  const crowded = Object.values(tallies).find((tally) => tally.crowded)?.crowded;
  const all = Object.values(tallies);
  const quota = all.find((tally) => tally.quota)?.quota;
  return (
    Object.values(troubles)[0] ??
    (halt && 'Azure, to confirm that the live jobs are canceled') ??
    (quota && `The quota is used up: ${quota.message}`) ??
    (crowded && `A free slot on ${crowded.join(' or ')}`) ??
    (hold && `A few items from across the batch, since the first all failed alike. ${hold}`) ??
    (all.some(({ unread }) => unread) && !all.some(({ live }) => live) ? 'The last metrics to arrive' : undefined)
  );
}

export function viewItem(item: Item, { jobLabels }: Pick<Head, 'jobLabels'>): ItemView {
  const { number, params, state, attempts, readyAt, reading } = item;
  return {
    item: number,
    jobLabel: number === THEN_ITEM ? undefined : jobLabels?.[item.template],
    params,
    state,
    ...viewReading(reading),
    outputs: (state === 'succeeded' && attempts.at(-1)?.end?.outputs) || {},
    attempts: attempts.map((each) => viewAttempt(each, each.end ? each.end.failure : lastFailure(item))),
    readyAt: state === 'waiting' ? isoIfSet(readyAt) : undefined,
  };
}

function viewReading(reading: Reading | undefined): Pick<ItemView, 'metric' | 'also' | 'noMetric'> {
  const shown = (value: unknown): number | null => (typeof value === 'number' ? value : null);
  const reasons = [reading?.value, ...Object.values(reading?.also ?? {})].filter((value) => typeof value === 'string');
  const also = reading?.also && mapValues(reading.also, shown);
  return { metric: shown(reading?.value), also, noMetric: reasons.join(' ') || undefined };
}

function viewAttempt(attempt: Attempt, failure: Failure | undefined): AttemptView {
  const { job, status, end, stuck, revision, reusedFrom, overrides, recordedAt, startedAt } = attempt;
  const { cause, message, reason, exitCode, log } = failure ?? {};
  return {
    job: status ? job : null,
    status: status ?? null,
    cause,
    message,
    reason,
    exitCode,
    log,
    decision: end?.decision,
    stuck,
    revision,
    reusedFrom,
    overrides,
    compute: attempt.compute,
    submittedAt: iso(recordedAt),
    startedAt: isoIfSet(startedAt),
    endedAt: isoIfSet(end?.at),
  };
}

/** Adds an item to its group, if its last attempt failed. */
export function groupFailure(groups: Map<string, FailureGroup>, item: Item): void {
  const failure = lastFailure(item);
  if (!failure || item.state === 'stopped' || item.attempts.at(-1)?.cancel?.why === 'order') return;
  const message = headline(failure);
  const key = `${failure.cause} ${mask(message)}`;
  const group = groups.get(key) ?? { cause: failure.cause, message, count: 0, items: [] };
  if (group.message !== message) group.message = mask(message);
  if (group.count++ < 10) group.items.push(item.number);
  groups.set(key, group);
}
