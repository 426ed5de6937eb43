import { quotaIn } from '../../core/attempts/causes/quota.ts';
import type { JobFacts } from '../../core/attempts/sighting.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../core/base/time.ts';
import { batchIdOf } from '../../core/batch/ids.ts';
import { machineName } from '../../core/batch/prices.ts';
import { computeName } from '../../core/job/compute-name.ts';
import type { Head } from '../../core/state/head.ts';
import {
  DATASTORE_MACRO,
  DEFAULT_DATASTORE_CALL,
  datastoreNamedBy,
  fillPath,
  readDefaultDatastore,
} from '../results/output-places.ts';
import type { Call, Connection } from '../transport/connection.ts';
import { asFailed, type Failed, failed, isMissing, type Refused, type Reply } from '../transport/reply.ts';

/** The part of a job's `properties` that we read. Azure sends unset fields as null. */
export interface Definition {
  jobType?: string | null;
  status?: string | null;
  experimentName?: string | null;
  tags?: Record<string, string | null> | null;
  inputs?: Record<string, { jobInputType?: string; value?: string | null } | null> | null;
  outputs?: Record<string, { uri?: string | null } | null> | null;
  computeId?: string | null;
  queueSettings?: { jobTier?: string | null } | null;
  settings?: { default_datastore?: string | null; default_compute?: string | null } | null;
  resources?: { instanceCount?: number | null; instanceType?: string | null } | null;
  limits?: { timeout?: string | null } | null;
  [field: string]: unknown;
}

export interface Found {
  kind: 'found';
  name: string;
  definition: Definition;
  /** The workspace's default datastore, if the job has completed and a path of its outputs refers to that. */
  defaultDatastore?: string | undefined;
}

/**
 * What our stable version of the API lacks, and a version that has it. `az ml` sends every job to a preview version.
 * For Ray: https://github.com/Azure/azure-rest-api-specs/pull/42027
 */
