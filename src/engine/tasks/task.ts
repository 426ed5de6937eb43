import { type Failed, troubleInWords } from '../../azureml/transport/reply.ts';
import { errorInWords } from '../../core/base/problem.ts';
import type { Outcome } from '../../core/loop/news.ts';
import type { Head, TaskName } from '../../core/state/head.ts';
import { isUnreadable } from '../../ledger/unreadable.ts';
import { GaveWay } from '../give-way.ts';
import type { Services } from '../services.ts';

export interface TaskInput {
  batch: string;
  page?: number;
}

export type Report = Omit<Outcome, 'name' | 'page'>;
export type TaskBody = (services: Services, head: Head, page: number) => Promise<Report>;

/** Runs one task of a wave on a fresh head. Failures come back as values, for the orchestrator to wait out. */
export async function runTask(services: Services, name: TaskName, body: TaskBody, input: TaskInput): Promise<Outcome> {
  const { batch, page } = input;
  try {
    const head = await services.ledger.heads.read(batch);
    const isMoot = !head || (head.end && name !== 'announce');
    return { name, page, ...(!isMoot && (await body(services, head, page ?? 0))) };
  } catch (error) {
    if (error instanceof GaveWay) return { name, page };
    // The next round finds an unreadable page for itself, and the other pages need not slow down for it.
    if (page !== undefined && isUnreadable(error) && error.place?.includes(' pages/')) return { name, page, restMs: 0 };
    return { name, page, failed: true, trouble: errorInWords(error), ...(isUnreadable(error) && { metDamage: true }) };
  }
}

/** One message for `status`, if every request of a task failed. A few failures among successes are routine. */
export function troubleIn(replies: ({ kind: 'found' | 'missing' | 'refused' } | Failed)[]): string | undefined {
  const failures = replies.filter((reply) => reply.kind === 'failed');
  return failures[0] && failures.length === replies.length ? troubleInWords(failures[0]) : undefined;
}
