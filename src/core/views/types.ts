// What users and programs are shown. These shapes are a public contract: add to them, never change them.

import type { Params } from '../base/params.ts';
import type { WorkspaceId } from '../base/workspace-id.ts';
import type { Batch, Cause } from '../batch/batch.ts';
import type { Metric } from '../batch/metric.ts';
import type { Overrides } from '../job/render.ts';
import type { Verdict } from '../state/head.ts';
import type { ItemState } from '../state/item.ts';
import type { Counts } from '../state/totals.ts';

export const BATCH_STATES = ['running', 'paused', 'succeeded', 'failed', 'canceled'] as const;

export type BatchState = 'running' | 'paused' | Verdict;

export const isFinished = (state: BatchState): state is Verdict => state !== 'running' && state !== 'paused';

/** A batch at a glance. Times are ISO 8601, in UTC. */
export interface Summary extends Money {
  id: string;
  name: string;
  key?: string;
  /** Who started the batch. This is a label, and grants no permission. */
  owner: string;
  group?: string;
  state: BatchState;
  counts: Counts;
  /** How many jobs have been created. */
  attempts: number;
  /** Only a succeeded item with a value can be best. With `mean_over`, it is the first item of the best group. */
  best?: ItemView;
  /** The best few items, from the best down. */
  leaders?: Pick<ItemView, 'item' | 'jobLabel' | 'params' | 'metric' | 'group'>[];
  metric?: Pick<Metric, 'name' | 'goal' | 'mean_over'>;
  /** How many succeeded items have no value, and why one of them has none. */
  unranked?: { count: number; example: string };
  /** How many items took over an earlier batch's job. */
  reused?: number;
  /** With `reuse`: why the other items had to run, the commonest reason first, each with its first few items. */
  notReused?: { stage?: string; reason: string; message: string; count: number; items: number[] }[];
  /** In the order in which they were written. `counts` adds up those that have begun. */
  stages?: StageView[];
  /** The `then` job. It is in `attempts`, and not in `counts`. */
  then?: ThenView;
  workspace: WorkspaceId;
  createdAt: string;
  /** When a retry last opened the batch again after its end. */
  retriedAt?: string;
  endedAt?: string;
  concurrency: number;
  tolerate: Batch['tolerate'];
  nodeHours: number;
  targets?: TargetView[] | undefined;
  /** Why the batch is being, or was, ended early. */
  reason?: string;
  /** What is holding the batch up. */
  waitingOn?: string;
  /** What Azure will not do for the batch, such as cancel its jobs or give its metrics, each with the remedy. */
  refusals?: string[];
  /** Guesses about rows in a datastore. The reply to a start also has what may be a slip in the batch that was sent. */
  warnings?: string[];
  /** While submitting meets a fault, such as a quota that is used up: how many active items have no job yet. */
  unaccepted?: number;
  /** How the batch could be run faster or more cheaply. */
  advice?: string;
  /** How many live jobs are flagged as stuck. */
  stuck?: number;
  /** Jobs that would not be canceled, and may still be running. */
  strays?: string[];
  /** The latest attempts that did not succeed, oldest first. */
  setbacks: SetbackView[];
}

/** Every figure is an estimate. */
export interface Money {
  /** Null where a price is unknown, and then the other fields are absent. */
  cost: number | null;
  currency?: string | undefined;
  /** What the attempts that failed have cost. */
  wastedCost?: number | undefined;
  /** While it runs: what it will have cost, if the open items fare as the ended ones did. Stages count once they begin. */
  projectedCost?: number | undefined;
  /** Some jobs have steps or trials, and each counts as one node. */
  isCostPartial?: boolean | undefined;
}

export const TARGET_STATES = ['well', 'resting', 'probing', 'left_out', 'unreachable'] as const;

export interface TargetView {
  /** As `WORKSPACE/NAME` if it is not in the batch's own workspace. */
  compute: string;
  /** The name of its workspace, when the batch has several. */
  workspace?: string | undefined;
  slots: number;
  state: (typeof TARGET_STATES)[number];
  /** Why it is not well, and until when it rests. */
  reason?: string | undefined;
  until?: string | undefined;
  /** How many jobs it has now, and has had in all. */
  live: number;
  jobs: number;
  nodeHours: number;
  price?: number | undefined;
  cost: number | null;
}

