import { MINUTE } from '../../core/base/time.ts';
import { drawFault, type Faults, REQUEST_FAULTS } from '../model/faults.ts';
import { armError, type Reply, type Request, type RequestKind } from '../model/http.ts';
import type { Service } from '../model/service.ts';
import type { Routed } from './gateway.ts';
import { replyInOutage } from './outages.ts';

/** What the caller gets, and how long it waits for it: for ever, if the reply never comes. */
export interface Outcome {
  result: Reply | 'ECONNRESET' | 'ECONNREFUSED';
  delayMs: number;
}

interface FailedReply {
  status: number;
  /** Whether the request is carried out before the failure is sent. */
  afterEffect?: boolean;
  retryAfterSeconds?: number;
}

/** A fault for the next request that matches, whatever the profile says. */
export interface Injection {
  kind?: RequestKind;
  when?(request: Request): boolean;
  /**
   * The faults mean what they do in the profile, except that `hang` always takes effect. `reset` and `swallow` are
   * `lost` and `hang` with no effect.
   */
  fault: 'lost' | 'reset' | 'hang' | 'swallow' | 'slow' | 'late' | 'twice' | FailedReply;
  /** How slow or how late. The default is random, up to a minute. */
  delayMs?: number;
  /** How many requests the fault hits. The default is 1. */
  times?: number;
}

const NEVER: Outcome = { result: 'ECONNRESET', delayMs: Infinity };

const STATUS_CODES: Record<number, string> = {
  408: 'RequestTimeout',
  429: 'TooManyRequests',
  500: 'InternalServerError',
  502: 'BadGateway',
  503: 'ServiceUnavailable',
  504: 'GatewayTimeout',
};
const STATUSES = Object.keys(STATUS_CODES).map(Number);

/** Everything that can go wrong between a client and the workspace. */
export class Network {
  /** How many requests have met a fault or an outage. */
  faulted = 0;
  readonly #service: Service;
  readonly #later: (ms: number, action: () => void) => void;
  readonly #injections: (Injection & { times: number })[] = [];
  #outageSetAt: number;

  constructor(service: Service, later: (ms: number, action: () => void) => void, openedAt: number) {
    this.#service = service;
    this.#later = later;
    this.#outageSetAt = openedAt;
  }

  setFaults(changes: Partial<Faults>): void {
    const outageWindow = 'outage' in changes ? { outageFromMs: 0, outageUntilMs: Infinity } : undefined;
    if (outageWindow) this.#outageSetAt = this.#service.records.now();
    this.#service.faults = { ...this.#service.faults, ...outageWindow, ...changes };
  }

  inject(injection: Injection): void {
    this.#injections.push({ times: 1, ...injection });
  }

  carry(request: Request, { kind, fromJob, perform }: Routed): Outcome {
    if (fromJob) return { result: perform(), delayMs: 0 };
    const { faults, random } = this.#service;
    const delayMs = faults.latencyMs * (kind === 'job.put' ? 1 : 0.1) * (0.5 + random());
    const outage = this.#outage(kind, request);
    const injection = outage ? undefined : (this.#takeInjection(request, kind) ?? this.#draw());
    if (outage || injection) this.faulted += 1;
    if (outage === 'silence') return NEVER;
    if (!injection) return { result: outage ?? perform(), delayMs };
    return { delayMs, ...this.#misbehave(injection, perform) };
  }

  #outage(kind: Routed['kind'], request: Request): ReturnType<typeof replyInOutage> {
    const { outage, outageFromMs, outageUntilMs } = this.#service.faults;
    const sinceMs = this.#service.records.now() - this.#outageSetAt;
    if (!outage || sinceMs < outageFromMs || sinceMs >= outageUntilMs) return undefined;
    return replyInOutage(outage, kind, request);
  }

  #takeInjection(request: Request, kind: Routed['kind']): Injection | undefined {
    const found = this.#injections.find((one) => (one.kind ?? kind) === kind && (one.when?.(request) ?? true));
    if (found && --found.times <= 0) this.#injections.splice(this.#injections.indexOf(found), 1);
    return found;
  }

  #draw(): Injection | undefined {
    const { faults, random } = this.#service;
    const fault = drawFault(REQUEST_FAULTS, faults, random);
    if (fault === 'hang') return { fault: random() < 0.5 ? 'hang' : 'swallow' };
    if (fault !== 'errors') return fault && { fault };
    const status = STATUSES[Math.floor(random() * STATUSES.length)] ?? 500;
    const toss = random() < 0.5;
    // A throttled request is never processed, and does not always say when to come back.
    if (status === 429) return { fault: toss ? { status, retryAfterSeconds: 1 } : { status } };
    return { fault: { status, afterEffect: toss } };
  }

  #misbehave(injection: Injection, perform: () => Reply): Pick<Outcome, 'result'> & Partial<Outcome> {
    const { fault, delayMs = this.#service.random() * MINUTE } = injection;
    if (typeof fault === 'object') {
      if (fault.afterEffect) perform();
      return { result: failedReply(fault) };
    }
    if (fault === 'lost' || fault === 'hang') perform();
    if (fault === 'late' || fault === 'twice') this.#later(delayMs, perform);
    switch (fault) {
      case 'lost':
      case 'reset':
        return { result: 'ECONNRESET' };
      case 'hang':
      case 'swallow':
        return NEVER;
      case 'slow':
        return { result: perform(), delayMs };
      case 'late':
        return { result: failedReply({ status: 504 }) };
      case 'twice':
        return { result: perform() };
    }
  }
}

function failedReply({ status, retryAfterSeconds }: FailedReply): Reply {
  // A proxy that fails does not speak JSON.
  if (status === 502) return { status, headers: { 'content-type': 'text/html' }, body: '<h1>502 Bad Gateway</h1>' };
  const headers = retryAfterSeconds === undefined ? {} : { 'retry-after': `${retryAfterSeconds}` };
  return armError(status, STATUS_CODES[status] ?? 'UserError', 'The request could not be completed.', headers);
}
