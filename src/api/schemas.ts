// What the routes answer with, for the OpenAPI document. Each is held to the type that it describes.
import { z } from 'zod';
import type { Finding } from '../azureml/checks/findings.ts';
import type { Compute } from '../azureml/checks/lookups.ts';
import type { Deletion } from '../batches/control/delete.ts';
import type { ProblemReport } from '../core/base/problem-report.ts';
import { CAUSES } from '../core/batch/batch.ts';
import { FIRING_STATES } from '../core/schedules/firings.ts';
import { OVERLAPS, type ScheduleView } from '../core/schedules/schedule.ts';
import { TRIGGER_OVERLAPS, type TriggerView } from '../core/schedules/trigger.ts';
import { ITEM_STATES } from '../core/state/item.ts';
import {
  BATCH_STATES,
  type FailureGroup,
  type ItemView,
  STAGE_STATES,
  type Summary,
  TARGET_STATES,
  type Usage,
} from '../core/views/types.ts';
import type { Template } from '../ledger/records.ts';
import { templateUse } from '../spec/requests.ts';

const text = z.string();
const count = z.int();
const time = z.iso.datetime();
const cause = z.enum(CAUSES);
const texts = z.record(text, text);

/** A batch's schema is only referred to here. `openapi.ts` describes it. */
const batch = z.looseObject({}).meta({ allOf: [{ $ref: '#/components/schemas/Batch' }] });

export const submission = z.union([batch, templateUse]).meta({ id: 'Submission' });

export const problem = z
  .object({ title: text, status: count, code: text, detail: text, remedy: text, place: text.optional() })
  .meta({ id: 'Problem' }) satisfies z.ZodType<ProblemReport>;

export const workspace = z.object({ subscriptionId: text, resourceGroup: text, name: text }).meta({ id: 'Workspace' });

const compute = z.object({
  name: text,
  vmSize: text.optional(),
  isSpot: z.boolean().optional(),
  minNodes: count.optional(),
  maxNodes: count.optional(),
  pastQuota: count.optional(),
  leftOut: text.optional(),
}) satisfies z.ZodType<Compute>;

export const check = z.object({ computes: z.array(compute) }).meta({ id: 'Check' });

export const finding = z
  .union([
    z.object({ check: text, message: text, result: z.enum(['ok', 'unknown']) }),
    z.object({
      check: text,
      message: text,
      result: z.literal('failed'),
      kind: z.enum(['invalid', 'not_found', 'conflict', 'unavailable']),
      remedy: text,
    }),
  ])
  .meta({ id: 'Finding' }) satisfies z.ZodType<Finding>;

export const job = z.looseObject({ type: text });

const value = z.number().nullable();
const group = z.object({ mean: value, spread: value, count, of: count }).optional();

const attempt = z.object({
  job: text.nullable(),
  status: text.nullable(),
  cause: cause.optional(),
  message: text.optional(),
  reason: text.optional(),
  exitCode: count.optional(),
  packed: z.object({ files: z.record(text, text), run: text.optional() }).optional(),
  log: text.optional(),
  decision: text.optional(),
  stuck: text.optional(),
  revision: text,
  reusedFrom: text.optional(),
  params: texts.optional(),
  compute: text.optional(),
  workspace: text.optional(),
  site: text.optional(),
  price: z.number().optional(),
  cost: value,
  submittedAt: time,
  startedAt: time.optional(),
  endedAt: time.optional(),
});

export const item = z
  .object({
    stage: text.optional(),
    item: count,
    jobLabel: text.optional(),
    params: texts,
    state: z.enum(ITEM_STATES),
    metric: value,
    also: z.record(text, value).optional(),
    noMetric: text.optional(),
    group,
    outputs: texts,
    attempts: z.array(attempt),
    readyAt: time.optional(),
  })
  .meta({ id: 'Item' }) satisfies z.ZodType<ItemView>;

/** What a batch and each of its stages both have. */
const figures = {
  counts: z.record(z.enum(['total', ...ITEM_STATES]), count),
  attempts: count,
  best: item.optional(),
  leaders: z
    .array(z.object({ item: count, jobLabel: text.optional(), params: texts, metric: value, group }))
    .optional(),
  metric: z
    .object({ name: text, goal: z.enum(['minimize', 'maximize']), mean_over: z.array(text).optional() })
    .optional(),
  unranked: z.object({ count, example: text }).optional(),
  reused: count.optional(),
};

