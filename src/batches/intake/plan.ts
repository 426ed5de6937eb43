import { type JobProperties, jobBody } from '../../azureml/jobs/job-body.ts';
import { DEFAULT_DATASTORE_KEY } from '../../azureml/results/output-places.ts';
import { sum } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { jobLabelsOf } from '../../core/batch/job-labels.ts';
import { countItems, itemAt, unlisted, unreadRows, withFiles } from '../../core/batch/layout.ts';
import { machineName, type PriceList, pricesSeenFrom } from '../../core/batch/prices.ts';
import { isStageRows, referencesIn } from '../../core/batch/stage-references.ts';
import { previewStage } from '../../core/batch/stages.ts';
import { targetName } from '../../core/batch/targets.ts';
import { type Cluster, describeCluster } from '../../core/job/cluster/cluster.ts';
import { fillParams } from '../../core/job/fill.ts';
import { paramsIn, withParams } from '../../core/job/params.ts';
import { demandsOf, renderJob } from '../../core/job/render.ts';
import { describePipeline, type PlannedPipeline } from '../../core/job/steps.ts';
import { UNLISTED } from '../../core/space/axis.ts';

export interface PlannedItem {
  stage?: string | undefined;
  item: number;
  /** Which job it runs, if the batch has several. */
  jobLabel?: string | undefined;
  params: Params;
  job: JobProperties;
  cluster?: Cluster;
  pipeline?: PlannedPipeline;
  /** Its parameters will follow from other items' results. */
  undecided?: true | undefined;
}

export interface PlannedStage extends Pick<Plan, 'total'> {
  name: string;
  needs: string[];
  when?: string | undefined;
  /** The results of other stages that it draws on. In its items each stands for itself, and one row for all its rows. */
  unknown: string[];
}

interface Plan {
  total: number;
  /** What only the workspace can list. Until then one file or row stands for them all, here and in `total`. */
  unlisted?: string[] | undefined;
  /** With stages, `total` adds up theirs. */
  stages?: PlannedStage[];
  /** Made one at a time as they are read. `JSON.stringify` writes them as an array. */
  items: Iterable<PlannedItem> & { toJSON(): PlannedItem[] };
}

interface PlanOptions {
  /** How many items to show, of each stage. By default, all. */
  limit?: number | undefined;
  workspacePath?: string | undefined;
}

/** What a batch would submit, with placeholders for what only the workspace can resolve. It contacts nothing. */
export function planBatch(sent: Batch, options: PlanOptions = {}): Plan {
  if (!sent.stages) return planItems(sent, options);
  const planned = Object.entries(sent.stages).map(([name, stage]) => {
    const { rows, needs, when } = stage;
    const { total, items } = planItems(
      previewStage(sent, name, (reference) => reference),
      options,
    );
    const unknown = new Set([
      ...(isStageRows(rows) ? [`the rows from ${rows.stage}`] : []),
      ...referencesIn(stage).map(({ name }) => name),
    ]);
    return { stage: { name, needs, when, total, unknown: [...unknown] }, items };
  });
  function* items(): Generator<PlannedItem> {
    for (const each of planned) yield* each.items;
  }
  const stages = planned.map(({ stage }) => stage);
  return {
    total: sum(stages, ({ total }) => total),
    stages,
    items: { [Symbol.iterator]: items, toJSON: () => [...items()] },
  };
}

function planItems(sent: Batch, { limit = Infinity, workspacePath = '<workspace>' }: PlanOptions): Plan {
  const folders = unlisted(sent);
  const table = unreadRows(sent);
  const standIn = table ? { ...sent, rows: { columns: [], lines: '[]' } } : sent;
  const addresses = [...folders.map(([, { files }]) => files), ...(table ? [table.file] : [])];
  const batch = withFiles(standIn, Object.fromEntries(folders.map(([name]) => [name, [UNLISTED]])));
  const total = countItems(batch);
  const labels = jobLabelsOf(batch);
  const shared = {
    workspacePath,
    references: { ...((batch.then ?? batch.stage) && { [DEFAULT_DATASTORE_KEY]: '${{default_datastore}}' }) },
    name: '<name>',
    attempt: 1,
    tags: {},
    checkpoint: batch.checkpoint ?? [],
    secrets: batch.secrets,
    provenance: batch.provenance,
  };
  function* items(): Generator<PlannedItem> {
    for (let item = 0; item < Math.min(total, limit); item++) {
      const { params, template, undecided } = itemAt(batch, item);
      const job = batch.jobs[template];
      if (!job) continue;
      const rendered = renderJob(job, params, { compute: batch.targets?.[0]?.compute });
      const given = rendered.type === 'pipeline' ? withParams(rendered, params, {}) : undefined;
      const context = { ...shared, batch: { id: '<batch>', name: batch.name, stage: batch.stage }, item, params };
      const cluster = job.type === 'cluster' && {
        cluster: describeCluster(fillParams(job, { ...job.given, ...params })),
      };
      yield {
        ...(batch.stage && { stage: batch.stage.name }),
        item,
        ...(labels && { jobLabel: labels[template] }),
        params,
        job: jobBody(rendered, context),
        ...cluster,
        ...(given?.type === 'pipeline' && { pipeline: describePipeline(given) }),
        ...(undecided && { undecided }),
      };
    }
  }
  return {
    total,
    ...(addresses.length > 0 && { unlisted: addresses }),
    items: { [Symbol.iterator]: items, toJSON: () => [...items()] },
  };
}

const NOWHERE: WorkspaceId = { subscriptionId: '', resourceGroup: '', name: '' };

/** What an hour costs with as many jobs live as can be, by the prices that need no workspace. Undefined if one is unknown. */
export function priceOfAnHour(batch: Batch, operator: PriceList, home = NOWHERE): number | undefined {
  const [job] = batch.jobs;
  if (job?.type !== 'command' && job?.type !== 'cluster') return undefined;
  const { nodes, compute } = demandsOf(renderJob(job, {}));
  const places = batch.targets?.length
    ? batch.targets
    : [{ compute: compute ?? machineName({}), slots: Infinity, price: undefined }];
  const isUniform =
    batch.jobs.length === 1 && paramsIn(JSON.stringify([job.compute, job.resources, Object(job).spec])).length === 0;
  let [left, hourly] = [Math.min(batch.concurrency, countItems(batch) || Infinity), 0];
  for (const place of places) {
    const { slots, price = pricesSeenFrom(home, operator).of(targetName(place)) } = place;
    if (left > 0 && (price === undefined || !isUniform)) return undefined;
    hourly += Math.min(left, slots) * nodes * (price ?? 0);
    left -= Math.min(left, slots);
  }
  return hourly;
}
