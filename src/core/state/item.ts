import type { Params } from '../base/params.ts';
import type { Site } from '../base/site.ts';
import type { Cause } from '../batch/batch.ts';
import { jobName } from '../batch/ids.ts';
import type { Overrides } from '../job/render.ts';
import type { Curve, Reading } from './measures.ts';
import type { Target } from './target.ts';

export const ITEM_STATES = ['waiting', 'active', 'succeeded', 'failed', 'canceled', 'stopped'] as const;

/**
 * waiting ──a grant──▶ active ──its attempt ends──▶ succeeded, failed, canceled, stopped, or waiting again
 *
 * A cancel takes a waiting item straight to `canceled`, and a retry takes an ended one back to `waiting`. An item whose
 * job ignores our cancels ends all the same, while its attempt stays live: that job is a *stray*.
 */
export type ItemState = (typeof ITEM_STATES)[number];

export interface Item {
  number: number;
  params: Params;
  /** The values that a retry has corrected, which take the place of `params` at the next attempt. */
  corrected?: Params;
  /** Which of the batch's `jobs` the item runs, by index. 0.1.0 chose the key, and no stored template is meant. */
  template: number;
  state: ItemState;
  attempts: Attempt[];
  /** How many attempts came before the last retry order. They count against no budget. */
  budgetFrom?: number;
  /** What the retry rules have changed for its next attempt. */
  overrides?: Overrides;
  /** The item may not start before this time. */
  readyAt?: number;
  /** Set by an order to stop: the state that the item takes in place of another attempt. */
  stopAs?: 'canceled' | 'stopped';
  /** Its parameters depend on other items' results. Until it has them it waits, and cannot start. */
  undecided?: true;
  reading?: Reading;
  curve?: Curve;
}

/**
 * recorded ──PUT, repeated until answered──▶ seen (it has a `status`) ──▶ ended (it has an `end`, and never changes)
 *                                       └──▶ refused: ended, with no job
 */
export interface Attempt {
  /** The name of its job, fixed before the first PUT. */
  job: string;
  /** A tag key that it shares with its neighbours, so that one listing shows them all. */
  tag?: string;
  revision: string;
  /** The item's values when the attempt ran, if they have been corrected since. */
  params?: Params;
  overrides?: Overrides;
  target: Target;
  /** Present if its data kept it from some of its batch's workspaces: those in which it could have run. */
  sites?: Site[] | undefined;
  recordedAt: number;
  /** Present while its PUT is unanswered. `doubtAt` is when one last failed in a way that may yet let it land. */
  resend?: { failures: number; at: number; doubtAt?: number };
  /** Azure's word for the job's state. Absent until the job has been seen. */
  status?: string;
  /** When it was first seen with that status. */
  statusAt?: number;
  /** When it was last fetched by name. Listings lag; this does not. */
  fetchedAt?: number;
  startedAt?: number;
  nodes?: number;
  /** What its job ran on, where `target` does not say. */
  machine?: string | undefined;
  /** For a node and an hour, as it stood when the job was made. An item in a pack has its share of the pack's. */
  price?: number | undefined;
  /** Its job has steps or trials, whose nodes are not counted. */
  isPartial?: true | undefined;
  limitMs?: number;
  /** How many times in a row Azure has answered 404 for the job. */
  missing?: { count: number; since: number };
  /** It has run unwatched, and Run History did not say when. */
  isUntimed?: true;
  /** Why the job counts as stuck. */
  stuck?: string;
  /** Stored before the cancel is sent: Azure reports our cancels, a person's and a time limit all as `Canceled`. */
  cancel?: Cancel;
  end?: End;
  /** The batch whose job this is, where it was taken over after its end. */
  reusedFrom?: string;
  /** Present if `job` is a pack. The pack's own record then follows the job, and `status` is that of this item alone. */
  packed?: Packed;
}

