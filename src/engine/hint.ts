import { parseJobName } from '../core/batch/ids.ts';
import { instanceId } from '../core/state/head.ts';
import { pageOf } from '../core/state/page.ts';
import { isShelved } from '../core/state/shelves.ts';
import type { Services } from './services.ts';

/** Makes a job's batch fetch it by name soon. The hint is the fact; the wake-up only saves waiting for the timer. */
export async function hint({ ledger, clock, orchestrations }: Services, job: string): Promise<void> {
  const named = parseJobName(job);
  const head = named && (await ledger.heads.read(named.batch));
  if (!head || head.end || named.item >= head.total || job.length > 200) return;
  if (isShelved(head, pageOf(named.item))) return;
  const hints = ledger.hints(head.id);
  await hints.create(job, { at: clock.now() });
  // In a burst, whoever sees an earlier hint leaves the waking to its writer.
  const waiting = await hints.list();
  if (waiting.length === 1 || waiting[0] === job) await orchestrations?.wake(instanceId(head));
}
