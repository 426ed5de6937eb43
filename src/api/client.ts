// A running service, behind the same `Herd` that the routes themselves use. It imports no schema
// and no SDK, so that it loads at once.

import { randomUUID } from 'node:crypto';
import type { Finding } from '../azureml/checks/findings.ts';
import type { Compute } from '../azureml/checks/lookups.ts';
import type { Collection, Schedules, Starters } from '../batches/catalog/catalog.ts';
import type { DeleteRequest, Deletion } from '../batches/control/delete.ts';
import type { Herd } from '../batches/herd.ts';
import type { Slice } from '../batches/queries/query.ts';
import { Problem } from '../core/base/problem.ts';
import type { WorkspaceId } from '../core/base/workspace-id.ts';
import { type ItemName, parseItemName } from '../core/batch/ids.ts';
import type { Schedule } from '../core/schedules/schedule.ts';
import type { Trigger, TriggerView } from '../core/schedules/trigger.ts';

import type { FailureGroup, Summary } from '../core/views/types.ts';
import type { Template } from '../ledger/records.ts';
import { CHECK_URL, type ClientOptions, type ServiceCall, transport } from './transport.ts';

/** A batch that names no local file, or `{template, set?}`: as a value, or as YAML or JSON text. */
export type SentBatch = object | string;

export type SentSchedule = Partial<Omit<Schedule, 'batch'>> & { cron: string; batch: SentBatch };

export type SentTrigger = Partial<Omit<Trigger, 'batch'>> & { prefix: string; batch: SentBatch };

export interface Client extends Omit<Herd, 'start'> {
  /**
   * Starts a batch. With a `key`, the request is sent again after a lost reply. Without one it is not, since that could
   * start a second batch.
   */
  start(request: { batch: SentBatch; key?: string | undefined; resume?: boolean | undefined }): Promise<Summary>;
  /** Rejects if the workspace lacks something that the batch names. Nothing is started. */
  check(batch: SentBatch): Promise<{ computes: Compute[] }>;
  /** What the service's own identity can reach: the workspace, its roles there, storage, Run History and MLflow. */
  doctor(): Promise<Finding[]>;
  /** Where new batches run. Only `amlherd serve --local` gives an `endpoint`. */
  workspace(): Promise<WorkspaceId & { endpoint?: string }>;
  templates: Collection<SentBatch, Template>;
  schedules: Schedules<SentSchedule>;
  triggers: Starters<SentTrigger, TriggerView>;
}

type Path = ServiceCall['path'];

