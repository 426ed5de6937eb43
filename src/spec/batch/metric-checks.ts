import type { Batch } from '../../core/batch/batch.ts';
import { paramNames } from '../../core/batch/layout.ts';
import type { Job } from '../../core/job/job.ts';
import { paramsIn } from '../../core/job/params.ts';
import { keyOf, namedBy, stepsIn } from '../../core/job/steps.ts';
import { measuresOf } from '../../core/results/reading.ts';
import { type Mistake, type Path, quote, wrong } from '../document/places.ts';
import { suggest } from '../document/suggest.ts';

export function* metricMistakes(batch: Batch): Generator<Mistake> {
  const { metric, early_stopping, reuse, adopt, jobs } = batch;
  if (reuse && adopt) yield wrong(['reuse'], 'A batch that adopts jobs has nothing to reuse.', 'Remove "reuse".');
  for (const name of typeof reuse === 'object' ? paramsIn(reuse.key) : []) {
    if (paramNames(batch).includes(name)) continue;
    const remedy = suggest(name, paramNames(batch), 'Give it values under "matrix".');
    yield wrong(['reuse', 'key'], `No parameter is named ${quote(name)}.`, remedy);
  }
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
  for (const [index, { file, step }] of (metric && !adopt ? measuresOf(metric) : []).entries()) {
    const at = ['metric', ...(index > 0 ? ['also', index - 1] : [])];
    if (step !== undefined) yield* stepMistakes(step, jobs, [...at, 'step']);
    const folder = file?.split('/')[0];
    if (folder === undefined || folders.includes(folder)) continue;
    const message = `Azure keeps no ${quote(folder)} of a job: a file's path starts with a folder that it keeps, or an output.`;
    yield wrong([...at, 'file'], message, suggest(folder, folders));
  }
}

function* stepMistakes(wanted: string, jobs: Job[], path: Path): Generator<Mistake> {
  const pipelines = jobs.filter((job) => job.type === 'pipeline');
  if (pipelines.length === 0) yield wrong(path, 'Only a pipeline has steps, and the batch has none.', 'Remove "step".');
  const steps = pipelines.flatMap(stepsIn);
  // Only Azure knows the steps of a registered component.
  const mayBeHidden =
    pipelines.some(({ component }) => typeof component === 'string') ||
    steps.some(({ name, component }) => component !== undefined && wanted.startsWith(`${name}/`));
  if (mayBeHidden || namedBy(wanted, steps).length > 0) return;
  const names = steps.map(({ name }) => name);
  const remedy = suggest(wanted, [...new Set([...names, ...names.map(keyOf)])]);
  yield wrong(path, `No step is named ${quote(wanted)}.`, remedy);
}
