// A `then` job starts hours after its batch did, so all that can be checked of it is checked at once.

import { mapValues, textsIn } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { bestNames } from '../../core/batch/given-files.ts';
import { knowsParams, paramNames } from '../../core/batch/layout.ts';
import { outputNames } from '../../core/batch/stages.ts';
import { thenBatch } from '../../core/batch/then.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { Job } from '../../core/job/job.ts';
import { isCommand, paramsIn } from '../../core/job/params.ts';
import { type Mistake, quote, wrong } from '../document/places.ts';
import { jobMistakes } from '../job/job-checks.ts';
import { takenInputMistakes } from '../rows/checks.ts';
import { valueMistakes } from './value-checks.ts';

/**
 * Makes `${{best.x}}` the parameter `best.x`, which is then placed and quoted as any other, and likewise for `stages`.
 * It changes what was written.
 */
export function nameAsParams(scope: 'best' | 'stages', node: unknown): void {
  if (typeof node !== 'object' || node === null) return;
  for (const [key, value] of Object.entries(node)) {
    if (typeof value !== 'string') nameAsParams(scope, value);
    else if (value.includes(scope)) Reflect.set(node, key, value.replace(SCOPES[scope], 'params.$&'));
  }
}

const SCOPES = { best: /(?<=\$\{\{\s{0,9})best\./g, stages: /(?<=\$\{\{\s{0,9})stages\./g };

export function* thenMistakes(batch: Batch): Generator<Mistake> {
  const { then, metric } = batch;
  if (!then) return;
  if (bestNames(then).length > 0 && !metric) {
    yield wrong(['then'], 'There is no best item without a metric.', 'Add metric: {name: NAME, goal: minimize}.');
  }
  yield* takenInputMistakes(then, 'manifest', ['then']);
  yield* jobMistakes(then, knownOfBest(batch, then), ['then']);
  for (const { kind, holder, key, path } of fileFieldsOf(then, ['then'])) {
    const texts = [...textsIn(holder[key])].filter((each) => !isCommand(each.path));
    if (kind === 'data' || !texts.some(({ text }) => paramsIn(text).length > 0)) continue;
    const message = 'This is settled when the batch starts, before there is a best item.';
    yield wrong(path, message, 'Use the best item in the command, inputs or settings.');
  }
  yield* sharedOutputMistakes(batch);
}

/** Checks, once the best item is known, that its values suit the places that they go in. */
export function bestMistakes(batch: Batch, then: Job, best: Params): Generator<Mistake> {
  const lone = thenBatch(batch);
  return valueMistakes({ ...lone, matrix: mapValues(best, (value) => [value]) }, then, ['then']);
}

/**
 * The names that `${{best.x}}` may use. Where the items' parameters or outputs are not known yet, any name may be
 * right.
 */
function knownOfBest(batch: Batch, then: Job): string[] {
  const [{ adopt }, outputs] = [batch, outputNames(batch)];
  const mayBeRight = (name: string): boolean =>
    name.startsWith('best.params.')
      ? Boolean(adopt) || !knowsParams(batch)
      : Boolean(adopt) && name.startsWith('best.outputs.');
  const names = [...paramNames(batch).map((name) => `params.${name}`), ...outputs.map((name) => `outputs.${name}`)];
  return [...['item', 'metric', 'job', ...names].map((name) => `best.${name}`), ...bestNames(then).filter(mayBeRight)];
}

/** A folder that all of an item's attempts write to would hold what the failed ones left. */
export function* sharedOutputMistakes({ jobs, checkpoint = [] }: Batch, reader = '"then"'): Generator<Mistake> {
  for (const [index, job] of jobs.entries()) {
    for (const [name, output] of Object.entries(job.outputs ?? {})) {
      if (typeof output === 'string' || output.type === 'uri_file' || checkpoint.includes(name)) continue;
      if (output.path === undefined || /\$\{\{\s*name\s*\}\}/.test(output.path)) continue;
      const message = `Every attempt would write ${quote(name)} here, so ${reader} could read a failed one's files.`;
      yield wrong(['jobs', index, 'outputs', name, 'path'], message, "Put ${{name}}, the job's name, in the path.");
    }
  }
}
