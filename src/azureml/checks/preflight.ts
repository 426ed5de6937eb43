// Checks before spending: that what a batch names exists, and that its clusters and its quota are large enough.

import pLimit from 'p-limit';
import { z } from 'zod';
import { textsIn } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import { HOME, inSite, type Site } from '../../core/base/site.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { itemAt, knowsParams } from '../../core/batch/layout.ts';
import { type Estimate, machineName } from '../../core/batch/prices.ts';
import { partsOf } from '../../core/batch/stages.ts';
import { targetName } from '../../core/batch/targets.ts';
import { computeName } from '../../core/job/compute-name.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { Job, Step } from '../../core/job/job.ts';
import { paramsIn } from '../../core/job/params.ts';
import { renderJob } from '../../core/job/render.ts';
import { DATASTORE_PATH } from '../../core/space/space.ts';
import { tellingParams, varying } from '../assets/references.ts';
import type { Connection } from '../transport/connection.ts';
import { isMissing, type Reply } from '../transport/reply.ts';
import { checkQuota, estimateFor, type Machines, type Region, readRegion, tooSmallQuotaIn } from './quota.ts';

/**
 * The most assets that are looked up. A batch may name other data for every item, and beyond this many, a missing asset
 * costs its item one attempt.
 */
const MAX_LOOKUPS = 100;
const PARALLEL_CALLS = 8;
const TRIES = 3;

const COLLECTIONS = { environment: 'environments', data: 'data', component: 'components', code: 'codes' };
const PLACING_KEYS = [
  'compute',
  'default_compute',
  'instance_count',
  'instance_type',
  'job_tier',
  'replicas',
  'numWorkers',
];

/** What Azure says of a compute. Only a cluster has a range of nodes. */
export interface Compute {
  /** As `SITE/NAME` if it is not in the batch's own workspace. */
  name: string;
  vmSize?: string | undefined;
  isSpot?: boolean;
  minNodes?: number | undefined;
  maxNodes?: number | undefined;
  /** A quota too small for the job, in cores, that the cluster once met. The quota may have been raised since. */
  pastQuota?: number | undefined;
  /** Present for one of several targets that has no quota for the job: why it will not be used. */
  leftOut?: string | undefined;
}

export interface Survey {
  computes: Compute[];
  /** The machines that the batch may use, each with Azure's estimate if it gives one. */
  machines: Map<string, Estimate | undefined>;
  /** By target: why it has no quota for the job. */
  lacking: Map<string, Problem>;
}

/** A compute as Azure shows it, with the nodes that a job needs of it. */
type Checked = Compute & Machines;

/**
 * Throws a Problem for the first thing that Azure says is missing or too small. What it will not say is let pass. It looks
 * in one of the batch's workspaces, at what the batch needs there. A target with no quota is left for `requireQuota`.
 */
