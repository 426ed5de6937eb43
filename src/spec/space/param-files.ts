// A parameter that gives a data input its path may name local files. Its values stay as typed, and the input lists,
// under `uploads`, where each of those files is: first on this machine, and once it is uploaded, in the workspace.

import { isTree, type Tree } from '../../core/base/json.ts';
import { own } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { axesOf, paramNames, unlisted } from '../../core/batch/layout.ts';
import { ancestorsOf, isStageRows } from '../../core/batch/stage-references.ts';
import { previewStage } from '../../core/batch/stages.ts';
import { fileFieldsOf, isLocal } from '../../core/job/file-fields.ts';
import type { Data, Job } from '../../core/job/job.ts';
import { paramsIn } from '../../core/job/params.ts';
import { type Axis, toAxis } from '../../core/space/axis.ts';
import { dimensionsOf } from '../../core/space/space.ts';
import { type Mistake, type Path, quote } from '../document/places.ts';
import { anchor } from '../job/local-files.ts';

/**
 * Lists in each such input the local files that its parameter names, also for a `then` job or a stage that takes the
 * parameter from earlier items. It changes the batch.
 */
export async function anchorParamFiles(batch: Batch, written: Tree): Promise<void> {
  const parts = [
    { part: batch, jobs: batch.then ? [...batch.jobs, batch.then] : batch.jobs },
    ...Object.entries(batch.stages ?? {}).map(([name, { jobs }]) => ({ part: previewStage(batch, name), jobs })),
  ];
  const inputs = parts.flatMap(({ part, jobs }) =>
    jobs.flatMap((job) => inputsByParam(part, job).map((found) => ({ ...found, part }))),
  );
  for (const { input, param, part } of inputs) {
    const { type, datastore } = input;
    const uploads: [string, Data][] = [];
    const [source, name] = originOf(batch, part, param);
    for (const [value, at] of localValues(source, name, input)) {
      const path = await anchor(
        written,
        [...(source.stage ? ['stages', source.stage.name] : []), ...at],
        value,
        'data',
      );
      uploads.push([value, { path, ...(type && { type }), ...(datastore && { datastore }) }]);
    }
    if (uploads.length === 0) continue;
    input.path = `\${{params.${param}}}`;
    input.uploads = { ...input.uploads, ...Object.fromEntries(uploads) };
  }
}

/** The part of a batch in which a parameter's values were written, and its name there. */
function originOf(batch: Batch, part: Batch, param: string): [Batch, string] {
  if (!part.stage) return [part, param.replace(/^best\.params\./, '')];
  const { rows, matrix } = own(batch.stages, part.stage.name) ?? {};
  const [, stage, name] = /^stages\.([^.]+)\.best\.params\.(.+)/.exec(param) ?? [];
  const isOwn = !isStageRows(rows) || dimensionsOf(matrix).some(({ name }) => `${param}.`.startsWith(`${name}.`));
  const source = stage ?? (isOwn ? undefined : rows.stage);
  const needs = ancestorsOf((each) => own(batch.stages, each)?.needs, part.stage.name);
  return source && needs.includes(source) ? originOf(batch, previewStage(batch, source), name ?? param) : [part, param];
}

/** A local file that was not listed comes from a message or from rows in a datastore, and nobody can upload it. */
export function* paramFileMistakes(batch: Batch): Generator<Mistake> {
  for (const { input, param } of batch.jobs.flatMap((job) => inputsByParam(batch, job))) {
    for (const [value, path] of localValues(batch, param, input)) {
      const message = `The parameter ${quote(param)} gives a data input the local path ${quote(value)}.`;
      const remedy =
        'Use an address or an asset. Only the command line uploads files, and only those named on its machine.';
      yield { path, code: 'local_reference', message, remedy };
    }
  }
}

/** The data inputs whose whole path is a parameter: one that has the input's name, or one that is placed there. */
function inputsByParam(batch: Batch, job: Job): { input: Data; param: string }[] {
  const named = Object.entries(job.inputs ?? {}).flatMap(([param, input]) =>
    job !== batch.then &&
    isTree(input) &&
    paramNames(batch).includes(param) &&
    !paramsIn(String(input.path)).includes(param)
      ? [{ input, param }]
      : [],
  );
  const placed = [...fileFieldsOf(job)].flatMap(({ kind, holder }) => {
    const [, param] = /^\$\{\{\s*params\.([^{}]+?)\s*\}\}$/.exec(String(holder.path)) ?? [];
    return kind === 'data' && param && !named.some(({ input }) => input === holder) ? [{ input: holder, param }] : [];
  });
  return [...named, ...placed];
}

/** The parameter's values that are local paths and are not among the input's `uploads`, each with where it was written. */
function localValues(batch: Batch, param: string, { uploads }: Data): Map<string, Path> {
  const values = new Map<string, Path>();
  const take = (value: string | undefined, path: Path): void => {
    if (value && isLocal(value) && !own(uploads, value)) values.set(value, path);
  };
  if (unlisted(batch).some(([name]) => name === param)) return values;
  const takeAll = (axis: Axis | undefined, path: Path): void => {
    if (!axis?.names.includes(param) || axis.scale) return;
    for (let index = 0; index < axis.length; index++) take(axis.at(index)?.[param], [...path, index]);
  };
  if (batch.rows) takeAll(axesOf(batch)[0], ['rows']);
  for (const { name, dimension, path } of dimensionsOf(batch.matrix)) takeAll(toAxis(name, dimension, true), path);
  for (const [index, { set }] of batch.retry.rules.entries()) {
    take(own(set?.params, param), ['retry', 'rules', index, 'set', 'params', param]);
  }
  return values;
}
