// What users and programs are shown. These shapes are a public contract: add to them, never change them.
import type { Batch, Cause, Overrides, Params } from './batch.ts';
import { headline, mask } from './causes.ts';
import type { Head, Verdict } from './head.ts';
import type { Attempt, Item, ItemState } from './item.ts';
import { nodeHours } from './safeguards.ts';
import { type Counts, countItemStates, sumTallies } from './tally.ts';
import type { WorkspaceId } from './workspace-id.ts';

export const BATCH_STATES = ['running', 'paused', 'succeeded', 'failed', 'canceled'] as const;
export type BatchState = 'running' | 'paused' | Verdict;

/** Times are ISO 8601, in UTC. */
export interface Summary {
  id: string;
  name: string;
  key?: string;
  state: BatchState;
  counts: Counts;
  /** Jobs created. */
  attempts: number;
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
  /** How many live jobs are flagged as stuck. */
  stuck?: number;
  /** Jobs that would not be canceled, and may still be running. */
  strays?: string[];
  /** The latest attempts that did not succeed, oldest first. */
  setbacks: { at: string; item: number; attempt: number; cause: Cause; message: string; decision: string }[];
}

export interface ItemView {
  item: number;
  params: Params;
  state: ItemState;
  metric: number | null;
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
  cause?: Cause;
  message?: string;
  exitCode?: number;
  /** The last lines of the log. */
  log?: string;
  decision?: string;
  /** Why it is flagged as stuck. */
  stuck?: string;
  revision: string;
  /** How it differed from the item as written. */
  overrides?: Overrides;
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
    state: head.end?.verdict ?? (head.paused ? 'paused' : 'running'),
    counts: countItemStates(head),
    attempts: sumTallies(head, (tally) => tally.jobs),
    workspace: head.workspace,
    createdAt: iso(head.createdAt),
    endedAt: isoIfSet(head.end?.at),
    concurrency: head.policy.concurrency,
    tolerate: head.policy.tolerate,
    nodeHours: Number(nodeHours(head).toFixed(4)),
    reason: head.halt?.reason,
    waitingOn: head.end ? undefined : waitingOn(head),
    stuck: sumTallies(head, (tally) => tally.stuck) || undefined,
    strays: strays.length > 0 ? strays : undefined,
    setbacks: head.setbacks.map((setback) => ({ ...setback, at: iso(setback.at) })),
  };
}

function waitingOn({ troubles, tallies, hold, halt }: Head): string | undefined {
  const quota = Object.values(tallies).find((tally) => tally.quota)?.quota;
  return (
    Object.values(troubles)[0] ??
    (halt && 'Azure, to confirm that the live jobs are canceled') ??
    (quota && `The quota is used up: ${quota.message}`) ??
    (hold && `A few items from across the batch, since the first all failed alike. ${hold}`)
  );
}

export function viewItem({ number, params, state, attempts, readyAt }: Item): ItemView {
  return {
    item: number,
    params,
    state,
    metric: null,
    outputs: (state === 'succeeded' && attempts.at(-1)?.end?.outputs) || {},
    attempts: attempts.map(viewAttempt),
    readyAt: state === 'waiting' ? isoIfSet(readyAt) : undefined,
  };
}

function viewAttempt({ job, status, end, stuck, revision, overrides, recordedAt, startedAt }: Attempt): AttemptView {
  const { cause, message, exitCode, log } = end?.failure ?? {};
  return {
    job: status ? job : null,
    status: status ?? null,
    cause,
    message,
    exitCode,
    log,
    decision: end?.decision,
    stuck,
    revision,
    overrides,
    submittedAt: iso(recordedAt),
    startedAt: isoIfSet(startedAt),
    endedAt: isoIfSet(end?.at),
  };
}

/** Adds an item to its group, if its last attempt failed. */
export function groupFailure(groups: Map<string, FailureGroup>, item: Item): void {
  const failure = item.attempts.at(-1)?.end?.failure;
  if (!failure || item.state === 'stopped' || item.attempts.at(-1)?.cancel?.why === 'order') return;
  const message = headline(failure);
  const key = `${failure.cause} ${mask(message)}`;
  const group = groups.get(key) ?? { cause: failure.cause, message, count: 0, items: [] };
  if (group.message !== message) group.message = mask(message);
  if (group.count++ < 10) group.items.push(item.number);
  groups.set(key, group);
}
