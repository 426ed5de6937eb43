// What the head keeps of a batch with a metric.
import type { EarlyStopping, Metric } from '../batch/metric.ts';
import type { StepKeys } from '../job/steps.ts';
import type { Item } from './item.ts';

export interface Contest {
  metric: Metric;
  /** Halving's parameter. A short run can look better than a long one, so the longest come first whatever they score. */
  resource?: string | undefined;
}

export interface Steering extends Contest {
  stopping?: EarlyStopping | undefined;
  /** Present when the batch's jobs may be pipelines. */
  stepKeys?: StepKeys | undefined;
  /** Some of the batch's items get their parameters from others' results. */
  adapts: boolean;
  /** Rises whenever a page's results change. */
  changes: number;
  /** What the last `steer` to finish had seen, and until when the next should wait. */
  done: { changes: number; restUntil: number };
  /** The best few items, so that a summary needs only the head. */
  leaders: Leader[];
  /** Why one of the succeeded items has no value. */
  unranked?: string | undefined;
}

/** An item as it stood when it was last ranked. */
export interface Leader {
  item: Item;
  /** With `mean_over`, the figures of the configuration that it stands for. */
  group?: Folds | undefined;
}

/** The items that differ only in the parameters of `mean_over`. */
export interface Folds {
  mean: number | null;
  spread: number | null;
  count: number;
  of: number;
}
