import type { Head } from '../../core/state/head.ts';
import { ensureDriven, rouse } from '../../engine/driver.ts';
import type { Services } from '../../engine/services.ts';
import { loadApp } from '../functions-host/app.ts';
import { Host } from '../functions-host/host.ts';

/** The app on the embedded host, in the process that holds a batch's lock. */
export interface Holder {
  /**
   * Call it with a fresh head at least every second. No event reaches this host from another process, so this is how
   * it learns of commands. It also replaces an orchestration that has died, as the sweeper does when deployed.
   */
  drive(head: Head): Promise<void>;
  stop(): void;
}

export async function startHolder(services: Services, warn: (message: string) => void): Promise<Holder> {
  const app = await loadApp(() => import('../../../functions/index.ts'));
  const { orchestrationsOf } = await import('../../../functions/services.ts');
  const log = (level: string, message: string): void => void (level === 'error' && warn(message));
  const host = new Host(app, { clock: services.clock, extraInputs: { services }, log });
  const driving = { ...services, orchestrations: orchestrationsOf(host.client) };
  const commandsSeen = new Map<string, number>();
  return {
    async drive(head) {
      const hasNews = head.commands !== commandsSeen.get(head.id);
      commandsSeen.set(head.id, head.commands);
      await (hasNews ? rouse(driving, head) : ensureDriven(driving, head));
    },
    stop: () => host.stop(),
  };
}
