// Gathers what a stage is given by the stages before it.

import { holds } from '../../core/base/condition.ts';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Batch, Stage } from '../../core/batch/batch.ts';
import { listPath } from '../../core/batch/given-files.ts';
import { ancestorsOf, isStageRows, parseWhen, readReference, referencesIn } from '../../core/batch/stage-references.ts';
import { fieldsReading } from '../../core/job/assets.ts';
import type { Launch } from '../../ledger/records.ts';
import { digest } from '../../support/digest.ts';
import { writeList } from './lists.ts';
import type { Results } from './results.ts';

type ResultsOf = (stage: string) => Promise<Results>;

/** Says why the stage is not to run, if its `when` is false. */
export async function whyGated({ when = '' }: Stage, resultsOf: ResultsOf): Promise<string | undefined> {
  const condition = parseWhen(when);
  if (typeof condition === 'string') return undefined;
  const { value } = await resolve(condition.name, resultsOf);
  if (/[<>]/.test(condition.operator) && Number.isNaN(Number(value || Number.NaN))) {
    const message = `Its "when" needs a number, and ${condition.name} is ${JSON.stringify(value)}.`;
    throw new Problem('invalid', {
      code: 'no_number',
      message,
      remedy: 'Correct it, and retry the batch with --file.',
    });
  }
  return holds(condition, value) ? undefined : `${when} is false: it is ${value}.`;
}

/**
 * `inputs` is a digest of all that the stage draws on, and of no more, so that a retry which changes none of it leaves the
 * stage alone. Of a stage that it needs and takes nothing from, it is taken to draw on every result.
 */
export async function gatherInputs({ stages }: Batch, name: string, resultsOf: ResultsOf): Promise<Launch> {
  const stage = own(stages, name) as Stage;
  const references = referencesIn(stage);
  const values: Launch['values'] = {};
  const jobs: (string | undefined)[] = [];
  for (const reference of new Set(references.map(({ name }) => name).sort())) {
    const { value, job } = await resolve(reference, resultsOf);
    values[reference] = value;
    // An output with a fixed path keeps its address when its job is run again.
    if (/^(best\.)?outputs\./.test(readReference(reference).what)) jobs.push(job);
  }
  const source = isStageRows(stage.rows) ? stage.rows : undefined;
  const ofSource = source && (await resultsOf(source.stage));
  const { rows, madeBy } = (await ofSource?.rows(source?.top)) ?? {};
  jobs.push(madeBy);
  for (const ancestor of ancestorsOf((each) => own(stages, each)?.needs, name)) {
    const [field] = fieldsReading(stage.jobs, own(stages, ancestor)?.jobs ?? []);
    if (field) jobs.push(await (await resultsOf(ancestor)).digest());
  }

  const others: string[] = [];
  for (const need of stage.needs) {
    const isUsed = need === source?.stage || references.some(({ stage }) => stage === need);
    if (!isUsed) others.push(await (await resultsOf(need)).digest());
  }
  const after = others.length > 0 ? digest(others) : undefined;
  return { stage: name, values, rows, after, inputs: digest(values, jobs, rows, after) };
}

async function resolve(name: string, resultsOf: ResultsOf): Promise<{ value: string; job?: string | undefined }> {
  const { stage, what } = readReference(name);
  const results = await resultsOf(stage);
  if (what === 'manifest' || what === 'failures') return { value: await writeList(results, what, listPath) };
  return results.value(what, name);
}