/** Every method rejects with a `Problem`. */
export function createClient(options: ClientOptions): Client {
  const send = transport(options);
  const json = async <T>(call: ServiceCall): Promise<T> => parse((await send(call)).bytes);
  const get = <T>(path: Path, query?: object): Promise<T> => json({ method: 'GET', path, query, isRepeatable: true });

  /** The polling address is left out: it holds a token, and summaries get printed. */
  async function summaryFrom(call: ServiceCall): Promise<Summary> {
    const { statusQueryGetUri: _, ...summary } = await json<Summary & { statusQueryGetUri?: string }>(call);
    return summary;
  }

  /** Only the cursor is taken from `nextLink`, so that no reply can send the key elsewhere. */
  async function list<T>(path: Path, query: { limit?: number | undefined } = {}): Promise<Slice<T>> {
    const limit = query.limit === undefined ? undefined : Math.min(query.limit, Number.MAX_SAFE_INTEGER);
    const { value, nextLink, warnings } = await get<Slice<T> & { nextLink?: string }>(path, { ...query, limit });
    const next = nextLink && (new URL(nextLink).searchParams.get('cursor') ?? undefined);
    // The service's pages may be shorter than was asked for.
    if (!next || limit === undefined || value.length >= limit) return { value, next, warnings };
    const more = { ...query, cursor: next, limit: limit - value.length };
    const rest = await list<T>(path, more);
    return {
      value: value.concat(rest.value),
      next: rest.next,
      warnings: warnings ? [...warnings, ...(rest.warnings ?? [])] : rest.warnings,
    };
  }

  /**
   * Sends an action on a batch. The service counts a repeated request once, but by a second try `@latest` may be
   * another batch.
   */
  function act(batch: string, verb: string, body?: object, request: string = randomUUID()): Promise<Summary> {
    const path = ['batches', batch, verb];
    return summaryFrom({ method: 'POST', path, body, idempotencyKey: request, isRepeatable: batch !== '@latest' });
  }

  /** Asks again for as long as the service says that jobs remain. */
  async function remove(batch: string, body: DeleteRequest): Promise<Deletion> {
    const ask = (id: string, request: DeleteRequest, isRepeatable: boolean): Promise<Deletion> =>
      json({ method: 'POST', path: ['batches', id, 'delete'], body: request, isRepeatable });
    let deletion = await ask(batch, body, Boolean(body.dryRun));
    if (!deletion.remaining) return deletion;
    const whole = await ask(deletion.id, { ...body, dryRun: true }, true);
    while (deletion.remaining) {
      // The service's sweeper may have got to the end first.
      deletion = await ask(whole.id, body, true).catch((error) => {
        if (error.code !== 'no_such_batch') throw error;
        return whole;
      });
    }
    return deletion;
  }

  const collection = <Sent, Shown>(root: string): Collection<Sent, Shown> => ({
    put: (name, body) => json({ method: 'PUT', path: [root, name], body, isRepeatable: true }),
    get: (name) => get([root, name]),
    list: (paging) => list([root], paging),
    delete: async (name) => void (await send({ method: 'DELETE', path: [root, name], isRepeatable: false })),
  });

  const starters = <Sent, Shown>(root: string): Starters<Sent, Shown> => ({
    ...collection<Sent, Shown>(root),
    pause: (name) => json({ method: 'POST', path: [root, name, 'pause'], isRepeatable: true }),
    resume: (name) => json({ method: 'POST', path: [root, name, 'resume'], isRepeatable: true }),
  });

  return {
    start: ({ batch, key, resume }) =>
      summaryFrom({
        method: 'POST',
        path: ['batches'],
        query: { resume },
        body: { key, batch },
        isRepeatable: key !== undefined,
      }),
    check: (body) => json({ method: 'POST', path: ['workspace', 'check'], body, isRepeatable: true }),
    get: (batch) => get(['batches', batch]),
    list: (query) => list(['batches'], query),
    usage: (query) => get(['usage'], query),
    items: (batch, query) => list(['batches', batch, 'items'], query),
    item: (batch, name) => get(...itemRoute(batch, name)),
    job: (batch, name) => get(...itemRoute(batch, name, 'job')),
    failures: async (batch) => (await list<FailureGroup>(['batches', batch, 'failures'])).value,
    async log(batch, name, query) {
      const [path, stage] = itemRoute(batch, name, 'log');
      const { bytes, headers } = await send({ method: 'GET', path, query: { ...query, ...stage }, isRepeatable: true });
      return { bytes, size: Number(headers.get('x-log-size')) };
    },
    cancel: (batch, { items, request } = {}) => act(batch, 'cancel', { items }, request),
    pause: (batch) => act(batch, 'pause'),
    resume: (batch) => act(batch, 'resume'),
    retry: (batch, { items, batch: fix, set, request } = {}) =>
      act(batch, 'retry', { items, batch: fix, set }, request),
    update: (batch, body) =>
      json({ method: 'PATCH', path: ['batches', batch], body, isRepeatable: batch !== '@latest' }),
    delete: (batch, body = {}) => remove(batch, body),
    doctor: async () =>
      (await json<Slice<Finding>>({ method: 'POST', path: ['workspace', 'doctor'], isRepeatable: true })).value,
    workspace: () => get(['workspace']),
    templates: collection('templates'),
    schedules: {
      ...starters('schedules'),
      run: (name, { at, request = randomUUID() } = {}) =>
        json({
          method: 'POST',
          path: ['schedules', name, 'run'],
          body: { at },
          idempotencyKey: request,
          isRepeatable: true,
        }),
    },
    triggers: starters('triggers'),
  };
}

/** A stage goes in the query, since the Functions host would take the slash of `STAGE/N` for part of the path. */
function itemRoute(batch: string, name: ItemName, ...rest: string[]): [Path, query: object] {
  const { stage, item = 0 } = parseItemName(name);
  return [['batches', batch, 'items', item, ...rest], { stage }];
}

function parse<T>(bytes: Buffer): T {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    throw new Problem('unavailable', { code: 'bad_reply', message: 'The reply is not JSON.', remedy: CHECK_URL });
  }
}
