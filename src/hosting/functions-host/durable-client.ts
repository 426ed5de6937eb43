/**
 * `DurableClient` talks HTTP to the extension, on a loopback port that has no authentication. The embedded host opens
 * no such port. It names its hub with a scheme that no socket can serve, and answers that scheme inside axios.
 */
import { createRequire } from 'node:module';
import type { InvocationContext } from '@azure/functions';
import * as df from 'durable-functions';
import type { TaskHub } from './task-hub.ts';

interface AxiosRequest {
  method: string;
  url: string;
  data?: string;
}
type Adapter = (request: AxiosRequest) => Promise<object>;

/** The very copy of axios that the library loads. Each client takes its defaults when it is made. */
const axios: { defaults: { adapter: unknown }; getAdapter(adapter: unknown): Adapter } = createRequire(
  createRequire(import.meta.url).resolve('durable-functions'),
)('axios');

const SCHEME = 'embedded:';
const hubs = new Map<string, TaskHub>();
let connections = 0;

const overNetwork = axios.getAdapter(axios.defaults.adapter);
axios.defaults.adapter = async (config: AxiosRequest): Promise<object> => {
  if (!config.url.startsWith(SCHEME)) return overNetwork(config);
  const url = new URL(config.url);
  const hub = hubs.get(url.host);
  if (!hub) throw new Error('The host has stopped');
  const { status, data = '' } = hub.answer(config.method.toUpperCase(), url, config.data ?? '');
  return { status, data: typeof data === 'string' ? data : JSON.stringify(data), headers: {}, config };
};

/** Gives the `durableClient` binding that reaches `hub`, until `disconnect`. */
export function connect(hub: TaskHub): { binding: string; disconnect(): void } {
  const taskHubName = `hub${++connections}`;
  hubs.set(taskHubName, hub);
  const rpcBaseUrl = `${SCHEME}//${taskHubName}/`;
  const binding = JSON.stringify({ taskHubName, creationUrls: {}, managementUrls: {}, rpcBaseUrl });
  return { binding, disconnect: () => hubs.delete(taskHubName) };
}

/** The client that a function would get from `binding`. The library makes one only from a context. */
export function clientFor(binding: string): df.DurableClient {
  const context = {
    options: { extraInputs: [df.input.durableClient()] },
    extraInputs: { get: () => JSON.parse(binding) },
  };
  return df.getClient(context as unknown as InvocationContext);
}
