// What the app tells its operator. The alerts in infra/monitoring.bicep, and people's own queries, match these names.

import { redact } from '../core/base/redact.ts';
import type { Cause } from '../core/batch/batch.ts';
import type { TaskName } from '../core/state/head.ts';
import type { BatchState } from '../core/views/types.ts';

export const LEVELS = {
  'batch.driven': 'info',
  'batch.finished': 'info',
  'batch.expired': 'info',
  'batch.silent': 'warn',
  'batch.stalled': 'warn',
  'rows.doubted': 'warn',
  'job.changed': 'info',
  'attempt.ended': 'info',
  'task.troubled': 'warn',
  'firing.failed': 'error',
  'notice.failed': 'warn',
  'notice.dropped': 'error',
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
  task?: TaskName | 'aggregate';
  stage?: string | undefined;
  page?: number;
  /** The id of a queue message. */
  request?: string;
  channel?: string;
  message?: string;
}

/** One line of JSON. `event` comes first, so that a query can choose lines without parsing them. */
export function logLine({ event, ...fields }: LogEntry): string {
  return JSON.stringify({ event, ...fields }, (_, value) => (typeof value === 'string' ? redact(value) : value));
}