const PREVIEWS: [sign: RegExp, version: string][] = [
  [/"dockerArgsList":\[/, '2025-01-01-preview'],
  [/"distributionType":"Ray"/, '2024-04-01-preview'],
  [
    /"(pathOnCompute|assetName|logbase)":"|"(priority|maxInstanceCount)":\d|"locations":\[|"jobType":"AutoML"/,
    '2024-01-01-preview',
  ],
];

function versionFor(body: string): Record<string, string> {
  const [, version] = PREVIEWS.find(([sign]) => sign.test(body)) ?? [];
  return version ? { 'api-version': version } : {};
}

/** Whether a body asks to act as the submitting user. A job, and each kind of step, spells that in a way of its own. */
export const actsAsUser = (json: string): boolean => /"identity":\{"\w+":"user_?identity"/i.test(json);

/** A page may be empty and still link to another. This many in a row with no new job show that none will come. */
const MAX_BARREN_PAGES = { hurried: 3, patient: 200 };

/** Azure ML's jobs API. Each method is one try, and gives its trouble as a value. */
export class Jobs {
  readonly #connection: Connection;
  #defaultDatastore: Promise<string | undefined> | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /**
   * Creates a job. Under a name that is taken the PUT is an update: the same body changes nothing, and another body is
   * refused.
   */
  async put(name: string, properties: object, failures: number, notAfter: number): Promise<Found | Refused | Failed> {
    // A PUT takes one to four seconds. Giving up early is safe, since it is repeated.
    const timeoutMs = Math.min(10 * SECOND * (1 + Math.max(0, failures - 2)), MINUTE);
    const text = JSON.stringify(properties);
    const call = {
      method: 'PUT',
      url: jobUrl(name),
      query: versionFor(text),
      body: { properties },
      // azure-ai-ml sends the user's token with every pipeline, since a registered component may hold a step that acts
      // as the user.
      asUser: actsAsUser(text)
        ? 'always'
        : (properties as Definition).jobType === 'Pipeline'
          ? 'if_possible'
          : undefined,
      timeoutMs,
      notAfter,
    } as const;
    const reply = readJob(name, await this.#connection.send(call));
    if (reply.kind !== 'refused' || !lacksRoute(reply)) return this.#withDatastore(reply);
    return failed('intercepted', `Something before Azure ML answered 404: ${reply.message}`);
  }

  /** With `patient`, it is retried. */
  async get(name: string, patient = false): Promise<Found | { kind: 'missing' } | Failed> {
    const reply = readJob(name, await this.#connection[patient ? 'call' : 'send']({ url: jobUrl(name) }));
    if (reply.kind !== 'refused') return this.#withDatastore(reply);
    return isMissing(reply, name) ? { kind: 'missing' } : asFailed(reply);
  }

  /**
   * The jobs that have a tag key, or all jobs: Azure filters by nothing else that helps, not even by experiment
   * (https://github.com/Azure/azure-sdk-for-python/issues/45746). With `patient`, each page is retried, and a listing
   * that leads nowhere is a failure. Otherwise it just ends, for a caller who fetches by name whatever is left out.
   */
  async *list(tag: string | undefined, patient = false): AsyncGenerator<Found | Failed> {
    const names = new Set<string>();
    let call: Call = { url: '/jobs', query: { listViewType: 'All', ...(tag && { tag }) } };
    for (let barren = 0; barren < MAX_BARREN_PAGES[patient ? 'patient' : 'hurried']; ) {
      const reply: Reply = await (patient
        ? this.#connection.call({ ...call, timeoutMs: MINUTE })
        : this.#connection.send(call));
      if (reply.kind !== 'accepted') return yield asFailed(reply);
      const page = (reply.body ?? {}) as { value?: { name: string; properties?: Definition }[]; nextLink?: string };
      barren++;
      for (const { name, properties } of page.value ?? []) {
        if (!properties || names.has(name)) continue;
        names.add(name);
        barren = 0;
        yield this.#withDatastore<Found>({ kind: 'found', name, definition: properties });
      }
      if (!page.nextLink || page.nextLink === call.url) return;
      call = { url: page.nextLink };
    }
    if (patient) yield failed('server', "Azure's listing of jobs goes on from page to page, and shows nothing new");
  }

  /**
   * Asks Azure to cancel a job. Only the job's status tells whether that worked, since our role may not be allowed to
   * poll the operation.
   */
  cancel(name: string): Promise<Reply> {
    return this.#connection.send({ method: 'POST', url: `${jobUrl(name)}/cancel` });
  }

  /** Deletes a job, with retries since a person is waiting. Gives Azure's reason if it refuses. */
  async delete(name: string): Promise<string | undefined> {
    const reply = await this.#connection.call({ method: 'DELETE', url: jobUrl(name) });
    return reply.kind === 'refused' && !isMissing(reply, name) ? reply.message : undefined;
  }

  /**
   * Adds the default datastore to a job that needs it. If Azure will not name the datastore, the path keeps its
   * placeholder, which `OutputFinder` fills in before anything reads it.
   */
  async #withDatastore<T extends Found | Refused | Failed>(reply: T): Promise<T> {
    const outputs = reply.kind === 'found' && reply.definition.status === 'Completed' && reply.definition.outputs;
    if (!Object.values(outputs || {}).some((output) => DATASTORE_MACRO.test(output?.uri ?? ''))) return reply;
    this.#defaultDatastore ??= this.#connection.send(DEFAULT_DATASTORE_CALL).then(readDefaultDatastore);
    const defaultDatastore = await this.#defaultDatastore;
    if (!defaultDatastore) this.#defaultDatastore = undefined;
    return { ...reply, defaultDatastore };
  }
}

/**
 * Whether a refusal says that the route is unknown, as opposed to the job. A gateway may copy the form of Azure's
 * errors. Azure ML's own 404 is a `UserError`, with a code for what is missing.
 */
const lacksRoute = ({ status, codes }: Refused): boolean =>
  status === 404 && codes.every((code) => /^(404|(route|resource|path)?_?not_?found)$/i.test(code));

/** Whether a PUT was refused for its name: https://github.com/Azure/azure-sdk-for-python/pull/47389 */
export const isNameTaken = ({ status, codes, message }: Refused): boolean =>
  (status === 409 && !quotaIn(message)) ||
  codes.includes('JobPropertyImmutable') ||
  /name already exists/i.test(message);

/** The job's name in a text that names a job. InnerEye's recovery id, `experiment:job`, is accepted too. */
export const jobNamedBy = (text: string): string => text.trim().replace(/^[^:]*:/, '');

export const jobUrl = (name: string): string => `/jobs/${encodeURIComponent(name)}`;

function readJob(name: string, reply: Reply): Found | Refused | Failed {
  if (reply.kind !== 'accepted') return reply;
  const definition = (reply.body as { properties?: Definition } | null)?.properties;
  if (definition) return { kind: 'found', name, definition };
  return failed('server', `Azure answered ${reply.status} without the job`);
}

export function factsOf({ name, definition, defaultDatastore }: Found): JobFacts {
  const { jobType, status, computeId, queueSettings, resources, limits, outputs, settings } = definition;
  const default_datastore = datastoreNamedBy(settings?.default_datastore) ?? defaultDatastore;
  const named = Object.entries(outputs ?? {}).filter(([output]) => output !== 'default');
  const places = named.map(([output, at]) => [
    output,
    at?.uri
      ? fillPath(at.uri, { name, output_name: output, default_datastore })
      : `azureml://jobs/${name}/outputs/${output}/paths/`,
  ]);
  const nodes = resources?.instanceCount ?? 1;
  return {
    status: status ?? 'Unknown',
    nodes: nodes > 1 ? nodes : undefined,
    machine: machineName({
      cluster: computeName(settings?.default_compute || computeId || undefined),
      vmSize: resources?.instanceType ?? undefined,
      isSpot: queueSettings?.jobTier === 'Spot',
    }),
    isPartial: (jobType && jobType !== 'Command') || undefined,
    limitMs: isoDurationToMs(limits?.timeout ?? '') || undefined,
    outputs: places.length > 0 ? Object.fromEntries(places) : undefined,
  };
}

export function isoDurationToMs(text: string): number {
  const [, ...amounts] = /^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$/.exec(text) ?? [];
  return [DAY, HOUR, MINUTE, SECOND].reduce((ms, unit, at) => ms + unit * Number(amounts[at] ?? 0), 0);
}

/**
 * The tags that say which batch, item and attempt a job belongs to. They go out in its PUT, so no job of ours is ever
 * without them.
 */
export function identityTags(batch: string, item: number, attempt: number): Record<string, string> {
  return { amlherd_batch: batch, amlherd_item: String(item), amlherd_attempt: String(attempt) };
}

/** A listing filters by a tag's key, so this key finds a batch's jobs with no ledger. */
export const batchTag = (batch: string): string => `amlherd-${batch}`;

/** The tags by which people find a batch's jobs, in Studio or by `batchTag`. */
export function labelTags({ id, owner, group, stage }: Head): Record<string, string> {
  return {
    [batchTag(batchIdOf(id))]: '1',
    amlherd_owner: owner,
    ...(group && { amlherd_group: group.name }),
    ...(stage && { amlherd_stage: stage.name }),
  };
}

export const batchOf = ({ definition }: Found): string | undefined => definition.tags?.amlherd_batch ?? undefined;
