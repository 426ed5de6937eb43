// Rewrites an Azure ML sweep as the batch of its trials, so that each trial is a job that can be retried.
// https://learn.microsoft.com/azure/machine-learning/reference-yaml-job-sweep

import { isTree, type Tree } from '../../core/base/json.ts';
import { keysIn } from '../../core/base/objects.ts';
import { SWEEP_VARIABLE } from '../../core/batch/batch.ts';
import { initialOf } from '../../core/batch/layout.ts';
import type { SweepJob } from '../../core/job/job.ts';
import { parseAt } from '../document/explain.ts';
import { withoutBlanks } from '../document/fields.ts';
import { origins, type Path, placeOf, problemAt, quote } from '../document/places.ts';
import { asText, asValue } from '../document/scalars.ts';
import { jobSchema } from './job-schema.ts';

/** Azure's default for `max_total_trials`. */
const MAX_TOTAL_TRIALS = 1000;
const AT = ['jobs', 0];
const JSON_SCALAR = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$/;
const NATIVE = 'or add "native: true" to hand the sweep to Azure whole.';

const treeOf = (value: unknown): Tree => (isTree(value) ? (withoutBlanks(value) as Tree) : {});

/** Changes the batch as it was written, so that values stay as typed. The batch's own keys win over the sweep's. */
export function unfoldSweep(batch: Tree): void {
  const jobs: unknown[] = Array.isArray(batch.jobs) ? batch.jobs : [];
  const refuse = (path: Path, message: string, remedy: string): never => {
    throw problemAt(batch, { path, code: 'invalid_value', message, remedy: `${remedy}, ${NATIVE}` });
  };
  for (const [index, written] of jobs.entries()) {
    if (!isTree(written) || !('trial' in written)) continue;
    const sweep = parseAt(batch, ['jobs', index], jobSchema, written);
    if (sweep.type !== 'sweep' || sweep.native) continue;
    if (jobs.length > 1) refuse(['jobs', index], 'A sweep is a batch of its own.', 'Run it by itself');
    const { logbase = 'e' } = treeOf(sweep.sampling_algorithm);
    if (logbase !== 'e') {
      const base = Number(logbase);
      if (!(base > 1)) refuse([...AT, 'sampling_algorithm'], 'The "logbase" must be e or above 1.', 'Correct it');
      rebase(treeOf(written.search_space), base);
    }
    const twin = Object.keys(sweep.search_space).find((name) => sweep.trial.command.includes(`inputs.${name}}}`));
    if (twin !== undefined && Object.hasOwn(sweep.inputs ?? {}, twin)) {
      refuse([...AT, 'inputs', twin], `${quote(twin)} is both an input and a parameter.`, 'Rename one of them');
    }
    const placed = [...sweep.trial.command.matchAll(/search_space\.([\w.-]+)/g)].map(([, name]) => name);
    for (const [name, { values }] of Object.entries(sweep.search_space)) {
      const maps = ([values].flat() as unknown[]).filter(isTree);
      const isWhole = maps.length > 0 && placed.includes(name);
      if (!isWhole && !maps.some((map) => Object.values(map).some(isTree))) continue;
      const message = `The choices of ${quote(name)} are maps that are nested, or that the command takes whole.`;
      refuse([...AT, 'search_space', name], message, `Use flat maps, with \${{search_space.${name}.KEY}} for each key`);
    }
    addSettings(batch, written, sweep);
    jobs[index] = trialOf(written, sweep, treeOf(batch.matrix));
  }
}

/** A log distribution is given by exponents. This turns those of `base` into those of e. */
function rebase(space: Tree, base: number): void {
  for (const each of Object.values(space)) {
    if (!isTree(each) || !/log/i.test(String(each.type))) continue;
    for (const key of ['min_value', 'max_value', 'mu', 'sigma'].filter((key) => key in each)) {
      each[key] = Number(asText(each[key])) * Math.log(base);
    }
  }
}

