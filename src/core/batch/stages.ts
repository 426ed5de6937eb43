// A stage is a batch of its own, made of what it says, the defaults above it, and what earlier stages gave it.

import { own } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import { fieldsReading } from '../job/assets.ts';
import type { Job } from '../job/job.ts';
import { inOneFolder, PARAM } from '../job/params.ts';
import type { Rows, StoredRows } from '../space/space.ts';
import type { Batch, Stage } from './batch.ts';
import { addressOf } from './given-files.ts';
import { isUnlisted, itemAt, knowsParams, paramNames } from './layout.ts';
import { isStageRows, referencesIn } from './stage-references.ts';

/** The keys at the top that are defaults for every stage. */
export const INHERITED = ['retry', 'tolerate', 'poll', 'stuck', 'fail_fast', 'secrets', 'targets', 'reuse'] as const;

/** What the stages before it gave to one run of a stage. */
export interface Given {
  stage: string;
  /** By the name of its reference. */
  values: Params;
  rows?: Rows | StoredRows | undefined;
  after?: string | undefined;
}

export const takesSecrets = ({ type }: Job): boolean => type === 'command' || type === 'cluster';

export function stageBatch(batch: Batch, { stage: name, values, rows: givenRows, after }: Given): Batch {
  const { needs: _needs, when: _when, rows, jobs, matrix, ...written } = own(batch.stages, name) as Stage;
  const { concurrency, retry, tolerate, poll, stuck, fail_fast, secrets, targets, reuse, provenance } = batch;
  const fill = <T>(value: T): T =>
    JSON.parse(JSON.stringify(value), (_, each) => (typeof each === 'string' ? fillGiven(each, values) : each));
  const stage: Batch = {
    ...{ name: batch.name, concurrency, retry, tolerate, poll, stuck, fail_fast, targets, reuse, provenance },
    // A stage whose jobs take no secrets goes without, so that a pipeline can follow jobs that need them.
    secrets: jobs.every(takesSecrets) && !written.adopt ? secrets : undefined,
    ...written,
    jobs: jobs.map((job) => ({ ...job, given: values })),
    matrix: matrix && fill(matrix),
    rows: isStageRows(rows) ? (givenRows ?? { file: standIn(`${rows.stage}.rows`) }) : rows,
    stage: { name, concurrency: written.concurrency, after },
  };
  if (stage.rows && 'file' in stage.rows) stage.rows = fill(stage.rows);
  if (typeof stage.reuse === 'object') stage.reuse = fill(stage.reuse);
  return stage;
}

function fillGiven(text: string, values: Params): string {
  const filled = text.replace(PARAM, (placeholder, name: string) => own(values, name) ?? placeholder);
  return filled === text ? text : inOneFolder(filled);
}

/** The outputs that later stages are told of. A checkpoint is none of them, since every attempt wrote to it. */
export function outputNames({ jobs, checkpoint = [] }: Batch): string[] {
  return [...new Set(jobs.flatMap((job) => Object.keys(job.outputs ?? {})))].filter(
    (name) => !checkpoint.includes(name),
  );
}

/** The columns of the rows that a stage gives: its parameters, less its folds, and where each row came from. */
export function rowColumns(source: Batch, params = paramNames(source)): string[] {
  const isKept = (name: string): boolean => !name.startsWith('from.') && !source.metric?.mean_over?.includes(name);
  const from = ['item', ...(source.metric ? ['metric'] : []), ...outputNames(source).map((name) => `outputs.${name}`)];
  return [...params.filter(isKept), ...from.map((name) => `from.${name}`)];
}

const standIn = (name: string): string => addressOf(`stages.${name}`);

/**
 * A stage as far as it can be known before its batch starts, for checks and plans. One row stands for the rows that a
 * stage will give, and a made-up address for each of its files. `unknown` gives what stands for any other value.
 */
export function previewStage(batch: Batch, name: string, unknown?: (reference: string) => string): Batch {
  const stage = own(batch.stages, name) as Stage;
  const values = referencesIn(stage).flatMap(({ name, stage, what }) => {
    const value = /^(best\.params|best\.\w+$)/.test(what) ? unknown?.(name) : standIn(`${stage}.${what}`);
    return value === undefined ? [] : [[name, value]];
  });
  const rows = isStageRows(stage.rows) ? exampleRows(batch, stage.rows.stage) : undefined;
  const preview = stageBatch(batch, { stage: name, values: Object.fromEntries(values), rows });
  return rows ? { ...preview, exclude: undefined } : preview;
}

/** Undefined where the stage's parameters are not known yet. */
export function exampleRows(batch: Batch, name: string): Rows | undefined {
  const source = previewStage(batch, name);
  if (source.adopt || !knowsParams(source) || isUnlisted(source)) return undefined;
  const [columns, { params }] = [rowColumns(source), itemAt(source, 0)];
  const cellOf = (column: string): string =>
    column.startsWith('from.outputs.') ? standIn(column.replace('from', name)) : (own(params, column) ?? '0');
  return { columns, lines: JSON.stringify(columns.map(cellOf)) };
}

/** What must be checked of a batch before it starts: each of its stages, or else the batch itself. */
export const partsOf = (batch: Batch): Batch[] =>
  batch.stages
    ? Object.keys(batch.stages).map((name) => withoutFutureAssets(batch, previewStage(batch, name)))
    : [batch];

/** An asset that one of the stages registers need not exist before that stage has run. */
function withoutFutureAssets({ stages = {} }: Batch, preview: Batch): Batch {
  const jobs = structuredClone(preview.jobs);
  const producers = Object.values(stages).flatMap((stage) => stage.jobs);
  for (const { holder, key, asset } of fieldsReading(jobs, producers)) holder[key] = standIn(asset);
  return { ...preview, jobs };
}
