// The whole app on the embedded host: HTTP on loopback, the sweeper, and with a storage account its queues and ledger.
import { existsSync, readFileSync } from 'node:fs';
import { MAX_BODY_BYTES } from '../api/route.ts';
import { errorInWords, Problem } from '../core/base/problem.ts';
import { redact } from '../core/base/redact.ts';
import { SECOND } from '../core/base/time.ts';
import type { Head } from '../core/state/head.ts';
import { unfinishedIds } from '../engine/heads/lookup.ts';
import { type CloudEvent, QUEUES, type Services } from '../engine/services.ts';
import { namesStorage, queueService, storageProblem } from '../support/storage-account.ts';
import { type AppHost, startHost } from './app-host.ts';
import { servicesFromSettings } from './deployed.ts';
import { Embedded, type EmbeddedOptions } from './embedded/embedded.ts';
import { isLocalWorkspace } from './embedded/folders.ts';
import { namedWorkspace } from './embedded/intake.ts';
import type { Fetch } from './functions-host/http-triggers.ts';
import { type Listener, listen } from './functions-host/listen.ts';
import { pumpQueues } from './functions-host/queue-triggers.ts';
import { runTimers } from './functions-host/timer-triggers.ts';
import { Driver } from './ownership/driver.ts';
import { SERVICE_WORKSPACE, withEndpoint, workspaceToken } from './service-workspace.ts';

interface ServiceOptions extends EmbeddedOptions {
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
  if (!local) namedWorkspace(embedded.services);
  const services = servicesFor(embedded, stored ?? embedded.services, options);
  const queues = stored && (await openQueues(options));

  const log = (level: string, message: string): void => void (/error|warning/.test(level) && warn(redact(message)));
  const { host, orchestrations } = await startHost(services, { key, log });
  onClose(() => host.stop());

  const listener = await listenOn(
    options.port,
    local ? withEndpoint(host.fetch, await openWorkspace(embedded)) : host.fetch,
  );
  onClose(listener.close);
  if (services.channels) services.channels.home ??= listener.url;
  void driveUnfinished(embedded, { host, orchestrations }, local);
  void runTimers(host);
  if (queues) void pumpQueues(host, queues, readHostJson());
  return listener.url;
}

/**
 * The ledger may have batches of both kinds. A rehearsal must not spend money, nor may a service that was not told
 * `--local` run commands.
 */
const isOfKind = ({ workspace }: Head, local: boolean): boolean => isLocalWorkspace(workspace) === local;

function servicesFor(embedded: Embedded, { publish }: Services, { local, onEvent }: ServiceOptions): Services {
  const { connect, defaultWorkspace } = embedded.services;
  return {
    ...embedded.services,
    // Requests say who sends them.
    caller: undefined,
    publish: (event) => publish(event).then(() => onEvent(event)),
    defaultWorkspace: local ? () => SERVICE_WORKSPACE : defaultWorkspace,
    connect: (id) => (isLocalWorkspace(id) && !local ? embedded.folders.view(id) : connect(id)),
    mayDrive: async (head) => isOfKind(head, local) && embedded.ownership.take(head),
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
  const workspace = await folders.open(SERVICE_WORKSPACE);
  if (workspace) return workspace.connection.endpoint.origin;
  throw new Problem('conflict', {
    code: 'workspace_busy',
    place: folders.pathOf(SERVICE_WORKSPACE),
    message: "Another process has the service's local workspace open.",
    remedy: 'Stop that one, or give this one its own AMLHERD_HOME.',
  });
}

export function listenOn(port: number, fetch: Fetch): Promise<Listener> {
  // The address that is printed is the bare origin, and people will open it.
  const orDashboard: Fetch = async (request) =>
    request.method === 'GET' && new URL(request.url).pathname === '/'
      ? new Response(null, { status: 302, headers: { location: '/api/dashboard' } })
      : fetch(request);
  return listen(orDashboard, { port, maxBodyBytes: MAX_BODY_BYTES }).catch(({ code }: NodeJS.ErrnoException) => {
    const message = `The service cannot listen on port ${port} (${code}).`;
    throw new Problem('invalid', { code: 'port_unavailable', message, remedy: 'Choose another --port, or 0 for any.' });
  });
}

/** The sweeper comes only once a minute. This finds a batch that another process has left, or has given a command. */
function driveUnfinished(
  { services, ownership }: Embedded,
  { host, orchestrations }: AppHost,
  local: boolean,
): Promise<void> {
  const driver = new Driver(services, {
    ownership,
    wanted: () => unfinishedIds(services.ledger),
    accepts: (head) => isOfKind(head, local),
    orchestrations: async () => orchestrations,
  });
  let last: string | undefined;
  return driver.run(SECOND, host.stopped, (error) => {
    const trouble = error ? errorInWords(error) : undefined;
    if (trouble && trouble !== last && !host.stopped.aborted) host.log?.('warning', trouble);
    last = trouble;
  });
}

function readHostJson(): unknown {
  let file = new URL('host.json', import.meta.url);
  while (!existsSync(file)) file = new URL('../host.json', file);
  return JSON.parse(readFileSync(file, 'utf8'));
}
