// Every reading of what a sender wrote, by name. Each takes and gives plain data, so that another thread can do it.
import type { z } from 'zod';
import { isTree } from '../core/base/json.ts';
import { Problem } from '../core/base/problem.ts';
import type { Batch } from '../core/batch/batch.ts';
import { parseBatchText } from './batch/batch-form.ts';
import type { Holes } from './batch/stored-form.ts';
import { warningsOf } from './batch/warnings.ts';
import { parseBatch, type ReadOptions } from './read-batch.ts';
import * as requests from './requests.ts';

const checked =
  <Body>(schema: z.ZodType<Body>) =>
  (text: string): Body =>
    requests.check(schema, parseBatchText(text) ?? {});

export const READERS = {
  message: requests.readMessage,
  cancel: checked(requests.cancelBody),
  update: checked(requests.updateBody),
  delete: checked(requests.deleteBody),
  run: checked(requests.runBody),
  submission: (text: string, name?: string, holes?: Holes) =>
    requests.readSubmission(parseBatchText(text), name, { holes }),
  trigger: (text: string, name: string) => requests.readTrigger(parseBatchText(text), name),
  schedule: (text: string, name: string) => requests.readSchedule(parseBatchText(text), name),

  start(text: string): requests.Start & { warnings: string[] } {
    const slips: string[] = [];
    const start = requests.readStart(parseBatchText(text), (line) => slips.push(line));
    return { ...start, warnings: 'template' in start.batch ? [] : [...slips, ...warningsOf(start.batch)] };
  },

  retry(text: string) {
    const { batch, ...rest } = checked(requests.retryBody)(text);
    return {
      ...rest,
      batch: batch === undefined ? undefined : requests.readSubmission(batch, undefined, { holes: { dates: true } }),
    };
  },

  withSet(
    stored: Batch,
    set: Record<string, string> | undefined,
    more: Pick<ReadOptions, 'rows' | 'holes'> = {},
  ): { batch: Batch; warnings: string[] } {
    const warnings: string[] = [];
    return { batch: parseBatch(stored, { ...more, set, onWarning: (line) => warnings.push(line) }), warnings };
  },

  /** Its sender meant something by a body, such as `dryRun`, that would not be done. */
  nothing(text: string): void {
    const document = parseBatchText(text);
    if (document === null || document === '' || (isTree(document) && Object.keys(document).length === 0)) return;
    const remedy = 'Send none. /api/openapi.json shows what each route takes.';
    throw new Problem('invalid', { code: 'unexpected_body', message: 'This route takes no body.', remedy });
  },
};
