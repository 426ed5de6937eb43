import { appointDriver } from '../../core/loop/control.ts';
import { type Head, instanceId } from '../../core/state/head.ts';
import type { Services } from '../services.ts';

export const needsDriver = (head: Head): boolean => !head.end || head.outbox.length > 0;

/**
 * Sees to it that an unfinished batch has a live orchestration. One that is missing, failed or silent is replaced under
 * a new id. A mistake here is harmless: the ledger is safe with two drivers, and the dismissed one stops by itself.
 */
export async function ensureDriven(services: Services, head: Head): Promise<'running' | 'started' | 'idle'> {
  const { ledger, clock, orchestrations } = services;
  if (!orchestrations || !needsDriver(head) || (await services.mayDrive?.(head)) === false) return 'idle';
  const isSilent = clock.now() > head.driver.dueAt;
  const isRunning = await orchestrations.isRunning(instanceId(head));
  if (isRunning && !isSilent) return 'running';
  if (isSilent) services.log?.({ event: 'batch.silent', batch: head.id });

  let current: Head | undefined = head;
  if (isSilent || head.driver.hasRun) {
    current = await ledger.heads.update(head.id, (latest) => {
      if (latest?.driver.number === head.driver.number && needsDriver(latest)) appointDriver(latest, clock.now());
      return latest;
    });
    if (isRunning) await orchestrations.terminate(instanceId(head));
  }
  if (!current || !needsDriver(current)) return 'idle';
  await orchestrations.start(instanceId(current), current.id);
  services.log?.({ event: 'batch.driven', batch: current.id });
  return 'started';
}

/** Makes the batch's driver read the ledger now, starting one if need be. */
export async function rouse(services: Services, head: Head): Promise<void> {
  if ((await ensureDriven(services, head)) === 'running') await services.orchestrations?.wake(instanceId(head));
}
