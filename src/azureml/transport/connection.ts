import { Readable } from 'node:stream';
import { AzureMachineLearningWorkspaces } from '@azure/arm-machinelearning';
import {
  createHttpHeaders,
  createPipelineRequest,
  type HttpClient,
  type HttpMethods,
  type PipelineResponse,
} from '@azure/core-rest-pipeline';
import type { TokenCredential } from '@azure/identity';
import { Problem } from '../../core/base/problem.ts';
import { backoffMs, type Random } from '../../core/base/random.ts';
import { redact } from '../../core/base/redact.ts';
import { MINUTE, msToWords, SECOND } from '../../core/base/time.ts';
import { type WorkspaceId, workspacePath } from '../../core/base/workspace-id.ts';
import type { Clock } from '../../support/clock.ts';
import { Tokens } from '../auth/tokens.ts';
import { cloudOf, isLoopback, isTrusted, PUBLIC_CLOUD, parseEndpoint } from './cloud.ts';
import { type AzureService, intercepted, readError, readRetryAfterMs } from './error-replies.ts';
import { type Advice, newPacers, type Pacers } from './pacer.ts';
import { type Accepted, type Failed, failed, type Refused, type Reply, TROUBLES } from './reply.ts';

/**
 * The version of the API that we ask for. The SDK's own, 2022-10-01, knows neither spot jobs nor code lookup by hash.
 */
const API_VERSION = '2024-10-01';

export interface ConnectionOptions {
  workspace: WorkspaceId;
  endpoint: string;
  credential: TokenCredential;
  clock: Clock;
  random: Random;
  /** Takes the place of the network. */
  httpClient?: HttpClient;
  /** The credential is the user's own, so a job may act as it. The deployed app's must not be lent out. */
  isPersonal?: boolean;
  /** Those of another workspace of the same subscription, whose budget this one shares. */
  pacers?: Pacers | undefined;
}

export interface Call {
  method?: HttpMethods;
  /** A path under the workspace, such as `/jobs/a`, or a whole address that a reply named. */
  url: string;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  /** The body is sent as JSON, unless it is a Buffer. */
  body?: unknown;
  /** The token's scope: by default Resource Manager's, which the data planes take too. `none` for a signed address. */
  scope?: string;
  /**
   * Also sends the token that a `user_identity` job acts with, as azure-ai-ml's `_job_operations.py` does. With
   * `if_possible`, the request goes without it where the credential has none for that audience.
   */
  asUser?: 'always' | 'if_possible' | undefined;
  /** Asks for the reply as a Buffer. */
  bytes?: boolean;
  timeoutMs?: number;
  /** The last moment at which the request may go out. By default it waits up to a minute for its turn. */
  notAfter?: number;
}

/**
 * The way to one workspace: authenticated, paced, and with the SDK's own retries off, since they sleep in process.
 *
 * Everything goes through the SDK's `sendRequest`. Its typed `jobs.createOrUpdate` silently drops the address of every
 * data input (https://github.com/Azure/azure-sdk-for-js/issues/29328), and its pager damages some links.
 */
export class Connection {
  readonly workspace: WorkspaceId;
  /** The workspace's resource id. */
  readonly path: string;
  readonly endpoint: URL;
  readonly clock: Clock;
  readonly pacers: Pacers;
  readonly #client: AzureMachineLearningWorkspaces;
  readonly #tokens: Tokens;
  readonly #random: Random;
  readonly #userScope: string | undefined;
  /**
   * A credential that gave no token for a job to act with is not asked again until this time, since each try may start
   * a process.
   */
  #noUserTokenUntil = 0;
  #replies = 0;
  /** The last request that timed out with no reply to any other meanwhile. Those that waited behind it would too. */
  #deadAir: Failed | undefined;