export interface Packed {
  /** The item's number in the batch that sent the pack. */
  item: number;
  /** Where its outputs are, until a successful end takes them over. */
  outputs?: Record<string, string>;
  /** Its own MLflow run. */
  run?: string;
  /** It was under way when its node was lost. */
  wasCutOff?: true;
}

/** Tells the work of one attempt from all other, also within a pack. */
export const workName = ({ job, packed }: Pick<Attempt, 'job' | 'packed'>): string =>
  packed ? `${job}/${packed.item}` : job;

export interface Cancel {
  /** A `move` takes a queued job to an idle target. It is given up, at no harm to the item, if the job starts first. */
  why: 'order' | 'stuck' | 'move';
  sends: number;
  firstSentAt?: number;
  nextAt: number;
  /** Why Azure did not take the last cancel that was sent. */
  refusal?: string;
}

export interface End {
  at: number;
  /** Absent on success. */
  failure?: Failure;
  outputs?: Record<string, string>;
  /** Whether the item was to be tried again, and why, in words. */
  decision?: string;
  /** Why the failure's reason could not be read. */
  refusal?: string;
}

export interface Failure {
  cause: Cause;
  message: string;
  exitCode?: number;
  /** The last lines of the log, up to and with the error that ended the program where there is one. */
  log?: string;
  /** The one line that says why, found while the whole evidence was at hand. Read it through `headline`. */
  reason?: string;
  /** The quota was used up, which is no fault of the item's. */
  quota?: true;
  /** Its job was canceled to move it, or for the sake of another item in its pack, so this counts against no budget. */
  isSpared?: true;
  /**
   * Azure's own set-up failed before the command ran (image, mount, container start), in a way that may or may not
   * pass. Never set for preemption, a lost node or a hardware fault.
   */
  setUp?: true;
}

/** An item's only attempt that has not ended, if any. */
export function liveAttempt(item: Item): Attempt | undefined {
  const last = item.attempts.at(-1);
  return last?.end ? undefined : last;
}

export interface Live {
  item: Item;
  attempt: Attempt;
}

export function liveAttempts(items: Item[]): Live[] {
  // Every visit to a page comes here a dozen times, and `flatMap` is slow.
  const live: Live[] = [];
  for (const item of items) {
    const attempt = liveAttempt(item);
    if (attempt) live.push({ item, attempt });
  }
  return live;
}

/** Why an item's last attempt did not succeed. A stuck job that would not be canceled has failed it without ending. */
export function lastFailure({ state, attempts }: Item): Failure | undefined {
  const { end, stuck } = attempts.at(-1) ?? {};
  return !end && stuck && state === 'failed' ? { cause: 'stuck', message: stuck } : end?.failure;
}

/** The failures that count against the item's present budgets. */
export function recentFailures(item: Item): Failure[] {
  return item.attempts
    .slice(item.budgetFrom)
    .flatMap(({ end }) => (end?.failure && !end.failure.isSpared ? end.failure : []));
}

/** NotResponding and Paused are not among these, though the Python SDK stops waiting on them: such a job may go on. */
export function isTerminal(status: string | undefined): boolean {
  return status === 'Completed' || status === 'Failed' || status === 'Canceled';
}

export const nextJobName = (batch: string, item: Item): string => jobName(batch, item.number, item.attempts.length + 1);

/** A retry rule may have changed a value, and the item's result is that of the changed one. */
export function ranWith({ params, attempts }: { params: Params; attempts: Pick<Attempt, 'overrides'>[] }): Params {
  const changed = attempts.at(-1)?.overrides?.params;
  return changed ? { ...params, ...changed } : params;
}

export function stopItem(item: Item, as: 'canceled' | 'stopped'): void {
  if (item.state === 'waiting') item.state = as;
  const attempt = liveAttempt(item);
  if (!attempt) return;
  item.stopAs = as;
  if (attempt.cancel?.why === 'move') delete attempt.cancel;
  attempt.cancel ??= { why: 'order', sends: 0, nextAt: 0 };
}
