import type { Duration } from '../base/time.ts';

/** A number to read from every job: from MLflow, or with `regex` from its log or one of its files. */
export interface Measure {
  name: string;
  regex?: string;
  /** `outputs/scores.txt` in the job's working folder, or `NAME/scores.txt` in its output of that name. */
  file?: string;
  /** In a pipeline, the step to read it from. By default, the only one that has it. */
  step?: string;
  /** What stands for the whole series. By default, its last value. */
  take?: 'last' | 'min' | 'max' | 'mean';
}

/** The measure that ranks a batch's items. */
export interface Metric extends Measure {
  goal: 'minimize' | 'maximize';
  /** Recorded beside it. */
  also?: Measure[];
  /** Items that differ only in these parameters are one configuration, ranked by their mean. */
  mean_over?: string[];
  /** How long after a job's end a value that is missing is waited for. */
  wait?: Duration;
}

/** Azure ML's policies, under its own names. An interval is one value of the metric. */
export type EarlyStopping = { evaluation_interval?: number; delay_evaluation?: number } & (
  | { type: 'bandit'; slack_factor?: number; slack_amount?: number }
  | { type: 'median_stopping' }
  | { type: 'truncation_selection'; truncation_percentage: number; exclude_finished_jobs?: boolean }
);
