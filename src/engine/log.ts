// What the app tells its operator. The alerts in infra/monitoring.bicep, and people's own queries, match these names.

import { redact } from '../core/base/redact.ts';
import type { Cause } from '../core/batch/batch.ts';
import type { Head, TaskName } from '../core/state/head.ts';
import { type Live, liveAttempts } from '../core/state/item.ts';
import type { Page } from '../core/state/page.ts';
import type { BatchState } from '../core/views/summary.ts';
import { changePage } from './pages.ts';
import type { Services } from './services.ts';

export const LEVELS = {
  'batch.driven': 'info',
  'batch.finished': 'info',
  'batch.silent': 'warn',
  'rows.doubted': 'warn',
  'job.changed': 'info',
  'attempt.ended': 'info',
  'task.troubled': 'warn',
  'request.rejected': 'info',
  'request.poisoned': 'error',
  'hint.dropped': 'warn',
  'http.failed': 'error',
  'sweep.finished': 'info',
} as const;

/** No field is for a parameter, a variable or a job's output, which may hold what the log's readers should not see. */
export interface LogEntry {
  event: keyof typeof LEVELS;
  batch?: string;
  item?: number;
  attempt?: number;
  job?: string;
  /** Azure's word for the job's state. */
  status?: string;
  cause?: Cause;
  state?: BatchState;
  task?: TaskName;
  page?: number;
  /** The id of a queue message. */
  request?: string;
  message?: string;
}

/** One line of JSON. `event` comes first, so that a query can choose lines without parsing them. */
export function logLine({ event, ...fields }: LogEntry): string {
  return JSON.stringify({ event, ...fields }, (_, value) => (typeof value === 'string' ? redact(value) : value));
}

/** Does what `changePage` does, and logs what became of the live attempts once that is stored. */
export async function changeAttempts(
  { ledger, log }: Services,
  head: Head,
  number: number,
  change: (page: Page) => void,
): Promise<Page> {
  let before: (Live & { status: string | undefined })[] = [];
  const page = await changePage(ledger, head, number, (page) => {
    before = liveAttempts(page.items).map((live) => ({ ...live, status: live.attempt.status }));
    change(page);
  });
  for (const { item, attempt, status: earlier } of before) {
    const { job, status, end } = attempt;
    const about = { batch: head.id, item: item.number, attempt: item.attempts.length, job, status };
    if (end) log?.({ event: 'attempt.ended', ...about, cause: end.failure?.cause });
    else if (status !== earlier) log?.({ event: 'job.changed', ...about });
  }
  return page;
}
