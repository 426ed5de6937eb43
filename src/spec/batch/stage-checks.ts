// A stage may start days after its batch did, so all that can be checked of its references is checked at once.

import { own, textsIn } from '../../core/base/objects.ts';
import type { Batch, Stage } from '../../core/batch/batch.ts';
import { countItems, isUnlisted, knowsParams, paramNames } from '../../core/batch/layout.ts';
import {
  ancestorsOf,
  isReference,
  isStageRows,
  parseWhen,
  type Reference,
  readReference,
  referencesIn,
} from '../../core/batch/stage-references.ts';
import { outputNames, previewStage } from '../../core/batch/stages.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import { isCommand, paramsIn } from '../../core/job/params.ts';
import { type Mistake, type Path, quote, wrong } from '../document/places.ts';
import { suggest } from '../document/suggest.ts';
import { unneeded } from './settle-stages.ts';

/** The keys of a stage in which another's result can be placed. */
const PLACES = ['jobs', 'matrix', 'rows', 'reuse'];

/** The paths start from the stage. */
export function* stageMistakes(batch: Batch, name: string): Generator<Mistake> {
  const stage = own(batch.stages, name) as Stage;
  const when = stage.when === undefined ? undefined : parseWhen(stage.when);
  if (typeof when === 'string') return yield wrong(['when'], `${quote(stage.when ?? '')} is no comparison.`, when);
  if (when && /^(manifest|failures|(best\.)?outputs\.)/.test(readReference(when.name).what)) {
    return yield wrong(
      ['when'],
      `${quote(when.name)} is an address, not a value.`,
      'Compare best.metric or best.params.NAME.',
    );
  }

  const ancestors = ancestorsOf((each) => own(batch.stages, each)?.needs, name);
  const references = [...referencesIn(stage), ...(when ? [{ ...readReference(when.name), path: ['when'] }] : [])];
  for (const { path, ...reference } of references) {
    const mistake = unneeded(path, reference.stage, name, Object.keys(batch.stages ?? {}), ancestors);
    if (mistake) return yield mistake;
    if (![...PLACES, 'when'].includes(path[0] ?? '')) {
      yield wrong(
        path,
        "Another stage's result cannot be placed here.",
        'Place it in the job, the matrix or the rows.',
      );
    }
    yield* resultMistakes(batch, reference, path);
  }
  if (isStageRows(stage.rows) && stage.rows.top && !own(batch.stages, stage.rows.stage)?.metric) {
    yield noMetric(['rows', 'top'], stage.rows.stage);
  }
  for (const [index, job] of stage.jobs.entries()) {
    for (const { kind, holder, key, path } of fileFieldsOf(job, ['jobs', String(index)])) {
      const texts = [...textsIn(holder[key])].filter((each) => !isCommand(each.path));
      if (kind === 'data' || !texts.some(({ text }) => paramsIn(text).some(isReference))) continue;
      const message = 'This is checked when the batch starts, before any stage has a result.';
      yield wrong(path, message, 'Use the result in the command, inputs or settings.');
    }
  }
}

const noMetric = (path: Path, stage: string): Mistake =>
  wrong(path, `The stage ${quote(stage)} has no metric, and so no best item.`, 'Give it a "metric".');

function* resultMistakes(batch: Batch, { name, stage, what }: Reference, path: Path): Generator<Mistake> {
  const source = previewStage(batch, stage);
  if (what.startsWith('best.') && !source.metric) return yield noMetric(path, stage);
  const outputs = outputNames(source).map((output) => `outputs.${output}`);
  const ofBest = ['item', 'job', 'metric', ...paramNames(source).map((param) => `params.${param}`), ...outputs];
  const known = ['manifest', 'failures', ...outputs, ...ofBest.map((each) => `best.${each}`)];
  // Where its parameters or outputs are not known yet, any name may be right.
  const mayBeRight = /^best\.params\./.test(what)
    ? source.adopt || !knowsParams(source)
    : source.adopt && /outputs\./.test(what);
  if (!known.includes(what) && !mayBeRight) {
    const message = `${quote(name)} names nothing: the stage ${quote(stage)} has no ${quote(what)}.`;
    yield wrong(path, message, suggest(what, known), 'unknown_placeholder');
  }
  const count = isUnlisted(source) ? 1 : countItems(source);
  if (what.startsWith('outputs.') && count > 1) {
    const best = source.metric ? `stages.${stage}.best.${what} or ` : '';
    const remedy = `Use ${best}stages.${stage}.manifest, or write rows: {stage: ${stage}}.`;
    yield wrong(path, `The stage ${quote(stage)} has several items, each with outputs of its own.`, remedy);
  }
}
