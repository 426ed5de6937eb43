import type { Batch, RetryPolicy, StuckPolicy } from '../core/batch/batch.ts';
import type { CommandJob, Job } from '../core/job/job.ts';
import type { Dimension, Method } from '../core/space/space.ts';

type Scalar = string | number | boolean;
type Values = Record<string, Scalar>;
type WrittenMatrix = Record<string, Dimension | Scalar | Scalar[] | Values[]>;

/** Some of the fields of any one member of a union. */
type SomeOf<T> = T extends unknown ? Partial<T> : never;

/** What a job means is checked when the batch is read, so any key that Azure ML's files allow may stand beside these. */
type WrittenJob =
  string | (Partial<Omit<CommandJob, 'type' | 'inputs'>> & { type?: Job['type']; [key: string]: unknown });

interface Shorthands {
  /** A job, or the path of its file. */
  job: WrittenJob;
  jobs: WrittenJob[];
  /** A number reaches the job as JavaScript prints it, so write `'1e-3'` as text to keep that spelling. */
  matrix: string | WrittenMatrix | WrittenMatrix[];
  /** One item each, or the path of a table. */
  rows: string | Values[];
  exclude: Record<string, Scalar | Scalar[]>[];
  search: SomeOf<Method> & { start?: Values[] };
  retry: number | Partial<RetryPolicy>;
  stuck: Partial<StuckPolicy>;
}

/** A batch as it is written, where `Batch` is one whose defaults are filled in and whose files have been read. */
export type BatchFile = Partial<Omit<Batch, keyof Shorthands> & Shorthands>;
