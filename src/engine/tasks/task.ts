import { type Failed, troubleInWords } from '../../azureml/transport/reply.ts';
import { errorInWords } from '../../core/base/problem.ts';
import { isRunId } from '../../core/batch/ids.ts';
import type { Outcome, Task } from '../../core/loop/news.ts';
import type { Head, TaskName } from '../../core/state/head.ts';
import { countPages } from '../../core/state/page.ts';
import { isUnreadable } from '../../ledger/unreadable.ts';
import { GaveWay } from '../give-way.ts';
import type { Services } from '../services.ts';

export interface TaskInput {
  /** The id of a batch, or of a stage's run. */
  batch: string;
  page?: number;
}

export type Report = Omit<Outcome, keyof Task>;
export type TaskBody = (services: Services, head: Head, page: number) => Promise<Report>;

/** Runs one task of a wave on a fresh head. Failures come back as values, for the orchestrator to wait out. */
export async function runTask(services: Services, name: TaskName, body: TaskBody, input: TaskInput): Promise<Outcome> {
  const { batch, page } = input;
  const task = { name, page, ...(isRunId(batch) && { run: batch }) };
  try {
    const head = await services.ledger.heads.read(batch);
    const isMoot = !head || (head.end && name !== 'announce') || (page !== undefined && page >= countPages(head.total));
    return { ...task, ...(!isMoot && (await body(services, head, page ?? 0))) };
  } catch (error) {
    if (error instanceof GaveWay) return task;
    // The next round finds an unreadable page for itself, and the other pages need not slow down for it.
    if (page !== undefined && isUnreadable(error) && error.place?.includes(' pages/')) return { ...task, restMs: 0 };
    return { ...task, failed: true, trouble: errorInWords(error), ...(isUnreadable(error) && { metDamage: true }) };
  }
}

/** One message for `status`, if every request of a task failed. A few failures among successes are routine. */
export function troubleIn(replies: ({ kind: 'found' | 'missing' | 'refused' } | Failed)[]): string | undefined {
  const failures = replies.filter((reply) => reply.kind === 'failed');
  return failures[0] && failures.length === replies.length ? troubleInWords(failures[0]) : undefined;
}
