import type { WorkspaceId } from '../core/base/workspace-id.ts';
import type { Faults } from './model/faults.ts';
import { armError, type Request, type RequestKind, type Route } from './model/http.ts';
import type { Job, Runner } from './model/job.ts';
import type { Hooks, Service } from './model/service.ts';
import { Gateway, type Routed } from './network/gateway.ts';
import { type Injection, Network, type Outcome } from './network/network.ts';
import type { Throttle } from './network/throttle.ts';
import { assetRoutes } from './routes/assets.ts';
import { blobRoutes } from './routes/blobs.ts';
import { historyRoutes } from './routes/history.ts';
import { jobRoutes } from './routes/jobs.ts';
import { mlflowRoutes } from './routes/mlflow.ts';
import { mlflowLoggingRoutes } from './routes/mlflow-logging.ts';
import { outputRoutes } from './routes/outputs.ts';
import { quotaRoutes } from './routes/quota.ts';
import { resourceRoutes } from './routes/resources.ts';
import { locate } from './runner/uris.ts';

/** Carries a request out at once, and says how long the caller should be kept waiting for the reply. */
export type Handler = (request: Request) => Outcome;

/** A workspace from its own side, for tests and simulations. */
export interface WorkspaceView {
  readonly id: WorkspaceId;
  /** The name of its storage account. */
  readonly account: string;
  readonly token: string;
  /** A test may assign to the members of `hooks` at any time. */
  readonly hooks: Hooks;
  /** Every job ever created, oldest first, deleted ones included. Ask again after time has passed. */
  jobs(): readonly Job[];
  job(name: string): Job | undefined;
  /** A blob's text, by `container/path`. */
  blob(name: string): string | undefined;
  /** What a job here would read at an address, as `account/container/path`. It throws where the job would fail. */
  locate(uri: string): string;
  /** Requests received, by kind; how many the buckets refused; how many met a fault. */
  requests(): Partial<Record<Routed['kind'], number>> & { total: number; throttled: number; faulted: number };
  /** Changes part of the profile of faults. `NO_FAULTS` ends them all. */
  setFaults(changes: Partial<Faults>): void;
  inject(injection: Injection): void;
}

export interface Parts {
  service: Service;
  /** A workspace with no runner is read-only. */
  runner: Runner | undefined;
  /** Brings the records up to the present. */
  catchUp(): void;
  later(ms: number, action: () => void): void;
  /** The time from which an outage in the first profile of faults is counted. */
  openedAt: number;
}

const IDLE: Runner = { start() {}, cancel() {} };

const CHANGES: RequestKind[] = ['job.put', 'job.cancel', 'job.delete', 'asset.write', 'blob.write', 'mlflow.write'];

function readOnly(route: Route): Route {
  const answer = () => armError(403, 'AuthorizationFailed', 'This local workspace is open for reading only.');
  return CHANGES.includes(route.kind) ? { ...route, answer } : route;
}

/** Puts the network, the gateway and the routes in a row. */
export function assemble(parts: Parts, throttle: Throttle): { handle: Handler; view: WorkspaceView } {
  const { service, runner, catchUp, later, openedAt } = parts;
  const areas = [
    historyRoutes,
    mlflowRoutes,
    mlflowLoggingRoutes,
    blobRoutes,
    assetRoutes,
    resourceRoutes,
    outputRoutes,
    quotaRoutes,
  ];
  const routes = [...jobRoutes(service, runner ?? IDLE), ...areas.flatMap((area) => area(service))];
  const gateway = new Gateway(service, runner ? routes : routes.map(readOnly), throttle);
  const network = new Network(service, later, openedAt);
  const counts: Partial<Record<Routed['kind'], number>> & { total: number } = { total: 0 };

  const handle: Handler = (request) => {
    catchUp();
    const routed = gateway.route(request);
    counts[routed.kind] = (counts[routed.kind] ?? 0) + 1;
    counts.total += 1;
    return network.carry(request, routed);
  };

  const now =
    <Args extends unknown[], Result>(action: (...args: Args) => Result) =>
    (...args: Args): Result => {
      catchUp();
      return action(...args);
    };
  const view: WorkspaceView = {
    id: service.identity.id,
    account: service.identity.account,
    token: service.token,
    hooks: service.hooks,
    jobs: now(() => service.records.jobs),
    job: now((name: string) => service.records.find(name)),
    blob: now((name: string) => {
      const info = service.blobs.stat(name);
      return info && Buffer.concat([...service.blobs.read(name, 0, info.size)]).toString();
    }),
    locate: now((uri: string) => {
      const { account, blob } = locate(service, uri);
      return `${account}/${blob}`;
    }),
    requests: () => ({ ...counts, throttled: gateway.throttled, faulted: network.faulted }),
    setFaults: now((changes: Partial<Faults>) => network.setFaults(changes)),
    inject: (injection) => network.inject(injection),
  };
  return { handle, view };
}
