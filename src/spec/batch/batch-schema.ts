import { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import { isSite } from '../../core/base/site.ts';
import { type Batch, CAUSES, DEFAULTS } from '../../core/batch/batch.ts';
import { LABEL } from '../../core/batch/owner.ts';
import * as f from '../document/fields.ts';
import { asText } from '../document/scalars.ts';
import { compute, experimentName, labels } from '../job/job-parts.ts';
import { jobSchema } from '../job/job-schema.ts';
import { excludeSchema, matrixSchema, paramValue, rowsSchema, searchSchema } from '../space/space-schema.ts';
import { earlyStoppingSchema, metricSchema } from './metric-schema.ts';
import { notifySchema } from './notify-schema.ts';
import { packSchema } from './pack-checks.ts';

/** The name starts batch ids and job names, and is part of a tag's key, which Azure limits to 100 characters. */
export const MAX_NAME_LENGTH = 60;
const NAME = `letters, digits, - and _, starting with a letter or digit, and ${MAX_NAME_LENGTH} at most`;

const rule = f
  .fields({
    when: f
      .options({ cause: f.listOf(f.oneOf(...CAUSES)), exit_code: f.listOf(f.whole(-255)), message: f.filledText })
      .prefault({}),
    action: f.oneOf('retry', 'give_up').default('retry'),
    set: f
      .options({ compute, tier: f.oneOf('spot', 'standard'), timeout: f.timeSpan, params: f.mapOf(paramValue) })
      .optional(),
    scale: f.options({ timeout: f.positive, params: f.mapOf(f.positive) }).optional(),
  })
  .refine(({ action, set, scale }) => action === 'retry' || !(set ?? scale), 'a rule that retries, to change anything');

const retry = z.preprocess(
  (value) => (isTree(value) || Array.isArray(value) ? value : { attempts: value }),
  f.fields({
    attempts: f.whole(1).default(DEFAULTS.retry.attempts),
    interruptions: f.whole(0).default(DEFAULTS.retry.interruptions),
    backoff: f.duration.default(DEFAULTS.retry.backoff),
    rules: f.listOf(rule).default([]),
  }),
);

const stuck = f.fields({
  preparing: f.timeSpan.default(DEFAULTS.stuck.preparing),
  queued: f.timeSpan.default(DEFAULTS.stuck.queued),
  finalizing: f.timeSpan.default(DEFAULTS.stuck.finalizing),
  not_responding: f.timeSpan.default(DEFAULTS.stuck.not_responding),
  cancel_requested: f.timeSpan.default(DEFAULTS.stuck.cancel_requested),
  action: f.oneOf('cancel', 'flag').default(DEFAULTS.stuck.action),
});

const TOLERANCE = 'a count such as 3, or a share such as 5%';
export const tolerate = z
  .preprocess(asText, z.string(TOLERANCE).regex(/^(\d+|(\d{0,2}\.\d+|\d{1,2}|100(\.0+)?) ?%)$/, TOLERANCE))
  .transform((value): Batch['tolerate'] => (value.endsWith('%') ? `${Number.parseFloat(value)}%` : Number(value)));

const adopt = f
  .options({
    experiment: f.filledText,
    tag: f.filledText,
    jobs: f.listOf(f.filledText).refine((names) => names.length > 0, 'a list of job names'),
  })
  .refine((chosen) => Object.keys(chosen).length === 1, 'a map with one of "experiment", "tag" and "jobs"');

export const batchName = z.preprocess(
  asText,
  z
    .string(NAME)
    .regex(/^[A-Za-z0-9][\w-]*$/, NAME)
    .max(MAX_NAME_LENGTH, NAME),
);

export const label = z.preprocess(asText, z.string(LABEL.words).regex(LABEL.pattern, LABEL.words));

export const batchShape = {
  name: batchName,
  jobs: z.array(jobSchema, 'a list of jobs').default([]),
  adopt: (adopt as z.ZodType<Batch['adopt']>).optional(),
  matrix: matrixSchema.optional(),
  rows: rowsSchema.optional(),
  allow_empty: f.flag.optional(),
  chunk: f.whole(1).optional(),
  pack: packSchema.optional(),
  exclude: excludeSchema.optional(),
  search: searchSchema.optional(),
  concurrency: f.whole(1).default(DEFAULTS.concurrency),
  targets: f
    .listOf(
      f.fields({
        workspace: f.text.refine(isSite, 'a workspace, as [[SUBSCRIPTION/]GROUP/]NAME').optional(),
        compute,
        slots: f.whole(1),
        price: f.number.refine((price) => price >= 0, 'a number, 0 or more').optional(),
      }),
    )
    .optional(),
  retry: retry.prefault({}),
  tolerate: tolerate.default(DEFAULTS.tolerate),
  poll: f.timeSpan.default(DEFAULTS.poll),
  stuck: stuck.prefault({}),
  fail_fast: z.union([f.flag, f.oneOf('strict')], 'true, false or strict').default(DEFAULTS.fail_fast),
  deadline: f.timeSpan.optional(),
  budget: f
    .options({ node_hours: f.positive, cost: f.positive })
    .refine((limits) => Object.keys(limits).length > 0, 'a map with "node_hours" or "cost"')
    .optional(),
  checkpoint: f.listOf(f.filledText).optional(),
  secrets: f.mapOf(f.text).optional(),
  metric: metricSchema.optional(),
  early_stopping: earlyStoppingSchema.optional(),
  reuse: z.union([f.flag, f.fields({ key: f.filledText })]).optional(),
  then: jobSchema.optional(),
  group: label.optional(),
  notify: notifySchema.optional(),
  provenance: f
    .options({
      experiment: experimentName,
      tags: labels(50),
      properties: labels(50),
      job_files: z.array(f.text),
      slot: f.fields({ date: f.text, time: f.text }),
    })
    .optional(),
};

/** A batch whose `job`, if it had one, has been moved into `jobs`. */
export const batchSchema: z.ZodType<Batch> = f.exactly(batchShape);

export const BATCH_KEYS = ['job', ...Object.keys(batchShape), 'stages'];
