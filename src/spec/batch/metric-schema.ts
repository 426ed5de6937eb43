import { RE2JS } from 're2js';
import { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import type { EarlyStopping, Measure, Metric } from '../../core/batch/metric.ts';
import * as f from '../document/fields.ts';

/** RE2 takes time in proportion to the text, so no pattern can hold up a batch. The price is its smaller syntax. */
const regex = f.filledText.superRefine((pattern, context) => {
  try {
    if (RE2JS.compile(pattern).groupCount() > 1) context.addIssue('a regex with one group at most: (?:...) is none');
  } catch (error) {
    context.addIssue(`a regex in RE2's syntax, with no lookaround or backreference (${(error as Error).message})`);
  }
});

const file = f.filledText.refine(
  (path) => path.split('/').every((part) => !/^\.{0,2}$/.test(part)),
  "a path that starts with outputs/, logs/ or the name of one of the job's outputs, such as outputs/scores.txt",
);

const source = {
  name: f.filledText,
  ...f.optional({ regex, file, step: f.filledText, take: f.oneOf('last', 'min', 'max', 'mean') }),
};

const fileHasRegex = z.refine<Measure>(
  (measure) => measure.file === undefined || measure.regex !== undefined,
  'a map with a "regex" that finds the value in its "file"',
);

const measure = z.preprocess(
  (value) => (isTree(value) ? value : { name: value }),
  f.fields(source).check(fileHasRegex),
);

export const metricSchema: z.ZodType<Metric> = f
  .fields({
    ...source,
    goal: f.oneOf('minimize', 'maximize'),
    ...f.optional({ also: f.listOf(measure), mean_over: f.listOf(f.filledText), wait: f.duration }),
  })
  .check(fileHasRegex)
  .refine(
    ({ name, also = [] }) => new Set([name, ...also.map((each) => each.name)]).size > also.length,
    'a map in which each metric has a name of its own',
  );

const intervals = f.optional({ evaluation_interval: f.whole(0), delay_evaluation: f.whole(0) });
const slack = f.number.refine((value) => value >= 0, 'a number, 0 or more');
const percentage = f.whole(1).refine((value) => value < 100, 'a whole number from 1 to 99');

export const earlyStoppingSchema: z.ZodType<EarlyStopping> = f
  .byType({
    bandit: { ...intervals, ...f.optional({ slack_factor: slack, slack_amount: slack }) },
    median_stopping: intervals,
    truncation_selection: { ...intervals, truncation_percentage: percentage, exclude_finished_jobs: f.flag.optional() },
  })
  .refine(
    // Azure's SDK writes 0 for whichever kind of slack is not meant.
    (policy) =>
      policy.type !== 'bandit' ||
      ((policy.slack_factor ?? policy.slack_amount) !== undefined && !(policy.slack_factor && policy.slack_amount)),
    'a bandit policy with "slack_factor" or "slack_amount", not both',
  );
