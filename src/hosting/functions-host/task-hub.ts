import { Orchestration, type Runtime } from './orchestration.ts';

interface HubReply {
  status: number;
  data?: unknown;
}

/** A host's orchestrations, behind the routes that the Durable extension serves to `DurableClient`. */
export class TaskHub {
  readonly #runtime: Runtime;
  readonly #instances = new Map<string, Orchestration>();
  #starts = 0;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  answer(method: string, url: URL, body: string): HubReply {
    const [collection, first = '', second = '', third = ''] = url.pathname.slice(1).split('/').map(decodeURIComponent);
    if (collection === 'orchestrators') return this.#start(first, second || `instance-${++this.#starts}`, body);
    const route = `${method} ${collection}${first && '/id'}${second && `/${second}`}`;
    const instance = this.#instances.get(first);
    switch (route) {
      case 'GET instances':
        return { status: 200, data: this.#select(url.searchParams) };
      case 'DELETE instances':
        if (!url.searchParams.has('createdTimeFrom')) return { status: 400, data: 'createdTimeFrom is required' };
        return this.#purge(this.#select(url.searchParams).map(({ instanceId }) => instanceId));
      case 'DELETE instances/id':
        return this.#purge(instance ? [first] : []);
      case 'GET instances/id':
        return instance ? { status: instance.live ? 202 : 200, data: instance.status() } : { status: 404 };
      case 'POST instances/id/raiseEvent':
        if (instance?.live && !body) return { status: 400, data: 'Invalid JSON content' };
        return ifLive(instance, (live) => live.raise(third, body));
      case 'POST instances/id/terminate':
        return ifLive(instance, (live) => live.terminate(url.searchParams.get('reason') ?? ''));
      default:
        return { status: 501, data: `The embedded host does not support ${route}` };
    }
  }

  stop(): void {
    this.#purge([...this.#instances.keys()]);
  }

  /** Starts an instance. A live instance keeps its id. One that has ended is replaced without a word, as in Azure. */
  #start(name: string, id: string, body: string): HubReply {
    if (!this.#runtime.app.has(name, 'orchestrationTrigger')) {
      return { status: 400, data: `The app has no orchestrator '${name}'` };
    }
    if (!/^[^@/\\#?\p{Cc}][^/\\#?\p{Cc}]{0,255}$/u.test(id)) return { status: 400, data: 'Invalid instance id' };
    const before = this.#instances.get(id);
    if (before?.live) {
      const { runtimeStatus } = before.status();
      return { status: 409, data: `An Orchestration instance with the status ${runtimeStatus} already exists.` };
    }
    this.#instances.set(id, new Orchestration(this.#runtime, name, id, body && JSON.parse(body)));
    return { status: 202, data: { id } };
  }

  #select(query: URLSearchParams): ReturnType<Orchestration['status']>[] {
    const statuses = query.get('runtimeStatus')?.split(',');
    // A bound that is absent is NaN, which excludes nothing.
    const from = Date.parse(query.get('createdTimeFrom') ?? '');
    const to = Date.parse(query.get('createdTimeTo') ?? '');
    return [...this.#instances.values()]
      .map((instance) => instance.status())
      .filter(({ runtimeStatus }) => statuses?.includes(runtimeStatus) ?? true)
      .filter(({ createdTime }) => !(Date.parse(createdTime) < from || Date.parse(createdTime) > to));
  }

  #purge(ids: string[]): HubReply {
    for (const id of ids) {
      this.#instances.get(id)?.terminate('purged');
      this.#instances.delete(id);
    }
    return ids.length > 0 ? { status: 200, data: { instancesDeleted: ids.length } } : { status: 404 };
  }
}

function ifLive(instance: Orchestration | undefined, act: (instance: Orchestration) => void): HubReply {
  if (!instance?.live) return { status: instance ? 410 : 404 };
  act(instance);
  return { status: 202 };
}