  constructor({ workspace, endpoint, credential, clock, random, httpClient, isPersonal, pacers }: ConnectionOptions) {
    this.workspace = workspace;
    this.path = workspacePath(workspace);
    this.endpoint = parseEndpoint(endpoint);
    this.clock = clock;
    this.pacers = pacers ?? newPacers(clock);
    this.#tokens = new Tokens(credential, clock);
    this.#random = random;
    this.#userScope = isPersonal ? `${(cloudOf(this.endpoint) ?? PUBLIC_CLOUD).jobAudience}/.default` : undefined;
    this.#client = new AzureMachineLearningWorkspaces(credential, workspace.subscriptionId, { endpoint, httpClient });
    const unwanted = ['bearerTokenAuthenticationPolicy', 'defaultRetryPolicy', 'redirectPolicy'];
    // This policy throws on XML, in which Blob Storage words its errors, and a plain 404 or 416 would pass for a lost
    // reply.
    unwanted.push('deserializationPolicy');
    if (isLoopback(this.endpoint)) unwanted.push('proxyPolicy');
    for (const name of unwanted) this.#client.pipeline.removePolicy({ name });
  }

  /** Sends a request once. This never throws: whatever goes wrong is a reply. */
  async send(call: Call): Promise<Reply> {
    const url = this.#address(call);
    if (!isTrusted(url, this.endpoint)) {
      return { kind: 'refused', status: 0, codes: [], message: `${url.host} is not one of this cloud's hosts.` };
    }
    const notAfter = call.notAfter ?? this.clock.now() + MINUTE;
    const bucket = this.#bucket(call, url);
    if (!bucket) return (await this.#exchange(call, url, notAfter)).reply;

    // A long Retry-After is left to the caller, who has durable timers.
    const pacer = this.pacers[bucket];
    const earlier = this.#deadAir;
    const inTurn = async (): Promise<Advice & { reply: Reply }> =>
      this.#deadAir && this.#deadAir !== earlier ? { reply: this.#deadAir } : this.#exchange(call, url, notAfter);
    const sent = pacer.closedMs <= 5 * SECOND && (await pacer.run(inTurn, notAfter, this.path));
    return sent ? sent.reply : { ...NOT_SENT, retryAfterMs: pacer.closedMs };
  }

  /** Tries for up to a minute, for calls that someone is waiting on. Throws a Problem if nothing is settled by then. */
  async call(call: Call): Promise<Accepted | Refused> {
    for (let failures = 1; ; failures++) {
      const reply = await this.send(call);
      if (reply.kind !== 'failed') return reply;
      const pauseMs = Math.max(reply.retryAfterMs ?? 0, backoffMs(failures, 200, 8 * SECOND, this.#random));
      if (failures >= TROUBLES[reply.why].tries || pauseMs > MINUTE) {
        throw new Problem('unavailable', { code: reply.why, message: reply.message, remedy: reply.remedy });
      }
      await this.clock.sleep(pauseMs);
    }
  }

  #address({ url, query }: Call): URL {
    const isOurs = url === '' || url.startsWith('/');
    const address = new URL(isOurs ? `${this.endpoint.origin}${this.path}${url}` : url);
    const pairs = Object.entries({ ...(isOurs && { 'api-version': API_VERSION }), ...query });
    const added = pairs.map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
    address.search = [address.search, ...added].filter(Boolean).join('&');
    return address;
  }

  #bucket({ method = 'GET' }: Call, url: URL): keyof Pacers | undefined {
    if (url.origin !== this.endpoint.origin || !/^\/subscriptions\//i.test(url.pathname)) return undefined;
    if (method === 'GET' || method === 'HEAD') return 'reads';
    return method === 'DELETE' ? 'deletes' : 'writes';
  }

  async #exchange(call: Call, url: URL, notAfter: number): Promise<Advice & { reply: Reply }> {
    const { scope = `${this.endpoint.origin}/.default`, timeoutMs = 10 * SECOND } = call;
    const headers = createHttpHeaders(call.headers);
    try {
      if (scope !== 'none') headers.set('authorization', `Bearer ${await this.#tokens.get(scope)}`);
      const userToken = await this.#userToken(call, scope);
      if (userToken) headers.set('x-azureml-token', userToken);
    } catch (error) {
      return { reply: failed('credential', `No credential worked: ${describe(error)}`) };
    }
    if (this.clock.now() > notAfter) return { reply: NOT_SENT };

    const isJson = call.body !== undefined && !Buffer.isBuffer(call.body);
    if (isJson) headers.set('content-type', 'application/json');
    const replies = this.#replies;
    const [timer, timeout] = [new AbortController(), new AbortController()];
    void this.clock.sleep(timeoutMs, timer.signal).then(() => timer.signal.aborted || timeout.abort());
    try {
      const response = await this.#client.sendRequest(
        createPipelineRequest({
          url: url.href,
          method: call.method ?? 'GET',
          headers,
          body: Buffer.isBuffer(call.body) ? call.body : JSON.stringify(call.body),
          abortSignal: timeout.signal,
          allowInsecureConnection: isLoopback(url),
          streamResponseStatusCodes: call.bytes ? new Set([200, 206]) : undefined,
        }),
      );
      this.#replies++;
      if (response.status === 401) this.#tokens.forget(scope);
      return await this.#read(response, call, url);
    } catch (error) {
      const reason = timeout.signal.aborted ? `no reply within ${msToWords(timeoutMs)}` : describe(error);
      const why = timeout.signal.aborted || !NO_ROUTE.test(reason) ? 'server' : 'unreachable';
      const reply = failed(why, `${url.host} could not be reached: ${reason}`);
      if (timeout.signal.aborted && replies === this.#replies && this.#bucket(call, url)) this.#deadAir = reply;
      return { reply };
    } finally {
      // Without a reason, `abort` would make an error and its stack for every request.
      timer.abort('answered');
    }
  }

  async #userToken({ asUser }: Call, ownScope: string): Promise<string | undefined> {
    if (!asUser || !this.#userScope) return undefined;
    if (asUser === 'always') return this.#tokens.get(this.#userScope);
    if (this.clock.now() < this.#noUserTokenUntil) return undefined;
    const token = await this.#tokens.get(this.#userScope).catch(() => undefined);
    if (!token) this.#noUserTokenUntil = this.clock.now() + 5 * MINUTE;
    // A ready token is the same for every scope, and its audience is Resource Manager.
    return token === (await this.#tokens.get(ownScope)) ? undefined : token;
  }

  async #read(response: PipelineResponse, call: Call, url: URL): Promise<Advice & { reply: Reply }> {
    const { status, headers, readableStreamBody } = response;
    const text = response.bodyAsText ?? '';
    const left = headers.get(`x-ms-ratelimit-remaining-subscription-${this.#bucket(call, url)}`);
    const remaining = left && /^\d+$/.test(left) ? Number(left) : undefined;
    const exchange = {
      service: this.#service(call, url),
      host: url.host,
      workspace: this.workspace,
      status,
      headers,
      text,
    };
    if (status >= 300) {
      const retryAfterMs = readRetryAfterMs(headers, this.clock.now());
      const reply = { ...readError(exchange), retryAfterMs };
      return { reply, remaining, retryAfterMs: status === 429 ? retryAfterMs : undefined };
    }
    const bytes =
      call.bytes &&
      (readableStreamBody ? Buffer.concat(await Readable.from(readableStreamBody).toArray()) : Buffer.from(text));
    // A proxy's sign-in page comes as a success. Only a blob, which says that it is one, may be a web page.
    const isPage = /html/i.test(headers.get('content-type') ?? '') && !headers.has('x-ms-blob-type');
    if (isPage) return { reply: intercepted(exchange) };
    return { reply: { kind: 'accepted', status, headers, body: bytes || (text ? JSON.parse(text) : null) }, remaining };
  }

  #service(call: Call, url: URL): AzureService {
    if (call.headers?.['x-ms-version']) return 'Storage';
    if (this.#bucket(call, url)) return 'Resource Manager';
    return url.pathname.startsWith('/mlflow/') ? 'MLflow' : 'Run History';
  }
}

const NOT_SENT = failed('throttled', "Azure's request budget is used up for now");
const NO_ROUTE = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|certificate/;

function describe(error: unknown): string {
  const { message, code } = error as { message?: string; code?: string };
  return redact(message || code || String(error)).slice(0, 2000);
}
