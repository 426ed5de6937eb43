/** How a batch's items share jobs. */
export interface PackSettings {
  /** The most items in one job. With `auto`, that follows from how long they take. */
  items: number | 'auto';
  /** How many of them run at a time. By default one, or with `gpus` as many as fit. */
  parallel?: number;
  /** How many of the node's GPUs each running item has to itself. */
  gpus?: number;
  /** Gives each item an MLflow run, even if the metric needs none. */
  mlflow?: boolean;
}

/** The output that amlherd adds to a pack's job, for the journal and the items' logs. */
export const PACK_OUTPUT = 'amlherd_pack';
