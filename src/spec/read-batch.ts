import { dirname, parse, relative, sep } from 'node:path';
import type { Tree } from '../core/base/json.ts';
import { sum } from '../core/base/objects.ts';
import type { Problem } from '../core/base/problem.ts';
import type { Batch } from '../core/batch/batch.ts';
import { bestNames, withGivenFiles } from '../core/batch/given-files.ts';
import { jobLabelsOf } from '../core/batch/job-labels.ts';
import { paramNames } from '../core/batch/layout.ts';
import { partsOf } from '../core/batch/stages.ts';
import { withRows } from '../core/schedules/placing.ts';
import type { Rows } from '../core/space/space.ts';
import { batchMistakes, userIdentityMistakes } from './batch/batch-checks.ts';
import { parseBatchText, toBatchForm } from './batch/batch-form.ts';
import { batchSchema } from './batch/batch-schema.ts';
import { addressMistakes } from './batch/notify-schema.ts';
import { referenceMistakes } from './batch/secret-checks.ts';
import { applySet } from './batch/set.ts';
import { settleStages } from './batch/settle-stages.ts';
import { stageFormMistakes, writtenParts } from './batch/stage-form.ts';
import { fillHoles, type Holes } from './batch/stored-form.ts';
import { nameAsParams } from './batch/then-checks.ts';
import { unrunnableMistakes } from './cluster/cluster-checks.ts';
import { copyValue } from './document/document.ts';
import { parseAt } from './document/explain.ts';
import { dropLocalCompute, passOverSlips } from './document/leniency.ts';
import { type Mistake, origins, problemAt, type Warn, withOriginOf, wrong } from './document/places.ts';
import { readBatchText } from './document/read-text.ts';
import { withDatasets } from './job/datasets.ts';
import { withComponents } from './job/inline-steps.ts';
import { applyDefaults, type JobDefaults } from './job/job-defaults.ts';
import { anchorPaths, inlineFiles, refuseLocalFiles } from './job/local-files.ts';
import { unfoldSweep } from './job/sweep.ts';
import { withColumnNames } from './rows/column-names.ts';
import { withWholeFolds } from './space/folds.ts';
import { convertMatrix, inlineMatrix, inlineSpace, refuseLocalSpace } from './space/local-space.ts';
import { anchorParamFiles } from './space/param-files.ts';

export interface ReadOptions {
  /** From `--set key=value`: a dotted path into the batch, or the name of a parameter or an input. */
  set?: Record<string, string> | undefined;
  /** From the project's settings, for what a job in a file leaves out. */
  defaults?: JobDefaults | undefined;
  /** For a batch that will only be shown: what would keep it from running is passed here, and not thrown. */
  onUnrunnable?: ((problem: Problem) => void) | undefined;
  /** Hears of what is taken although it may be a slip, and of guesses about the rows. */
  onWarning?: Warn | undefined;
  /** The jobs will run on this machine. */
  local?: boolean | undefined;
  /** For a batch that is to be stored. One that is read from a file keeps a sample row, for the checks in Azure. */
  holes?: Holes | undefined;
  /** A trigger's, in place of the batch's own. */
  rows?: Rows | undefined;
}

/**
 * Settles a batch or job file, or a value whose paths start from the working folder. The files that it names are read
 * in; code and data stay behind as absolute paths.
 */
export async function readBatch(source: string | object, options: ReadOptions = {}): Promise<Batch> {
  const { set = {}, defaults = {}, onWarning = () => {}, onUnrunnable, local } = options;
  const written =
    typeof source === 'string'
      ? toBatchForm(parseBatchText(await readBatchText(source), source), parse(source).name, source)
      : toBatchForm(copyValue(source ?? null), 'batch');
  const inlineDocuments = async (): Promise<void> => {
    for (const part of writtenParts(written)) await inlineFiles(part).then(() => inlineMatrix(part));
  };
  // Files are read in both before and after `set`, which may reach into a named file and may name a new one.
  await inlineDocuments();
  applySet(written, set, onWarning);
  await inlineDocuments();
  if (options.holes?.rows) withRows(written, undefined);
  const onThisMachine: Problem[] = [];
  for (const part of writtenParts(written)) {
    passOverSlips(part, onWarning);
    await inlineSpace(part, onWarning);
    applyDefaults(part, defaults);
    onThisMachine.push(...dropLocalCompute(part).map((mistake) => problemAt(part, mistake)));
    await anchorPaths(part);
  }
  const reopen = fillHoles(written, options.holes);
  const batch = settle(written, defaults);
  await anchorParamFiles(batch, written);
  check(batch, written, onUnrunnable, local ? [] : onThisMachine);
  return withJobFiles(reopen(batch), written, typeof source === 'string' ? source : undefined);
}

