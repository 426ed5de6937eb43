// Where a workspace's services outside Resource Manager are. The workspace names a discovery address, which names their host.
import type { Call, Connection } from './connection.ts';
import { asFailed, type Failed, failed, type Reply } from './reply.ts';

/** A way to send a request: with one try, or with as many as someone who is waiting can bear. */
export type Send = (call: Call) => Promise<Reply>;

export const isFailed = (answer: object): answer is Failed => 'kind' in answer && answer.kind === 'failed';

export const bodyOf = <T>(reply: Reply): Partial<T> | Failed =>
  reply.kind === 'accepted' ? ((reply.body ?? {}) as T) : asFailed(reply);

/** Sends requests to those services. It remembers their host once it has found it. */
export class DataPlanes {
  readonly #path: string;
  #host: Promise<string | Failed> | undefined;

  constructor(connection: Connection) {
    this.#path = connection.path;
  }

  /** The call's `url` is a path within the service, such as `/runs/a`. */
  async send(service: 'history' | 'data', call: Call, send: Send): Promise<Reply> {
    this.#host ??= discover(send);
    let host: string | Failed | undefined;
    try {
      host = await this.#host;
    } finally {
      if (typeof host !== 'string') this.#host = undefined;
    }
    return typeof host === 'string' ? send({ ...call, url: `${host}/${service}/v1.0${this.#path}${call.url}` }) : host;
  }
}

async function discover(send: Send): Promise<string | Failed> {
  const workspace = bodyOf<{ properties: { discoveryUrl?: string } }>(await send({ url: '' }));
  if (isFailed(workspace)) return workspace;
  const url = workspace.properties?.discoveryUrl;
  const services = url ? bodyOf<{ api: string }>(await send({ url })) : {};
  if (isFailed(services)) return services;
  return services.api?.replace(/\/$/, '') || failed('server', 'The workspace does not say where its Run History is');
}
