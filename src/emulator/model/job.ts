import type { JobBody } from './job-body.ts';

export type LiveStatus =
  | 'NotStarted'
  | 'Starting'
  | 'Provisioning'
  | 'Preparing'
  | 'Queued'
  | 'Running'
  | 'NotResponding'
  | 'Finalizing'
  | 'CancelRequested'
  | 'Paused'
  | 'Unknown';
export type EndStatus = 'Completed' | 'Failed' | 'Canceled';
export type Status = LiveStatus | EndStatus;

/** Why a job failed, as Run History tells it. */
export interface Failure {
  code: 'UserError' | 'ServiceError';
  message: string;
  innerCode?: string;
  exitCode?: number;
  /** What Azure's own set-up logged, by name. */
  logs?: Record<string, string>;
  /** The job ends as `Canceled` with no error, and the message is the reason given for that. */
  endsCanceled?: true;
}

/** How a job ends. A bare `Failed` has a null error in Run History, as some real ones do. */
export type Ending = EndStatus | Failure;

export interface MetricPoint {
  /** JSON has no numbers for `NaN`, `Infinity` and `-Infinity`, so those are text. */
  value: number | string;
  step: number;
  timestamp: number;
}

/** What a job has logged to MLflow. */
export interface Tracking {
  metrics: Map<string, MetricPoint[]>;
  params: Map<string, string>;
  tags: Map<string, string>;
}

/** A job, from the workspace's side. Times are milliseconds since 1970. */
export interface Job {
  readonly name: string;
  /** The job's place among all the jobs ever created. */
  readonly serial: number;
  /** The pipeline of which this job is a step. */
  readonly parent: string | undefined;
  readonly createdAt: number;
  /** The `properties` of the job's PUT. */
  body: JobBody;
  status: Status;
  readonly timeline: { status: Status; at: number }[];
  /** When the job first ran. */
  startedAt?: number;
  endedAt?: number;
  cancelAskedAt?: number;
  deletedAt?: number;
  failure?: Failure | undefined;
  tracking?: Tracking;
  /** How far Run History is behind for this job. */
  historyLagMs?: number | undefined;
  /** Set for a job that no listing shows. */
  unlisted?: boolean | undefined;
}

/** What makes jobs happen. It reports their progress to the workspace's records. */
export interface Runner {
  start(job: Job): void;
  /** Stops a job, whose status is already `CancelRequested`. */
  cancel(job: Job): void;
}

export const hasEnded = (status: Status): status is EndStatus =>
  status === 'Completed' || status === 'Failed' || status === 'Canceled';

/** A job's status as an index that is up to date as of `time` would give it. */
export const statusAt = ({ timeline }: Job, time: number): Status | undefined =>
  timeline.findLast(({ at }) => at <= time)?.status;

export const experimentOf = (job: Job): string => job.body.experimentName ?? 'Default';
