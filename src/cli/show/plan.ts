import type { UploadReport } from '../../azureml/assets/upload-report.ts';
import { ownCommand } from '../../azureml/jobs/with-secrets.ts';
import type { PlannedItem, PlannedStage } from '../../batches/intake/plan.ts';
import { own } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { nameOfItem } from '../../core/batch/ids.ts';
import { jobLabelsOf } from '../../core/batch/job-labels.ts';
import { axesOf, unlisted, unreadRows } from '../../core/batch/layout.ts';
import type { PackSettings } from '../../core/batch/pack.ts';
import { isStageRows } from '../../core/batch/stage-references.ts';
import { previewStage } from '../../core/batch/stages.ts';
import type { PlannedPipeline } from '../../core/job/steps.ts';
import { clean, cleanLines } from '../../support/printable.ts';
import { clusterLines } from './cluster.ts';
import { showChoice, showParams, showValue } from './item.ts';
import { bytesToWords, figure, indent, paint, plural, table } from './text.ts';

const VALUES_SHOWN = 6;

export function planLines(batch: Batch, total: number): string[] {
  const { name, adopt, concurrency, retry, tolerate } = batch;
  const folders = unlisted(batch);
  const how = `${folders.length > 0 ? ' if there is one file' : ''}${batch.search ? `, by ${batch.search.method} search` : ''}`;
  const file = unreadRows(batch)?.file;
  const what = adopt
    ? `adopts the jobs of ${clean(JSON.stringify(adopt))}`
    : plural(total, 'item') + (file ? ' if there is one row' : '') + how;
  const axes = axesOf(batch).map(({ names, length, at, isContinuous }, place) => {
    if (file && place === 0) return ['rows', paint('dim', 'file'), `${clean(file)}, read when the batch starts`];
    const [, folder] = folders.find(([name]) => names.includes(name)) ?? [];
    if (folder)
      return [clean(names.join()), paint('dim', 'files'), `under ${clean(folder.files)}, listed when the batch starts`];
    if (isContinuous) {
      const written = Array.isArray(batch.matrix) ? batch.matrix : batch.matrix?.[names.join()];
      return [clean(names.join('/')), paint('dim', 'drawn'), clean(JSON.stringify(written))];
    }
    const entry = (index: number): string =>
      Object.values(at(index) ?? {})
        .map(showValue)
        .join('/');
    const values = Array.from({ length: Math.min(length, VALUES_SHOWN) }, (_, index) => entry(index));
    if (length > VALUES_SHOWN) values.splice(-2, 2, '…', entry(length - 1));
    return [clean(names.join('/')), paint('dim', plural(length, 'value')), values.join(', ')];
  });
  const labels = jobLabelsOf(batch)?.map(showValue);
  const jobs = labels ? [['jobs', paint('dim', plural(labels.length, 'job')), labels.join(', ')]] : [];
  const secrets = Object.entries(batch.secrets ?? {}).map(([name, id]) => [name, paint('dim', 'secret'), id]);
  const targets = (batch.targets ?? []).map(({ workspace, compute, slots }) => [
    clean(workspace ? `${compute} in ${workspace}` : compute),
    paint('dim', 'target'),
    plural(slots, 'slot'),
  ]);
  return [
    `${paint('bold', name)}: ${what}`,
    `${figure(concurrency)} ${batch.pack ? 'jobs ' : ''}at a time, ${plural(retry.attempts, 'attempt')} each, tolerating ${tolerate} failed`,
    ...(batch.pack ? [packLine(batch.pack)] : []),
    ...indent(table([...jobs, ...axes, ...secrets, ...targets])),
    ...(batch.then ? [`then one ${batch.then.type} job, on a manifest of what succeeded`] : []),
  ];
}

function packLine({ items, parallel, gpus }: PackSettings): string {
  const size = items === 'auto' ? 'sized by how long items take' : `of up to ${plural(items, 'item')}`;
  const lanes = parallel ?? (gpus ? 'as many as fit' : 1);
  return `in packs ${size}, running ${lanes} at a time${gpus ? ` with ${plural(gpus, 'GPU')} each` : ''}`;
}

/** The graph, and then a paragraph for each stage. */
export function stagedPlanLines(batch: Batch, stages: PlannedStage[]): string[][] {
  const graph = stages.map(({ name, needs, when }) => [
    name,
    needs.length > 0 ? `← ${needs.join(', ')}` : paint('dim', 'starts at once'),
    when ? `when ${clean(when)}` : '',
  ]);
  const title = `${paint('bold', batch.name)}: ${plural(stages.length, 'stage')}, ${figure(batch.concurrency)} jobs at a time`;
  const paragraphs = stages.map(({ name, total, unknown }) => {
    const rows = own(batch.stages, name)?.rows;
    const preview = previewStage(batch, name, (reference) => reference);
    const [first, ...rest] = planLines({ ...preview, name }, total);
    const which = isStageRows(rows) && (rows.top ? `each of the best ${figure(rows.top)}` : 'each succeeded item');
    return [
      which ? `${paint('bold', name)}: ${plural(total, 'item')} for ${which} of ${rows.stage}` : (first ?? ''),
      ...rest,
      ...(unknown.length > 0 ? [paint('yellow', `Not known yet: ${clean(unknown.join(', '))}`)] : []),
    ];
  });
  return [[title, ...indent(table(graph))], ...paragraphs];
}

export function uploadLines({ path, files, bytes, ignoreFile, largest }: UploadReport): string[] {
  const ignoring = ignoreFile ? `, after ${clean(ignoreFile)}` : '';
  return [
    `${paint('bold', 'Uploads')} ${clean(path)}: ${plural(files, 'file')}, ${bytesToWords(bytes)}${ignoring}`,
    ...indent(table(largest.map((file) => [bytesToWords(file.bytes), clean(file.path)]))),
  ];
}

export function plannedItemLines({
  jobLabel,
  params,
  job,
  cluster,
  pipeline,
  undecided,
  ...item
}: PlannedItem): string[] {
  const title = `${paint('bold', `item ${nameOfItem(item)}`)}  ${showChoice(jobLabel, params)}`.trimEnd();
  if (undecided) return [`${title}  ${paint('dim', 'to be chosen from the results')}`];
  const { jobType, command, computeId }: { jobType?: unknown; command?: unknown; computeId?: unknown } = job;
  const compute = typeof computeId === 'string' ? `  on ${clean(computeId.split('/').at(-1) ?? '')}` : '';
  const what = typeof command === 'string' ? cleanLines(ownCommand(command).trim()).split('\n') : [`${jobType} job`];
  return [
    `${title}${paint('dim', compute)}`,
    ...indent(cluster ? clusterLines(cluster) : pipeline ? pipelineLines(pipeline) : what),
  ];
}

function pipelineLines({ inputs, component, steps }: PlannedPipeline): string[] {
  const given = (values: Record<string, string>): string[] =>
    Object.keys(values).length > 0 ? [`${paint('dim', 'inputs')} ${showParams(values)}`] : [];
  const stepLines = steps.flatMap((step) => [
    `${paint('dim', 'step')} ${clean(step.name)}  ${paint('dim', clean(step.component ?? step.type))}`,
    ...indent([...(step.command ? cleanLines(step.command.trim()).split('\n') : []), ...given(step.inputs)]),
  ]);
  return [`pipeline job${component ? ` of ${clean(component)}` : ''}`, ...given(inputs), ...stepLines];
}