const target = z.object({
  compute: text,
  workspace: text.optional(),
  slots: count,
  state: z.enum(TARGET_STATES),
  reason: text.optional(),
  until: time.optional(),
  live: count,
  jobs: count,
  nodeHours: z.number(),
  price: z.number().optional(),
  cost: value,
});

export const usage = z
  .object({ key: text, nodeHours: z.number(), cost: value, currency: text.optional() })
  .meta({ id: 'Usage' }) satisfies z.ZodType<Usage>;

const stage = z.object({
  name: text,
  needs: z.array(text),
  state: z.enum(STAGE_STATES),
  ...figures,
  reason: text.optional(),
  startedAt: time.optional(),
  endedAt: time.optional(),
});

export const summary = z
  .object({
    id: text,
    name: text,
    key: text.optional(),
    owner: text,
    group: text.optional(),
    state: z.enum(BATCH_STATES),
    ...figures,
    stages: z.array(stage).optional(),
    notReused: z
      .array(z.object({ stage: text.optional(), reason: text, message: text, count, items: z.array(count) }))
      .optional(),
    then: z
      .object({
        state: z.enum([...ITEM_STATES, 'skipped']),
        item: count,
        job: text.optional(),
        cause: cause.optional(),
        message: text.optional(),
        outputs: texts,
      })
      .optional(),
    workspace,
    createdAt: time,
    retriedAt: time.optional(),
    endedAt: time.optional(),
    concurrency: count,
    tolerate: z.union([count, z.templateLiteral([z.number(), '%'])]),
    nodeHours: z.number(),
    cost: value,
    currency: text.optional(),
    wastedCost: z.number().optional(),
    projectedCost: z.number().optional(),
    isCostPartial: z.boolean().optional(),
    targets: z.array(target).optional(),
    reason: text.optional(),
    waitingOn: text.optional(),
    refusals: z.array(text).optional(),
    warnings: z.array(text).optional(),
    unaccepted: count.optional(),
    advice: text.optional(),
    stuck: count.optional(),
    strays: z.array(text).optional(),
    setbacks: z.array(
      z.object({ at: time, stage: text.optional(), item: count, attempt: count, cause, message: text, decision: text }),
    ),
  })
  .meta({ id: 'Summary' }) satisfies z.ZodType<Summary>;

export const accepted = summary.extend({ statusQueryGetUri: text }).meta({ id: 'Accepted' });

export const failureGroup = z
  .object({ stage: text.optional(), cause, message: text, count, items: z.array(count) })
  .meta({ id: 'FailureGroup' }) satisfies z.ZodType<FailureGroup>;

export const deletion = z
  .object({ id: text, record: z.boolean(), jobs: z.array(text), remaining: count.optional() })
  .meta({ id: 'Deletion' }) satisfies z.ZodType<Deletion>;

export const template = z.object({ name: text, publishedAt: time, batch }).meta({ id: 'Template' }) satisfies z.ZodType<
  Omit<Template, 'batch'>
>;

const firings = z.array(
  z
    .object({
      slot: time,
      state: z.enum(FIRING_STATES),
      batch: text.optional(),
      reason: text.optional(),
      blobs: count.optional(),
      manual: z.literal(true).optional(),
    })
    .meta({ id: 'Firing' }),
);

export const trigger = z
  .object({
    name: text,
    prefix: text,
    pattern: z.union([text, z.array(text)]).optional(),
    gather: text,
    overlap: z.enum(TRIGGER_OVERLAPS),
    batch: submission,
    paused: z.boolean(),
    waiting: count,
    firings,
  })
  .meta({ id: 'Trigger' }) satisfies z.ZodType<Omit<TriggerView, 'batch'>>;

export const schedule = z
  .object({
    name: text,
    cron: text,
    timezone: text,
    overlap: z.enum(OVERLAPS),
    catch_up: text,
    batch: submission,
    paused: z.boolean(),
    firings,
    next: z.array(time),
    pending: z.array(time),
    last: z.object({ slot: time, batch: text.optional(), problem: text.optional() }).optional(),
  })
  .meta({ id: 'Schedule' }) satisfies z.ZodType<Omit<ScheduleView, 'batch'>>;

export const poisoned = z
  .object({ id: text, messageId: text.optional(), at: time, message: text, truncated: z.boolean() })
  .meta({ id: 'Poisoned' });

export const listOf = (entry: z.ZodType): z.ZodType =>
  z.object({ value: z.array(entry), nextLink: text.optional(), warnings: z.array(text).optional() });
