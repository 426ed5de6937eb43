// A spreadsheet's columns are named for people ("Start Date"), and a job's inputs for programs ("start_date").

import { isTree } from '../../core/base/json.ts';
import { mapTexts } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { tableOf } from '../../core/batch/chunks.ts';
import { paramNames } from '../../core/batch/layout.ts';
import type { Job } from '../../core/job/job.ts';
import { inputName, isArgument, isCommand } from '../../core/job/params.ts';

/** What is left of a name without its case and spacing. */
export const looseName = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

const REFERENCE = /(?<=\$\{\{\s{0,9})(params\.best\.params|params|inputs|parent\.inputs)\.([^{}]{1,300}?)(?=\s*\}\})/g;

/**
 * The batch with each name that would be refused replaced by the one column that differs from it only in case and
 * spacing. The columns keep their names, and a batch that is valid as written is not changed.
 */
export function withColumnNames(batch: Batch): Batch {
  if (!batch.rows || batch.chunk) return batch;
  const [{ columns }, params] = [tableOf(batch.rows), paramNames(batch)];
  const meant = (name: string, inputs: string[] = []): string => {
    const [only = name, ...others] = [...new Set([...params, ...inputs])].filter(
      (each) => looseName(each) === looseName(name),
    );
    return others.length === 0 && columns.includes(only) ? only : name;
  };
  const rekey = <T>(map: Record<string, T>, isOpen = (_value: T): boolean => true): Record<string, T> =>
    Object.fromEntries(
      Object.entries(map).map(([name, value]) => [isOpen(value) && !(meant(name) in map) ? meant(name) : name, value]),
    );
  const inChange = <T extends { params?: Record<string, unknown> }>(change: T): T =>
    change.params ? { ...change, params: rekey(change.params) } : change;

  const inJob = (written: Job): Job => {
    const lacksPath = (input: unknown): boolean => isTree(input) && input.path === undefined;
    const job = written.inputs ? { ...written, inputs: rekey(written.inputs, lacksPath) } : written;
    const inputs = Object.keys(job.inputs ?? {});
    const known = [...inputs, ...params].map(inputName);
    return replaceReferences(job, (scope, name, path) => {
      if (scope === 'params') return meant(name);
      if (!namesJobInput(job, scope, path) || known.includes(name) || meant(name, inputs) === name) return name;
      return inputName(meant(name, inputs));
    });
  };

  const { jobs, then, exclude, metric, retry } = batch;
  const rules = retry.rules.map((rule) => ({
    ...rule,
    ...(rule.set && { set: inChange(rule.set) }),
    ...(rule.scale && { scale: inChange(rule.scale) }),
  }));
  return {
    ...batch,
    jobs: jobs.map(inJob),
    retry: { ...retry, rules },
    ...(then && { then: replaceReferences(then, (scope, name) => (scope.includes('best') ? meant(name) : name)) }),
    ...(exclude && { exclude: exclude.map((exclusion) => rekey(exclusion)) }),
    ...(metric?.mean_over && { metric: { ...metric, mean_over: metric.mean_over.map((name) => meant(name)) } }),
  };
}

/** Inside a component, both `inputs` and `parent` mean something else than the job's inputs. */
function namesJobInput({ type }: Job, scope: string, path: string[]): boolean {
  if (type === 'pipeline') {
    return scope === 'parent.inputs' && path[0] === 'jobs' && !/^(component|trial|description)$/.test(path[2] ?? '');
  }
  return scope === 'inputs' && (isCommand(path) || path[0] === 'args' || (path[0] === 'spec' && isArgument(path)));
}

function replaceReferences(job: Job, replace: (scope: string, name: string, path: string[]) => string): Job {
  return mapTexts(job, (text, path) =>
    text.replace(REFERENCE, (_, scope: string, name: string) => `${scope}.${replace(scope, name, path)}`),
  );
}
