import { armError, type Call, Refusal, type Reply, type Request, type RequestKind, type Route } from '../model/http.ts';
import { ANY_WORKSPACE, isSame } from '../model/identity.ts';
import type { Service } from '../model/service.ts';
import { runToken } from '../model/signatures.ts';
import type { Throttle } from './throttle.ts';

/** A request whose route is known, and which has had no effect yet. */
export interface Routed {
  kind: RequestKind | 'unknown';
  /** Whether the request comes from a running job, and not from a client. */
  fromJob: boolean;
  /** Carries the request out, anew at each call. */
  perform(): Reply;
}

/** What stands before the routes: addresses, tokens and, for Resource Manager, versions and buckets. */
export class Gateway {
  /** How many requests the buckets have refused. */
  throttled = 0;
  readonly #service: Service;
  readonly #routes: Route[];
  readonly #throttle: Throttle;
  readonly #bearer: string;
  readonly #jobBearer: string;

  constructor(service: Service, routes: Route[], throttle: Throttle) {
    this.#throttle = throttle;
    this.#service = service;
    this.#routes = routes;
    this.#bearer = `Bearer ${service.token}`;
    this.#jobBearer = `Bearer ${runToken(service.token)}`;
  }

  route(request: Request): Routed {
    const [, origin = '', fullPath = '', search] = /^(\w+:\/\/[^/?]*)([^?]*)\??(.*)$/s.exec(request.url) ?? [];
    const call = { ...request, origin, query: new URLSearchParams(search) };
    const path = fullPath.replace(ANY_WORKSPACE, (id) => (isSame(id, this.#service.identity.path) ? '/WS' : id));
    const found = this.#routes.find((route) => route.method === request.method && route.path.test(path));
    const kind = found?.kind ?? 'unknown';
    const fromJob = path.startsWith('/mlflow/') && request.headers.authorization === this.#jobBearer;
    const answer = (): Reply => (found ? follow(found, call, path) : notFound(this.#service, request.method, path));

    // A blob's address carries its own signature.
    if (fromJob || kind.startsWith('blob.')) return { kind, fromJob, perform: answer };
    if (request.headers.authorization !== this.#bearer) return { kind, fromJob, perform: unauthorized };
    const isArm = fullPath.startsWith('/subscriptions/');
    return { kind, fromJob, perform: isArm ? () => this.#throughResourceManager(call, answer) : answer };
  }

  #throughResourceManager({ method, query }: Call, answer: () => Reply): Reply {
    if (!query.get('api-version')) {
      const message = 'The api-version query parameter (?api-version=) is required for all requests.';
      return armError(400, 'MissingApiVersionParameter', message);
    }
    const { headers, refusal } = this.#throttle.admit(method, this.#service.records.now());
    if (refusal) this.throttled += 1;
    const reply = refusal ?? answer();
    Object.assign(reply.headers, headers);
    return reply;
  }
}

function follow(route: Route, call: Call, path: string): Reply {
  try {
    const [, ...groups] = route.path.exec(path) ?? [];
    return route.answer(call, ...groups.map((group) => decodeURIComponent(group ?? '')));
  } catch (thrown) {
    if (thrown instanceof Refusal) return thrown.reply;
    if (thrown instanceof URIError) return armError(400, 'InvalidRequestUri', 'The address is badly encoded.');
    throw thrown;
  }
}

export const unauthorized = (): Reply => armError(401, 'InvalidAuthenticationToken', 'The access token is invalid.');

function notFound({ peers }: Service, method: string, path: string): Reply {
  const [, subscription = '', group = '', name] = ANY_WORKSPACE.exec(path) ?? [];
  if (!name) return armError(404, 'NotFound', `The local workspace does not serve ${method} ${path}.`);
  const ids = peers.map(({ identity }) => identity.id).filter((id) => isSame(id.subscriptionId, subscription));
  if (ids.length === 0) {
    return armError(404, 'SubscriptionNotFound', `The subscription '${subscription}' could not be found.`);
  }
  if (!ids.some((id) => isSame(id.resourceGroup, group))) {
    return armError(404, 'ResourceGroupNotFound', `Resource group '${group}' could not be found.`);
  }
  const resource = `Microsoft.MachineLearningServices/workspaces/${name}`;
  return armError(404, 'ResourceNotFound', `The Resource '${resource}' under resource group '${group}' was not found.`);
}
