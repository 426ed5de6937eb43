import { isTree, type Tree } from '../../core/base/json.ts';
import { parseText } from '../document/document.ts';
import { invalid, origins, type Path, problemAt, quote, withOriginOf } from '../document/places.ts';
import { asText } from '../document/scalars.ts';
import { nearest, suggest } from '../document/suggest.ts';
import { JOB_KEYS } from '../job/job-schema.ts';
import { BATCH_KEYS, MAX_NAME_LENGTH } from './batch-schema.ts';
import { STAGE_KEYS, writtenStages } from './stage-form.ts';

/** Brings every way to write a batch into one form, with a name and a list of `jobs`. `file` is for messages. */
export function toBatchForm(document: unknown, defaultName: string, file?: string): Tree {
  if (!isTree(document)) {
    const message = document === null ? 'There is nothing here.' : 'This is not a batch or a job.';
    const remedy = 'Write a map with a "job", or an Azure ML job with a "command".';
    throw invalid({ code: 'not_a_batch', place: file && `${file}:1:1`, message, remedy });
  }
  if ('version' in document && isPlainJob(document) && /Component\./.test(String(asText(document.$schema)))) {
    const remedy = 'Name it as the "component" of a step in a pipeline job, and run that.';
    throw problemAt(document, {
      path: ['$schema'],
      code: 'not_a_batch',
      message: 'This is a component, not a job.',
      remedy,
    });
  }
  const batch = isPlainJob(document) ? splitPlainJob(document) : document;
  tidyKeys(batch, BATCH_KEYS);
  batch.name ??= toName(asText(document.name) ?? defaultName);
  for (const [, stage] of writtenStages(batch)) tidyKeys(stage, [...BATCH_KEYS, ...STAGE_KEYS]);
  return batch;
}

function tidyKeys(batch: Tree, known: string[]): void {
  for (const key of Object.keys(batch)) if (/^(\$schema$|x-)/.test(key)) delete batch[key];
  refuseUnknownKeys(batch, known);
  moveJobIntoJobs(batch);
}

/** The keys that amlherd adds to a job. */
const OUR_JOB_KEYS = ['datasets', 'native'];

/** Whether the key at this path of a batch with a list of `jobs` is Azure's, whose tools take a repeated key. */
export function mayRepeat([first, ...rest]: Path): boolean {
  const [key] = first === 'jobs' ? rest.slice(1) : first === 'then' ? rest : [];
  return key !== undefined && !OUR_JOB_KEYS.includes(String(key));
}

/** Reads text that may hold a batch or a job, by itself or under the key `batch` of a request. */
export const parseBatchText = (text: string, file?: string): unknown => parseText(text, file, isRepeatable);

function isRepeatable(document: unknown, path: Path): boolean {
  const [first, ...rest] = path;
  if (!isTree(document)) return false;
  if (first === 'batch') return isRepeatable(document.batch, rest);
  if (first === 'stages') return isRepeatable(Object(document.stages)[rest[0] ?? ''], rest.slice(1));
  if (isPlainJob(document)) return JOB_KEYS.includes(String(first)) && mayRepeat(['jobs', 0, ...path]);
  if (first !== 'job') return mayRepeat(path);
  return mayRepeat(Array.isArray(document.job) ? ['jobs', ...rest] : ['jobs', 0, ...rest]);
}

function isPlainJob(document: Tree): boolean {
  if (['job', 'adopt', 'stages'].some((key) => key in document) || Array.isArray(document.jobs)) return false;
  return ['type', 'command', 'environment', 'trial', 'kind', 'spec'].some((key) => key in document);
}

/** A job file may hold a batch's keys too, so that adding a matrix to one takes no other change. */
function splitPlainJob(job: Tree): Tree {
  const batch: Tree = { jobs: [job] };
  // A job file has no stages, and may have a `status`.
  const batchKeys = BATCH_KEYS.filter((key) => key !== 'stages');
  for (const key of Object.keys(job)) {
    const isJobKey = JOB_KEYS.includes(key) || !batchKeys.includes(nearest(key, [...JOB_KEYS, ...batchKeys]) ?? '');
    if (isJobKey) continue;
    batch[key] = job[key];
    delete job[key];
  }
  return withOriginOf(job, batch);
}

function refuseUnknownKeys(batch: Tree, known: string[]): void {
  const key = Object.keys(batch).find((each) => !known.includes(each));
  if (key === undefined) return;
  const remedy = JOB_KEYS.includes(key) ? 'It belongs to the job: move it under "job".' : suggest(key, known);
  throw problemAt(batch, {
    path: [key],
    code: 'unknown_key',
    message: `The key ${quote(key)} is not known here.`,
    remedy,
  });
}

function moveJobIntoJobs(batch: Tree): void {
  if (!('job' in batch)) return;
  if ('jobs' in batch) {
    const message = 'A batch cannot have both "job" and "jobs".';
    throw problemAt(batch, { path: ['jobs'], code: 'invalid_value', message, remedy: 'List them all under "jobs".' });
  }
  batch.jobs = [batch.job].flat();
  delete batch.job;
  const entries = origins.get(batch)?.entries;
  const place = entries?.get('job');
  if (place) entries?.set('jobs', place);
}

function toName(text: unknown): string {
  const name = String(text)
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/[^\w-]+/g, '-')
    .replace(/^[-_]+|-+$/g, '');
  return name.slice(0, MAX_NAME_LENGTH) || 'batch';
}
