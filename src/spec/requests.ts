// What other systems send: the bodies of HTTP requests, and queue messages. All are read from their text by the reader
// of batch files, since JSON.parse would turn a parameter `1.10` into 1.1 and a key `1e3` into 1000.
import { z } from 'zod';
import { isTree } from '../core/base/json.ts';
import { DAY, durationToMs, MINUTE, sinceToMs } from '../core/base/time.ts';
import type { Submission } from '../core/batch/batch.ts';
import { isCron, isTimeZone } from '../core/schedules/cron.ts';
import { OVERLAPS, type Schedule } from '../core/schedules/schedule.ts';
import { TRIGGER_OVERLAPS, type Trigger } from '../core/schedules/trigger.ts';
import { parseBatchText } from './batch/batch-form.ts';
import { batchName, label, tolerate } from './batch/batch-schema.ts';
import { parseAt } from './document/explain.ts';
import * as f from './document/fields.ts';
import type { Warn } from './document/places.ts';
import { asText } from './document/scalars.ts';
import { type ReadOptions, settleSent } from './read-batch.ts';

export const check = <T>(schema: z.ZodType<T>, document: unknown): T => parseAt(document, [], schema, document);

const KEY = 'some text, of 512 characters at most';
export const key = z.preprocess(asText, z.string(KEY).regex(/\S/, KEY).max(512, KEY));

/** A value as it would be written after `--set KEY=`. */
const setValue = z.unknown().transform((value) => (typeof value === 'string' ? value : toFlow(value)));

function toFlow(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toFlow).join(', ')}]`;
  if (!isTree(value)) return typeof value === 'string' ? JSON.stringify(value) : String(asText(value ?? ''));
  const pairs = Object.entries(value).map(([name, each]) => `${JSON.stringify(name)}: ${toFlow(each)}`);
  return `{${pairs.join(', ')}}`;
}

const set = f.mapOf(setValue).optional();
const templateShape = { template: batchName, set };
export const templateUse = f.fields(templateShape);

/** Reads a batch, or the use of a template. `name` is for a batch that gives no name. */
export function readSubmission(document: unknown, name?: string, options: ReadOptions = {}): Submission {
  const written = typeof document === 'string' ? parseBatchText(document) : document;
  if (!isTree(written) || !('template' in written)) return settleSent(written, { ...options, name });
  const use = check(templateUse, written);
  return options.set ? { ...use, set: { ...use.set, ...options.set } } : use;
}

/** Only the submission's presence is checked here: `readSubmission` then checks it, with places and remedies. */
const submission = z
  .unknown()
  .refine((value) => value !== undefined, 'a batch, or {template, set}')
  .meta({ type: 'object', allOf: [{ $ref: '#/components/schemas/Submission' }] });

export const keyedSubmission = f.fields({ key: key.optional(), owner: label.optional(), batch: submission, set });
const keyedTemplateUse = f.fields({ key: key.optional(), owner: label.optional(), ...templateShape });

export interface Start {
  key?: string | undefined;
  owner?: string | undefined;
  batch: Submission;
}

/** Reads a request to start: a batch, `{key?, owner?, batch, set?}` or `{key?, owner?, template, set?}`. */
export function readStart(document: unknown, onWarning?: Warn): Start {
  if (isTree(document) && 'template' in document) {
    const { key, owner, ...batch } = check(keyedTemplateUse, document);
    return { key, owner, batch };
  }
  if (!isTree(document) || !('batch' in document)) return { batch: settleSent(document, { onWarning }) };
  const { key, owner, batch, set } = check(keyedSubmission, document);
  return { key, owner, batch: readSubmission(batch, undefined, { set, onWarning }) };
}

const itemName = z.union([f.whole(0), f.textLike(/^[a-z][\w-]*(\/\d+)?$/i, 'a number, or STAGE/N')]);
const items = f.listOf(itemName).optional();
export const cancelBody = f.fields({ items });
export const retryBody = f.fields({ items, batch: submission.optional(), set, lastOrder: f.whole(0).optional() });

const action = f
  .fields({ action: f.oneOf('retry', 'cancel'), id: f.filledText.optional(), key: key.optional(), items })
  .refine(({ id, key }) => (id === undefined) !== (key === undefined), {
    error: 'the id of a batch, unless "key" names the batch instead',
    path: ['id'],
  });
export type Action = z.output<typeof action>;

export function readMessage(text: string): Start | Action {
  const document = parseBatchText(text);
  return isTree(document) && 'action' in document ? check(action, document) : readStart(document);
}

export const updateBody = f.options({
  concurrency: f.whole(1),
  tolerate,
  attempts: f.whole(1),
});

/** A request to delete is read so strictly that it refuses `null`, which would otherwise widen what is deleted. */
const names = z.array(f.text, 'a list');
export const deleteBody = f
  .exactly({ jobs: f.exactly({ states: names, names }).partial(), keepRecord: f.flag, dryRun: f.flag })
  .partial();

const SINCE = 'a duration such as 7d, a day such as 2026-03-29, or a time with its zone';
export const since = f.text.refine((text) => !Number.isNaN(sinceToMs(text, 0)), SINCE);

const CRON = 'a cron expression that comes due, at most once a minute, such as "30 2 * * 1-5"';
const isCatchUp = (span: string): boolean => durationToMs(span) >= 2 * MINUTE && durationToMs(span) <= 7 * DAY;

export const scheduleBody = f.fields({
  cron: f.text.refine(isCron, CRON),
  timezone: f.text.refine(isTimeZone, 'the IANA name of a time zone, such as Europe/Berlin').default('UTC'),
  overlap: f.oneOf(...OVERLAPS).default('skip'),
  catch_up: f.duration.refine(isCatchUp, 'a duration from 2m to 7d').default('1d'),
  paused: f.flag.optional(),
  batch: submission,
});

export function readSchedule(document: unknown, name: string): Schedule {
  const { batch, ...timing } = check(scheduleBody, document);
  return { ...timing, batch: readSubmission(batch, name, { holes: { dates: true } }) };
}

const MOMENT = 'a day such as 2026-03-29, or a time with its zone, such as 2026-03-29T02:30:00Z';
const zoned = [z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })];
const isMoment = (text: string): boolean => [z.iso.date(), ...zoned].some((form) => form.safeParse(text).success);
export const runBody = f.options({ at: f.text.refine(isMoment, MOMENT) });

const PREFIX = "the start of a blob's address, such as https://ACCOUNT.blob.core.windows.net/CONTAINER/FOLDER/";
const isPrefix = (text: string): boolean => /^https?:\/\/[^/\s@?*]+(\/[^?*]*)?$/.test(text) && text.length <= 2000;

export const triggerBody = f.fields({
  prefix: f.text.refine(isPrefix, `${PREFIX}, with no signature. Wildcards belong in "pattern"`),
  pattern: z.union([f.filledText, z.array(f.filledText).min(1, 'a list of patterns')]).optional(),
  gather: f.duration.refine((span) => durationToMs(span) <= 7 * DAY, 'a duration up to 7d').default('1m'),
  overlap: f.oneOf(...TRIGGER_OVERLAPS).default('queue'),
  paused: f.flag.optional(),
  batch: submission,
});

export function readTrigger(document: unknown, name: string): Trigger {
  const { batch, ...source } = check(triggerBody, document);
  return { ...source, batch: readSubmission(batch, name, { holes: { rows: true } }) };
}

export const checkName = (name: string): string => check(f.exactly({ name: batchName }), { name }).name;