export async function survey(batch: Batch, connection: Connection, site: Site): Promise<Survey> {
  if (batch.stages) {
    const found: Survey[] = [];
    for (const part of partsOf(batch)) found.push(await survey(part, connection, site));
    return joinSurveys(found);
  }
  const machines: Survey['machines'] = new Map();
  const largest = new Map<string, Machines>();
  const assets = new Map<string, string>();
  const nameOf = (machine: Partial<Machines>): string => inSite(site, machineName(machine));
  for (const { job, runsHere } of tellingJobs(batch, site)) {
    const demands = runsHere ? [...demandsOf(job)] : [];
    for (const demand of demands.length > 0 || !runsHere ? demands : [{}]) machines.set(nameOf(demand), undefined);
    for (const demand of demands) {
      if (demand.nodes > (largest.get(machineName(demand))?.nodes ?? 0)) largest.set(machineName(demand), demand);
    }
    for (const [url, reference] of [...assetsOf(job), ...datastoresOf(job)]) {
      // Data is always that of the batch's own workspace.
      if (/^\/(data|models|datastores)\//.test(url) ? !site : runsHere) assets.set(url, reference);
    }
    if (largest.size + assets.size >= MAX_LOOKUPS) break;
  }
  const limit = pLimit(PARALLEL_CALLS);
  const found = await limit.map(largest.values(), ({ cluster, nodes }) =>
    cluster ? checkCompute(connection, cluster, nodes) : undefined,
  );
  const computes = found.flatMap((compute) => compute ?? []);
  await limit.map(assets, ([url, reference]) => checkAsset(connection, url, reference)).finally(limit.clearQueue);
  const wanted = [...computes, ...[...largest.values()].filter(({ cluster }) => !cluster)];
  const region = await readRegion(connection, wanted, (url) => lookUp(connection, url));
  for (const each of wanted) machines.set(nameOf(each), estimateFor(region, each));
  const lacking = targetsWithoutQuota(batch, site, region, computes);
  const isShown = checkQuota(
    region,
    wanted.filter((each) => !lacking.has(nameOf(each))),
  );
  const describe = (compute: Checked): Compute => {
    const { name, vmSize, isSpot, minNodes, maxNodes, pastQuota } = compute;
    return {
      name: inSite(site, name),
      vmSize,
      isSpot,
      minNodes,
      maxNodes,
      pastQuota: isShown ? undefined : pastQuota,
      leftOut: lacking.get(nameOf(compute))?.message,
    };
  };
  return { computes: computes.map(describe), machines, lacking };
}

export function joinSurveys(found: Survey[]): Survey {
  const computes = new Map(found.flatMap(({ computes }) => computes).map((compute) => [compute.name, compute]));
  return {
    computes: [...computes.values()],
    machines: new Map(found.flatMap(({ machines }) => [...machines])),
    lacking: new Map(found.flatMap(({ lacking }) => [...lacking])),
  };
}

/** A target with no quota can be done without, unless that leaves a batch or a stage with none. */
export function requireQuota(batch: Batch, { lacking }: Survey): void {
  for (const { targets = [] } of partsOf(batch)) {
    const problems = targets.map((target) => lacking.get(targetName(target)));
    if (problems[0] && problems.every(Boolean)) throw problems[0];
  }
}

function targetsWithoutQuota(
  { targets = [] }: Batch,
  site: Site,
  region: Region,
  computes: Checked[],
): Survey['lacking'] {
  const lacking: Survey['lacking'] = new Map();
  for (const compute of computes) {
    const name = targetName({ workspace: site, compute: compute.name });
    try {
      if (targets.map(targetName).includes(name)) checkQuota(region, [compute]);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      lacking.set(name, error);
    }
  }
  return lacking;
}

/** Throws a Problem if a job could never start. False if Azure would not show the limits. */
export const fitsQuota = async (connection: Connection, wanted: Machines[]): Promise<boolean> =>
  checkQuota(await readRegion(connection, wanted, (url) => lookUp(connection, url)), wanted);

/**
 * Each job in every placing that its parameters, the targets and the retry rules can give it, then with every asset. At home
 * a job that runs only in other workspaces still has its data.
 */
function* tellingJobs(batch: Batch, site: Site): Generator<{ job: Job; runsHere: boolean }> {
  // The `then` job comes first, since a slip in it would otherwise show only once all the items have been paid for.
  if (batch.then && !site) yield { job: renderJob(batch.then, {}), runsHere: true };
  const targets = batch.targets?.length ? batch.targets : [{ workspace: HOME, compute: undefined }];
  const ruled = batch.retry.rules.flatMap(({ set }) => (set?.compute && !site ? { compute: set.compute } : []));
  const moves = [
    ...targets.flatMap(({ workspace = HOME, compute }) => (workspace === site ? { compute } : [])),
    ...ruled,
  ];
  if (site && moves.length === 0) return;
  const placed = (job: Job, params: Params, move = moves[0]) => ({
    job: renderJob(job, params, move),
    runsHere: Boolean(move),
  });

  if (batch.stage && !knowsParams(batch)) yield* batch.jobs.map((job) => placed(job, {}));
  if (!knowsParams(batch)) return;
  for (const job of batch.jobs) {
    const first = itemAt(batch, 0).params;
    const placing = [...textsIn(job)].filter(({ path }) => PLACING_KEYS.includes(path.at(-1) ?? ''));
    const names = placing.flatMap(({ text }) => paramsIn(text));
    for (const move of moves) {
      yield placed(job, first, move);
      for (const params of varying(batch, names, first)) yield placed(job, params, move);
    }
  }
  for (const job of batch.jobs) for (const params of tellingParams(batch, job)) yield placed(job, params);
}

/** The nodes that a job, or each of its steps, needs of a compute in this workspace or of serverless compute. */
function* demandsOf(job: Job | Step, inherited?: string): Generator<Machines> {
  const compute = ('settings' in job && job.settings?.default_compute) || job.compute || inherited;
  const inner = [job, 'component' in job && job.component, 'trial' in job && job.trial].filter(isDefinition);
  const nodes = Number(inner.find(({ resources }) => resources?.instance_count)?.resources?.instance_count) || 1;
  const vmSize = inner.find(({ resources }) => resources?.instance_type)?.resources?.instance_type;
  const name = computeName(compute);
  if (name && /^(azureml:)?[\w.-]+$/.test(compute ?? '')) yield { cluster: name, nodes };
  // Spark runs on machines that have a quota of their own.
  if (!name && vmSize && job.type !== 'spark') {
    yield { vmSize, isSpot: job.queue_settings?.job_tier?.toLowerCase() === 'spot', nodes };
  }
  for (const { jobs } of inner) for (const step of Object.values(jobs ?? {})) yield* demandsOf(step, compute);
}

type Definition = Pick<Step, 'resources'> & { jobs?: Record<string, Step> };

const isDefinition = <T>(value: T): value is T & Definition => typeof value === 'object';

/**
 * The assets that a job names by version. Labels are left out, since they are looked up with the references, and so are
 * curated environments and registries, which the workspace does not know, and what a schedule's date has yet to name.
 */
function* assetsOf(job: Job): Generator<[url: string, reference: string]> {
  for (const { kind, holder, key } of fileFieldsOf(job)) {
    const [reference, name = '', version = ''] = /^azureml:([^/:@]+):([^/]+)$/.exec(String(holder[key])) ?? [];
    if (reference?.includes('${{')) continue;
    if (!reference || name.startsWith('AzureML-') || kind === 'build' || kind === 'conda') continue;
    const collection = kind === 'data' && String(holder.type).endsWith('_model') ? 'models' : COLLECTIONS[kind];
    yield [`/${collection}/${encodeURIComponent(name)}/versions/${encodeURIComponent(version)}`, reference];
  }
}

/** The datastores that a job names. The paths in them are not checked, since a job may have yet to write there. */
function* datastoresOf({ inputs, outputs }: Job): Generator<[url: string, name: string]> {
  for (const { text } of textsIn([inputs, outputs])) {
    const [, name = ''] = DATASTORE_PATH.exec(text) ?? [];
    if (/^\w+$/.test(name)) yield [`/datastores/${name}`, name];
  }
}

const orAbsent = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);

