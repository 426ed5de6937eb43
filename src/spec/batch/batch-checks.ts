import { DECIMAL } from '../../core/base/numbers.ts';
import { own, textsIn } from '../../core/base/objects.ts';
import { withoutSite } from '../../core/base/site.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { axesOf, knowsParams, paramNames } from '../../core/batch/layout.ts';
import { referencesIn } from '../../core/batch/stage-references.ts';
import { previewStage } from '../../core/batch/stages.ts';
import { targetName } from '../../core/batch/targets.ts';
import { demandsOf, takesTimeLimit } from '../../core/job/render.ts';
import { type Mistake, quote, wrong } from '../document/places.ts';
import { suggest } from '../document/suggest.ts';
import { jobMistakes } from '../job/job-checks.ts';
import { rowsMistakes } from '../rows/checks.ts';
import { paramFileMistakes } from '../space/param-files.ts';
import { spaceMistakes } from '../space/space-checks.ts';
import { metricMistakes } from './metric-checks.ts';
import { packMistakes } from './pack-checks.ts';
import { secretMistakes } from './secret-checks.ts';
import { stageMistakes } from './stage-checks.ts';
import { thenMistakes } from './then-checks.ts';
import { valueMistakes } from './value-checks.ts';

/**
 * The mistakes that a schema cannot see, because they lie between fields. They are found lazily, since each check
 * relies on those before it.
 */
export function* batchMistakes(batch: Batch): Generator<Mistake> {
  if (batch.stages) return yield* mistakesInStages(batch);
  yield* sourceMistakes(batch);
  yield* checkpointMistakes(batch);
  yield* targetMistakes(batch);
  yield* packMistakes(batch);
  yield* secretMistakes(batch);
  yield* thenMistakes(batch);
  // The rest is checked once the rows have been read, which is still before any job is submitted.
  if (!knowsParams(batch)) return;
  const given = batch.stage ? referencesIn({ ...batch, needs: [] }).map(({ name }) => name) : [];
  const names = [...paramNames(batch), ...given];
  for (const [index, { given: _, ...job }] of batch.jobs.entries()) yield* jobMistakes(job, names, ['jobs', index]);
  yield* ruleMistakes(batch);
  yield* metricMistakes(batch);
  for (const [index, job] of batch.jobs.entries()) yield* valueMistakes(batch, job, ['jobs', index]);
  yield* paramFileMistakes(batch);
}

function* mistakesInStages(batch: Batch): Generator<Mistake> {
  for (const check of [stageMistakes, (batch: Batch, name: string) => batchMistakes(previewStage(batch, name))]) {
    for (const name of Object.keys(batch.stages ?? {})) {
      for (const mistake of check(batch, name)) yield { ...mistake, path: ['stages', name, ...mistake.path] };
    }
  }
}

function* sourceMistakes(batch: Batch): Generator<Mistake> {
  if (batch.adopt && (batch.jobs.length > 0 || axesOf(batch).length > 0)) {
    yield wrong(['adopt'], 'A batch that adopts jobs cannot have a job or parameters too.', 'Remove one or the other.');
  }
  if (!batch.adopt && batch.jobs.length === 0) {
    const remedy = 'Add "job": an Azure ML job, or the path of its file.';
    yield { path: ['jobs'], code: 'missing_value', message: 'The batch has no job.', remedy };
  }
  yield* rowsMistakes(batch);
  yield* spaceMistakes(batch);
}

function* ruleMistakes(batch: Batch): Generator<Mistake> {
  const params = paramNames(batch);
  const setsTimeout = batch.retry.rules.some(({ set }) => set?.timeout !== undefined);
  for (const [index, rule] of batch.retry.rules.entries()) {
    const at = ['retry', 'rules', index];
    for (const change of ['set', 'scale'] as const) {
      for (const name of Object.keys(rule[change]?.params ?? {})) {
        const path = [...at, change, 'params', name];
        const remedy = suggest(name, params, 'Give it a value under "matrix".');
        if (!params.includes(name)) yield wrong(path, `No parameter is named ${quote(name)}.`, remedy);
        const word = change === 'scale' ? firstNonNumber(batch, name) : undefined;
        if (word !== undefined) yield wrong(path, `${quote(word)} is no number to scale.`, 'Use "set" instead.');
      }
    }
    const untimed = batch.jobs.find((job) => !takesTimeLimit(job));
    if (untimed && (rule.set?.timeout ?? rule.scale?.timeout) !== undefined) {
      yield wrong(at, `A job of type ${untimed.type} has no time limit for a rule to change.`, 'Remove "timeout".');
    }
    if (rule.scale?.timeout && !setsTimeout && batch.jobs.some((job) => demandsOf(job).timeoutMs === undefined)) {
      const remedy = 'Give the job "limits.timeout", or use "set".';
      yield wrong([...at, 'scale', 'timeout'], 'The job has no time limit to scale.', remedy);
    }
  }
}

function firstNonNumber(batch: Batch, name: string): string | undefined {
  const axis = axesOf(batch).find(({ names }) => names.includes(name));
  for (let index = 0; axis && !axis.scale && index < axis.length; index++) {
    const value = axis.at(index)?.[name] ?? '';
    if (!DECIMAL.test(value)) return value;
  }
  return undefined;
}

function* checkpointMistakes({ checkpoint = [], jobs }: Batch): Generator<Mistake> {
  const outputs = jobs.flatMap((job) => Object.keys(job.outputs ?? {}));
  for (const [index, name] of checkpoint.entries()) {
    const path = ['checkpoint', index];
    const remedy = suggest(name, outputs, 'Declare it under the job\'s "outputs".');
    if (jobs.length > 0 && !outputs.includes(name)) yield wrong(path, `No output is named ${quote(name)}.`, remedy);
    if (jobs.map((job) => own(job.outputs, name)).some((each) => typeof each === 'object' && each.mode === 'upload')) {
      const message = `The output ${quote(name)} is uploaded at the end, so a later attempt would not see it.`;
      yield wrong(path, message, 'Give it "mode: rw_mount".');
    }
  }
}

function* targetMistakes({ targets = [], adopt }: Batch): Generator<Mistake> {
  const names = targets.map(targetName);
  if (adopt && names.length > 0)
    yield wrong(['targets'], 'Adopted jobs stay on their own compute.', 'Remove "targets".');
  for (const [index, name] of names.entries()) {
    const path = ['targets', index, 'compute'];
    if (!/^[\w-]+$/.test(withoutSite(name)) || withoutSite(name) === 'serverless')
      yield wrong(path, `${quote(name)} is no cluster.`, 'Name one, as azureml:NAME.');
    if (names.indexOf(name) < index)
      yield wrong(path, `${quote(name)} is a target twice.`, 'Add up its slots in one entry.');
  }
}

/**
 * Refuses `user_identity` in a batch that is sent to the app. Such a job runs as whoever submits it, and that would be
 * the app.
 */
export function* userIdentityMistakes({ jobs, then, stages }: Batch): Generator<Mistake> {
  for (const { text, path } of textsIn({ jobs, then, stages })) {
    if (text !== 'user_identity' || path.slice(-2).join() !== 'identity,type') continue;
    const message = 'A job sent to the service cannot use "user_identity": it would run as the service.';
    yield { path, code: 'user_identity', message, remedy: 'Use a managed identity, or run it from the command line.' };
  }
}
