// The whole app on the embedded host: HTTP on loopback, the sweeper, and with a storage account its queues and ledger.
import { existsSync, readFileSync } from 'node:fs';
import { MAX_BODY_BYTES } from '../api/route.ts';
import { Problem } from '../core/base/problem.ts';
import { redact } from '../core/base/redact.ts';
import { SECOND } from '../core/base/time.ts';
import { type CloudEvent, QUEUES, type Services } from '../engine/services.ts';
import { namesStorage, queueService, storageProblem } from '../support/storage-account.ts';
import { servicesFromSettings } from './deployed.ts';
import { Embedded, type EmbeddedOptions } from './embedded/embedded.ts';
import { isLocalWorkspace } from './embedded/folders.ts';
import { loadApp } from './functions-host/app.ts';
import { Host } from './functions-host/host.ts';
import type { Fetch } from './functions-host/http-triggers.ts';
import { type Listener, listen } from './functions-host/listen.ts';
import { pumpQueues } from './functions-host/queue-triggers.ts';
import { runTimers } from './functions-host/timer-triggers.ts';
import { LedgerWatch } from './ownership/ledger-watch.ts';
import { SERVICE_WORKSPACE, withEndpoint, workspaceToken } from './service-workspace.ts';

export interface ServiceOptions extends EmbeddedOptions {
  port: number;
  key: string;
  /** Hears every event, whether or not there is a queue to send it to. */
  onEvent(event: CloudEvent): void;
}

/** Whatever it opens is handed to `onClose` at once, so that a start that fails halfway is cleared up too. */
export async function startService(
  options: ServiceOptions,
  onClose: (cleanUp: () => unknown) => void,
): Promise<string> {
  const { key, local, variables, warn } = options;
  const stored = namesStorage(variables) ? servicesFromSettings(variables) : undefined;
  const embedded = new Embedded({ ...options, isService: true, token: workspaceToken(key), ledger: stored?.ledger });
  onClose(() => embedded.close());
  if (!local) embedded.namedWorkspace();
  const services = servicesFor(embedded, stored ?? embedded.services, options);
  const queues = stored && (await openQueues(options));

  const app = await loadApp(() => import('../../functions/index.ts'));
  const { orchestrationsOf } = await import('../../functions/services.ts');
  const log = (level: string, message: string): void => void (/error|warning/.test(level) && warn(redact(message)));
  const host = new Host(app, { clock: services.clock, extraInputs: { services }, key, log });
  onClose(() => host.stop());

  const listener = await listenOn(
    options.port,
    local ? withEndpoint(host.fetch, await openWorkspace(embedded)) : host.fetch,
  );
  onClose(listener.close);
  void keepWatch(new LedgerWatch({ ...services, orchestrations: orchestrationsOf(host.client) }), host, embedded);
  void runTimers(host);
  if (queues) void pumpQueues(host, queues, readHostJson());
  return listener.url;
}

function servicesFor(embedded: Embedded, { publish }: Services, { local, onEvent }: ServiceOptions): Services {
  const { connect, defaultWorkspace } = embedded.services;
  return {
    ...embedded.services,
    // Requests say who sends them.
    caller: undefined,
    publish: (event) => publish(event).then(() => onEvent(event)),
    defaultWorkspace: local ? () => SERVICE_WORKSPACE : defaultWorkspace,
    // The folder may hold batches of both kinds. A rehearsal must not spend money, nor may a service that was not told
    // `--local` run commands.
    connect: (id) => (isLocalWorkspace(id) && !local ? embedded.folders.view(id) : connect(id)),
    mayDrive: async (head) => isLocalWorkspace(head.workspace) === local && embedded.take(head),
  };
}

async function openQueues({ variables }: ServiceOptions): ReturnType<typeof queueService> {
  const service = await queueService(variables);
  await Promise.all(Object.values(QUEUES).map((name) => service.getQueueClient(name).createIfNotExists())).catch(
    storageProblem,
  );
  return service;
}

async function openWorkspace({ folders }: Embedded): Promise<string> {
  const workspace = await folders.hold(SERVICE_WORKSPACE);
  if (workspace) return workspace.connection.endpoint.origin;
  throw new Problem('conflict', {
    code: 'workspace_busy',
    place: folders.pathOf(SERVICE_WORKSPACE),
    message: "Another process has the service's local workspace open.",
    remedy: 'Stop that one, or give this one its own AMLHERD_HOME.',
  });
}

export function listenOn(port: number, fetch: Fetch): Promise<Listener> {
  return listen(fetch, { port, maxBodyBytes: MAX_BODY_BYTES }).catch(({ code }: NodeJS.ErrnoException) => {
    const message = `The service cannot listen on port ${port} (${code}).`;
    throw new Problem('invalid', { code: 'port_unavailable', message, remedy: 'Choose another --port, or 0 for any.' });
  });
}

async function keepWatch(watch: LedgerWatch, host: Host, embedded: Embedded): Promise<void> {
  let trouble: string | undefined;
  while (!host.stopped.aborted) {
    try {
      await embedded.releaseAllBut(await watch.look());
      trouble = undefined;
    } catch (error) {
      if (String(error) !== trouble && !host.stopped.aborted) host.log?.('warning', String(error));
      trouble = String(error);
    }
    await host.clock.sleep(SECOND, host.stopped);
  }
}

function readHostJson(): unknown {
  let file = new URL('host.json', import.meta.url);
  while (!existsSync(file)) file = new URL('../host.json', file);
  return JSON.parse(readFileSync(file, 'utf8'));
}
