import type { Batch } from '../core/batch.ts';
import { measuresOf } from '../core/results/reading.ts';
import { paramNames } from '../core/source.ts';
import { type Mistake, quote, wrong } from './places.ts';
import { suggest } from './suggest.ts';

export function* metricMistakes(batch: Batch): Generator<Mistake> {
  const { metric, early_stopping, reuse, adopt, jobs } = batch;
  if (reuse && adopt) yield wrong(['reuse'], 'A batch that adopts jobs has nothing to reuse.', 'Remove "reuse".');
  if (early_stopping && !metric) {
    yield wrong(['early_stopping'], 'Early stopping needs a metric to judge jobs by.', 'Add "metric".');
  }
  if (early_stopping && metric?.file) {
    const message = "Early stopping cannot follow a file, which Azure may store only at the job's end.";
    yield wrong(['metric', 'file'], message, 'Print the values to the log, or log them to MLflow.');
  }
  for (const [index, name] of (adopt ? [] : (metric?.mean_over ?? [])).entries()) {
    if (paramNames(batch).includes(name)) continue;
    const remedy = suggest(name, paramNames(batch), 'Give it values under "matrix".');
    yield wrong(['metric', 'mean_over', index], `No parameter is named ${quote(name)}.`, remedy);
  }
  const folders = ['outputs', 'logs', 'user_logs', ...jobs.flatMap((job) => Object.keys(job.outputs ?? {}))];
  for (const [index, { file }] of (metric && !adopt ? measuresOf(metric) : []).entries()) {
    const folder = file?.split('/')[0];
    if (folder === undefined || folders.includes(folder)) continue;
    const path = ['metric', ...(index > 0 ? ['also', index - 1] : []), 'file'];
    const message = `Azure keeps no ${quote(folder)} of a job: a file's path starts with a folder that it keeps, or an output.`;
    yield wrong(path, message, suggest(folder, folders));
  }
}