/** What the batches of one owner or name, or the jobs on one compute, have used. */
export interface Usage {
  key: string;
  nodeHours: number;
  /** Null where a price is unknown, or the currencies differ. */
  cost: number | null;
  currency?: string | undefined;
}

export interface SetbackView {
  at: string;
  stage?: string;
  item: number;
  attempt: number;
  cause: Cause;
  message: string;
  decision: string;
}

export const STAGE_STATES = [...BATCH_STATES, 'waiting', 'skipped'] as const;

export interface StageView
  extends Pick<Summary, 'counts' | 'attempts' | 'best' | 'leaders' | 'metric' | 'unranked' | 'reused'> {
  name: string;
  needs: string[];
  state: (typeof STAGE_STATES)[number];
  /** Why the stage was skipped, could not start, or was ended early. */
  reason?: string;
  startedAt?: string;
  endedAt?: string;
}

export interface ThenView {
  /** The state of the `then` job, which is `skipped` if the batch ended before the job could start. */
  state: ItemState | 'skipped';
  /** The item number by which to ask for the `then` job's attempts and log. */
  item: number;
  /** The name of the latest attempt's job, once there is one. */
  job?: string | undefined;
  cause?: Cause | undefined;
  message?: string | undefined;
  outputs: Record<string, string>;
}

export interface ItemView {
  /** In a batch with stages, items are numbered within their stage. */
  stage?: string;
  item: number;
  /** Which job the item runs, if the batch has several. */
  jobLabel?: string;
  params: Params;
  state: ItemState;
  metric: number | null;
  /** The metrics that are recorded beside the batch's main metric. */
  also?: Record<string, number | null>;
  /** Why a value that was looked for is null. */
  noMetric?: string;
  /** The item's group, in a ranking with `mean_over`. */
  group?: GroupView;
  /** Where the successful attempt's outputs are, by name. */
  outputs: Record<string, string>;
  attempts: AttemptView[];
  /** A waiting item starts no sooner than this. */
  readyAt?: string;
}

/** The items that differ only in the parameters of `mean_over`. */
export interface GroupView {
  /** The mean over the group's items that have a value. */
  mean: number | null;
  /** The sample standard deviation of those values. */
  spread: number | null;
  /** `count` of the group's `of` items have a value. Only a complete group can win. */
  count: number;
  of: number;
}

export interface AttemptView {
  /** The job's name. Like `status`, it is null if Azure refused the job or has yet to answer. */
  job: string | null;
  status: string | null;
  /** The name of its workspace, when the batch has several. */
  workspace?: string | undefined;
  /** Present if that is not the batch's own: the workspace as `targets` names it. */
  site?: string | undefined;
  /** The job's page in Azure ML Studio. The command line adds it. */
  studio?: string;
  /** Present if `job` is a pack: where this attempt's own outputs and `artifacts` are, and its own MLflow run. */
  packed?: { files: Record<string, string>; run?: string };
  cause?: Cause;
  message?: string;
  /** The one line that says why the attempt failed, where `message` does not. */
  reason?: string;
  exitCode?: number;
  /** The last lines of the log. */
  log?: string;
  decision?: string;
  /** Why the job is flagged as stuck. */
  stuck?: string;
  revision: string;
  /** The earlier batch that ran this job, if the job was reused. */
  reusedFrom?: string;
  /** The item's values when the attempt ran, if a retry has corrected them since. */
  params?: Params;
  /** How the attempt differed from the item as written. */
  overrides?: Overrides;
  /** The compute that the attempt ran on, if that is one of the batch's targets or has a cap. */
  compute?: string;
  /** For a node and an hour. */
  price?: number | undefined;
  /** An estimate, in the batch's currency. It is null where the price is unknown, and 0 for a job that was reused. */
  cost: number | null;
  submittedAt: string;
  startedAt?: string;
  endedAt?: string;
}

/** Items whose last attempt failed in the same way. */
export interface FailureGroup {
  stage?: string;
  cause: Cause;
  /** What went wrong, with numbers and paths masked where the items' own messages differ. */
  message: string;
  count: number;
  /** The numbers of the group's first few items. */
  items: number[];
}