const computeReply = z.object({
  properties: z.object({
    properties: z.object({
      vmSize: orAbsent(z.string()),
      vmPriority: orAbsent(z.string()),
      currentNodeCount: orAbsent(z.number()),
      targetNodeCount: orAbsent(z.number()),
      allocationState: orAbsent(z.string()),
      errors: orAbsent(z.array(z.unknown())),
      scaleSettings: orAbsent(z.object({ minNodeCount: orAbsent(z.number()), maxNodeCount: orAbsent(z.number()) })),
    }),
  }),
});

/** Checks that a compute exists and can have this many nodes. Gives undefined if Azure would not say. */
export async function checkCompute(connection: Connection, name: string, nodes: number): Promise<Checked | undefined> {
  const place = `azureml:${name}`;
  const reply = await lookUp(connection, `/computes/${encodeURIComponent(name)}`);
  if (isMissing(reply, name)) {
    const message = `The workspace has no compute named ${name}.`;
    const remedy = 'Check the name against `az ml compute list`, or write `compute: serverless`.';
    throw new Problem('invalid', { code: 'missing_compute', place, message, remedy });
  }
  if (reply.kind !== 'accepted') return undefined;
  const shown = computeReply.safeParse(reply.body).data?.properties.properties;
  const {
    vmSize,
    vmPriority,
    scaleSettings,
    currentNodeCount = 0,
    targetNodeCount = 0,
    allocationState,
    errors = [],
  } = shown ?? {};
  const { minNodeCount: minNodes, maxNodeCount: maxNodes } = scaleSettings ?? {};
  if (maxNodes !== undefined && nodes > maxNodes) {
    const message = `A job needs ${nodes} node${nodes > 1 ? 's' : ''}, and the cluster ${name} has at most ${maxNodes}.`;
    const remedy = `Ask for fewer, or: az ml compute update --name ${name} --max-instances ${nodes}`;
    throw new Problem('invalid', { code: 'too_many_nodes', place, message, remedy });
  }
  // A cluster that already has the nodes has outlived its errors.
  const [pastQuota] =
    currentNodeCount < nodes ? errors.flatMap((error) => tooSmallQuotaIn(JSON.stringify(error), nodes) ?? []) : [];
  const isStunted = targetNodeCount > currentNodeCount && allocationState !== 'Resizing';
  const isSpot = vmPriority === 'LowPriority';
  return { name, vmSize, isSpot, minNodes, maxNodes, cluster: name, nodes, pastQuota, isStunted };
}

async function checkAsset(connection: Connection, url: string, place: string): Promise<void> {
  if (!isMissing(await lookUp(connection, url), place.split(':')[1] ?? '')) return;
  const message = `The workspace has no ${place.replace('azureml:', '')} among its ${url.split('/')[1]}.`;
  const remedy = 'Check the name and the version, or create it first.';
  throw new Problem('invalid', { code: 'missing_asset', place, message, remedy });
}

/** Reads a resource, with only a few tries: a check is not worth a long wait. */
async function lookUp(connection: Connection, url: string): Promise<Reply> {
  for (let tries = 1; ; tries++) {
    const reply = await connection.send({ url });
    if (reply.kind !== 'failed' || !['server', 'intercepted', 'throttled'].includes(reply.why) || tries === TRIES)
      return reply;
    await connection.clock.sleep(Math.min(reply.retryAfterMs ?? 200, 2 * SECOND));
  }
}