function addSettings(batch: Tree, written: Tree, sweep: SweepJob): void {
  const { max_concurrent_trials, timeout } = sweep.limits ?? {};
  const { goal, primary_metric } = sweep.objective;
  const add = (key: string, from: string, value: unknown): void => {
    if (value === undefined) return;
    const own = batch[key];
    const place = placeOf(batch, [...AT, from]);
    if (own === undefined && place) origins.get(batch)?.entries.set(key, place);
    batch[key] = isTree(own) && isTree(value) && key !== 'early_stopping' ? overlaid(value, own) : (own ?? value);
  };
  add('matrix', 'search_space', written.search_space);
  add('search', 'sampling_algorithm', treeOf(batch.search).method ? undefined : searchOf(sweep));
  add('metric', 'objective', { name: primary_metric, goal });
  add('early_stopping', 'early_termination', sweep.early_termination && written.early_termination);
  add('concurrency', 'limits', max_concurrent_trials);
  add('deadline', 'limits', timeout && `${timeout}s`);
}

function searchOf({ sampling_algorithm: algorithm = 'random', limits = {} }: SweepJob): Tree {
  const { type, seed, rule }: Tree = typeof algorithm === 'string' ? { type: algorithm } : algorithm;
  const { max_total_trials: count = MAX_TOTAL_TRIALS, max_concurrent_trials: concurrency = 0 } = limits;
  if (type === 'bayesian')
    return { method: type, count, initial: Math.max(initialOf(Number(count)), Number(concurrency)) };
  return { method: rule ?? type, count, seed };
}

/**
 * Azure gives a trial each parameter as a variable, under the name as it was written:
 * https://learn.microsoft.com/python/api/azure-ai-ml/azure.ai.ml.sweep.sweepjob
 */
function variablesOf({ search_space }: SweepJob, matrix: Tree): Record<string, string> {
  const variables = Object.keys(search_space).flatMap((name) => {
    const choices = [isTree(matrix[name]) ? matrix[name].values : matrix[name]].flat();
    const value = choices.every(isTree) ? jsonOf(name, choices) : `\${{params.${name}}}`;
    return value === undefined ? [] : [[SWEEP_VARIABLE + name, value]];
  });
  return Object.fromEntries(variables);
}

/** A choice among maps, as JSON with a placeholder for each key. There is none if their keys differ, or a value would need escaping. */
function jsonOf(name: string, maps: Tree[]): string | undefined {
  const members: string[] = [];
  if (maps.some((map) => Object.keys(map).length < keysIn(maps).length)) return undefined;
  for (const key of Object.keys(maps[0] ?? {})) {
    const values = maps.map((map) => ({ text: String(asText(map[key])), meant: asValue(map[key]) }));
    if (values.some(({ text }) => JSON.stringify(text) !== `"${text}"`)) return undefined;
    const mark = values.every(({ text, meant }) => typeof meant !== 'string' && JSON_SCALAR.test(text)) ? '' : '"';
    members.push(`${JSON.stringify(key)}: ${mark}\${{params.${name}.${key}}}${mark}`);
  }
  return `{ ${members.join(', ')} }`;
}

function trialOf(written: Tree, sweep: SweepJob, matrix: Tree): Tree {
  const job = overlaid(written, written.trial, {
    type: 'command',
    command: sweep.trial.command.replace(/(?<=\$\{\{\s{0,9})search_space\./g, 'params.'),
    environment_variables: {
      ...sweep.environment_variables,
      ...sweep.trial.environment_variables,
      ...variablesOf(sweep, matrix),
    },
    limits: sweep.limits?.trial_timeout && { timeout: sweep.limits.trial_timeout },
  });
  for (const key of ['trial', 'search_space', 'sampling_algorithm', 'objective', 'early_termination', 'native']) {
    delete job[key];
  }
  // A name belongs to one job, and the trials would all show it.
  delete job.name;
  if (!sweep.limits?.trial_timeout) delete job.limits;
  return job;
}

/** Combines maps. Later maps win, and each key keeps the place where it was written. */
function overlaid(...maps: unknown[]): Tree {
  const tree: Tree = Object.assign({}, ...maps.map((map) => treeOf(map)));
  const known = maps.flatMap((map) => origins.get(Object(map)) ?? []);
  if (known[0]) origins.set(tree, { ...known[0], entries: new Map(known.flatMap(({ entries }) => [...entries])) });
  return tree;
}
