import { isDatastorePath, readDatastorePath } from '../../core/base/datastore-path.ts';
import { textsIn } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { HOME, type Site } from '../../core/base/site.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { itemAt, knowsParams } from '../../core/batch/layout.ts';
import { computeName } from '../../core/job/compute-name.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { Job, Step } from '../../core/job/job.ts';
import { paramsIn } from '../../core/job/params.ts';
import { renderJob } from '../../core/job/render.ts';
import { tellingParams, varying } from '../assets/references.ts';
import type { Machines } from './quota.ts';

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

/**
 * Each job in every placing that its parameters, the targets and the retry rules can give it, then with every asset. At home
 * a job that runs only in other workspaces still has its data.
 */
export function* tellingJobs(batch: Batch, site: Site): Generator<{ job: Job; runsHere: boolean }> {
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
export function* demandsOf(job: Job | Step, inherited?: string): Generator<Machines> {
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
export function* assetsOf(job: Job): Generator<[url: string, reference: string]> {
  for (const { kind, holder, key } of fileFieldsOf(job)) {
    const [reference, name = '', version = ''] = /^azureml:([^/:@]+):([^/]+)$/.exec(String(holder[key])) ?? [];
    if (reference?.includes('${{')) continue;
    if (!reference || name.startsWith('AzureML-') || kind === 'build' || kind === 'conda') continue;
    const collection = kind === 'data' && String(holder.type).endsWith('_model') ? 'models' : COLLECTIONS[kind];
    yield [`/${collection}/${encodeURIComponent(name)}/versions/${encodeURIComponent(version)}`, reference];
  }
}

/** The datastores that a job names. The paths in them are not checked, since a job may have yet to write there. */
export function* datastoresOf({ inputs, outputs }: Job): Generator<[url: string, name: string]> {
  for (const { text } of textsIn([inputs, outputs])) {
    const name = readDatastorePath(text)?.datastore ?? '';
    if (isDatastorePath(text) && /^\w+$/.test(name)) yield [`/datastores/${name}`, name];
  }
}
