import type { Site } from '../base/site.ts';
import type { Duration } from '../base/time.ts';
import type { Job } from '../job/job.ts';
import type { Overrides } from '../job/render.ts';
import type { Exclusion, Matrix, Rows, RowsFile, SearchSettings, StoredRows } from '../space/space.ts';
import type { EarlyStopping, Metric } from './metric.ts';
import type { Notify } from './notify.ts';
import type { PackSettings } from './pack.ts';
import type { Secrets } from './secrets.ts';

/** Why an attempt did not succeed. `invalid` means that it can never work as written. */
export const CAUSES = [
  'program',
  'out_of_memory',
  'timeout',
  'preempted',
  'infrastructure',
  'stuck',
  'invalid',
  'canceled',
  'unknown',
] as const;
export type Cause = (typeof CAUSES)[number];

/**
 * A settled batch: validated, with its defaults filled in and the files that it names read. It is itself a valid batch
 * document that settles to itself, so one form serves files, messages and the ledger. `docs/reference/batch-file.md`
 * explains it.
 */
export interface Batch {
  name: string;
  /** Each job is crossed with the parameters. Empty when the batch adopts jobs. */
  jobs: Job[];
  adopt?: Adoption;
  /** Several are joined: the items of the first, then those of the next. */
  matrix?: Matrix | Matrix[];
  /** The rows are crossed with the matrix, and change more slowly than it from item to item. */
  rows?: Rows | RowsFile | StoredRows;
  /** Whether there may be no rows. */
  allow_empty?: boolean;
  /** How many rows each item gets, as a file. */
  chunk?: number;
  /** Runs many items in each job. */
  pack?: PackSettings;
  exclude?: Exclusion[];
  search?: SearchSettings;
  concurrency: number;
  /** The computes to spread items over, in order of preference, each with the most attempts live on it. */
  targets?: WrittenTarget[];
  retry: RetryPolicy;
  /** Failed items that still count as success: a count, or a share such as `5%`. */
  tolerate: number | `${number}%`;
  poll: Duration;
  stuck: StuckPolicy;
  /** Whether to hold submissions, and then fail early, when the first items all fail alike. */
  fail_fast: boolean | 'strict';
  deadline?: Duration;
  budget?: { node_hours?: number; cost?: number };
  /** The outputs that keep one path across all attempts of an item. */
  checkpoint?: string[];
  secrets?: Secrets;
  metric?: Metric;
  early_stopping?: EarlyStopping;
  /** Whether an item takes over an earlier job that ran the very same thing, in place of running. A `key` vouches for its data. */
  reuse?: boolean | { key: string };
  /** Runs once the items have succeeded, on a manifest of them. */
  then?: Job;
  /** A batch with stages has no jobs of its own. `stages.ts` makes a batch of each. */
  stages?: Record<string, Stage>;
  /** Present in the batch that is made of a stage. It is never written or sent. */
  stage?: StageMark;
  /** A new batch cancels the earlier ones of its group. */
  group?: string;
  /** Who is told of what. Without it, the operator's default channel is. */
  notify?: Notify[];
  provenance?: Provenance;
}

export interface WrittenTarget {
  /** Absent for the batch's own. */
  workspace?: Site;
  compute: string;
  slots: number;
  price?: number;
}

/** A stage holds only the keys that were written in it, so that a change to the defaults above it still reaches it. */
export interface Stage extends Partial<Omit<Batch, 'jobs' | 'rows'>> {
  jobs: Job[];
  rows?: Batch['rows'] | StageRows;
  needs: string[];
  when?: string;
}

/** A row for each succeeded item of an earlier stage, or for its best few. */
export interface StageRows {
  stage: string;
  top?: number;
}

export interface StageMark {
  name: string;
  /** The stage's own limit, within that of the whole. */
  concurrency?: number | undefined;
  /** A digest of the jobs of the stages that it needs and takes nothing from. */
  after?: string | undefined;
}

/** Where a batch came from, such as its commit. Each job gets what it does not say itself. */
export interface Provenance {
  experiment?: string;
  tags?: Record<string, string>;
  properties?: Record<string, string>;
  /** For a batch of several jobs: the file that each was read from, or '' for one that is written in the batch. */
  job_files?: string[];
  /** For a batch that a schedule started: what its dates were, so that a corrected one can have the same. */
  slot?: { date: string; time: string };
}

export const SWEEP_VARIABLE = 'AZUREML_SWEEP_';

/** What makes two batches the same. A commit that changes none of its files must not stop a batch from resuming. */
export const contentOf = ({ provenance: _, ...content }: Batch): Batch => ({
  ...content,
  jobs: content.jobs.map(withoutSweepVariables),
});

/** A sweep's variables only repeat the parameters, so one that 0.1.0 stored without them is still the same sweep. */
function withoutSweepVariables(job: Job): Job {
  const repeats = ([name, value]: [string, string]): boolean =>
    name.startsWith(SWEEP_VARIABLE) && value.includes(`\${{params.${name.slice(SWEEP_VARIABLE.length)}`);
  const variables = Object.entries(job.environment_variables ?? {});
  const kept = variables.filter((entry) => !repeats(entry));
  return kept.length < variables.length ? { ...job, environment_variables: Object.fromEntries(kept) } : job;
}

export const allJobs = ({ jobs, then, stages = {} }: Batch): Job[] => [
  ...jobs,
  ...(then ? [then] : []),
  ...Object.values(stages).flatMap((stage) => stage.jobs),
];

/** Wherever a batch is sent, the name of a stored one may stand in for it, with values as for `--set`. */
export type Submission = Batch | { template: string; set?: Record<string, string> | undefined };

/** Which existing jobs to take over. A `tag` is `key` or `key=value`. */
export type Adoption = { experiment: string } | { tag: string } | { jobs: string[] };

export interface RetryPolicy {
  /** Tries in all, for an item's own or unexplained failures. */
  attempts: number;
  /** Further tries after preemption and infrastructure faults, which spend none of `attempts`. */
  interruptions: number;
  /** The pause after an item's first interruption. It doubles with each further one. */
  backoff: Duration;
  /** The first rule that matches a failure decides. */
  rules: Rule[];
}

export interface Rule {
  /** Every condition given must hold. `message` is text to find in Azure's message or the log's end, in any case. */
  when: { cause?: Cause[]; exit_code?: number[]; message?: string };
  action: 'retry' | 'give_up';
  set?: Overrides;
  /** Factors for the values that the failed attempt ran with. */
  scale?: { timeout?: number; params?: Record<string, number> };
}

/** How long a job may stay in each status. */
export interface StuckPolicy {
  preparing: Duration;
  queued: Duration;
  finalizing: Duration;
  not_responding: Duration;
  cancel_requested: Duration;
  action: 'cancel' | 'flag';
}

export const DEFAULTS = {
  concurrency: 100,
  retry: { attempts: 3, interruptions: 8, backoff: '2s', rules: [] },
  tolerate: 0,
  poll: '30s',
  stuck: {
    preparing: '2h',
    queued: '12h',
    finalizing: '2h',
    not_responding: '30m',
    cancel_requested: '1h',
    action: 'cancel',
  },
  fail_fast: true,
} satisfies Partial<Batch>;

export const MAX_ITEMS = 1_000_000;