/** A job's file may be all that tells it from the others, and a service that is sent the batch never sees the files. */
function withJobFiles(batch: Batch, written: Tree, source: string | undefined): Batch {
  const job_files = [written.jobs].flat().map((job) => {
    const file = origins.get(Object(job))?.file;
    return file === undefined || file === source ? '' : relative(dirname(source ?? '.'), file).replaceAll(sep, '/');
  });
  const named = { ...batch, provenance: { ...batch.provenance, job_files } };
  return String(jobLabelsOf(named)) === String(jobLabelsOf(batch)) ? batch : named;
}

/** Settles a batch that was sent to the app, as YAML or JSON text or as a parsed value. It reads no file. */
export function parseBatch(textOrValue: unknown, options: ReadOptions = {}): Batch {
  return settleSent(
    typeof textOrValue === 'string' ? parseBatchText(textOrValue) : copyValue(textOrValue ?? null),
    options,
  );
}

/** Like `parseBatch`, for a document that `parseText` gave, or a part of one. `name` is for a batch that gives none. */
export function settleSent(
  document: unknown,
  { set = {}, name = 'batch', onWarning = () => {}, holes, rows }: ReadOptions & { name?: string } = {},
): Batch {
  const written = toBatchForm(document, name);
  applySet(written, set, onWarning);
  const reopen = fillHoles(written, holes);
  if (rows) withRows(written, rows);
  for (const part of writtenParts(written)) {
    passOverSlips(part, onWarning);
    refuseLocalFiles(part);
    refuseLocalSpace(part);
  }
  const batch = settle(written);
  if (rows || holes?.rows) throwFirst(written, samplingMistakes(batch));
  check(batch, written);
  throwFirst(written, userIdentityMistakes(batch));
  return reopen(holes?.rows ? withRows(batch, undefined) : batch);
}

function* samplingMistakes(batch: Batch): Generator<Mistake> {
  const [name, { search }] = Object.entries(batch.stages ?? {})[0] ?? [undefined, batch];
  if (!search || (search.method === 'grid' && search.count === undefined)) return;
  const path = name ? ['stages', name, 'search'] : ['search'];
  yield wrong(path, "A search would leave out some of a trigger's blobs.", 'Remove it, or search in a later stage.');
}

function settle(written: Tree, defaults?: JobDefaults): Batch {
  const { stages, ...top } = written;
  if (stages === undefined) return settlePart(written, defaults);
  throwFirst(written, stageFormMistakes(written));
  return settleStages(written, settlePart(withOriginOf(written, top)), (stage) => settlePart(stage, defaults));
}

function settlePart(written: Tree, defaults?: JobDefaults): Batch {
  convertMatrix(written);
  unfoldSweep(written);
  nameAsParams('best', written.then);
  throwFirst(written, referenceMistakes(written));
  throwFirst(written, addressMistakes(written));
  const data = withColumnNames(parseAt(written, [], batchSchema, written));
  const { jobs, then } = withGivenFiles(data);
  const batch = {
    ...withWholeFolds(data),
    jobs: jobs.map((job) => withComponents(withDatasets(job, defaults), paramNames(data))),
    ...(then && { then: withComponents(withDatasets(then, defaults), bestNames(then)) }),
  };
  if (batch.targets?.length && written.concurrency === undefined) {
    batch.concurrency = sum(batch.targets, ({ slots }) => slots);
  }
  return batch;
}

/**
 * Throws the batch's first mistake. `found` holds the problems, seen before the batch was settled, that keep it from
 * running.
 */
function check(batch: Batch, written: Tree, onUnrunnable?: ReadOptions['onUnrunnable'], found: Problem[] = []): void {
  throwFirst(written, batchMistakes(batch));
  const unrunnable = partsOf(batch).flatMap((part) =>
    [...unrunnableMistakes(part)].map(({ path, ...mistake }) =>
      problemAt(written, { ...mistake, path: [...(part.stage ? ['stages', part.stage.name] : []), ...path] }),
    ),
  );
  for (const problem of [...found, ...unrunnable]) {
    if (!onUnrunnable) throw problem;
    onUnrunnable(problem);
  }
}

function throwFirst(written: Tree, [mistake]: Iterable<Mistake>): void {
  if (mistake) throw problemAt(written, mistake);
}
