import type { Orchestrations, Services } from '../engine/services.ts';
import { loadApp } from './functions-host/app.ts';
import { Host, type HostOptions } from './functions-host/host.ts';

export interface AppHost {
  host: Host;
  orchestrations: Orchestrations;
}

/** Runs amlherd's Functions app in this process, on these services. */
export async function startHost(services: Services, options: Pick<HostOptions, 'key' | 'log'>): Promise<AppHost> {
  const app = await loadApp(() => import('../../functions/index.ts'));
  const { orchestrationsOf } = await import('../../functions/services.ts');
  const host = new Host(app, { ...options, clock: services.clock, extraInputs: { services } });
  return { host, orchestrations: orchestrationsOf(host.client) };
}
