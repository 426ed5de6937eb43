import { stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isTree, type Tree } from '../../core/base/json.ts';
import {
  type FileField,
  fileFieldsOf,
  includesAt,
  isLocal,
  splitAtParams,
  writtenJobs,
} from '../../core/job/file-fields.ts';
import { mayRepeat } from '../batch/batch-form.ts';
import { parseText } from '../document/document.ts';
import { invalid, origins, type Path, placeOf, problemAt, quote } from '../document/places.ts';
import { readText } from '../document/read-text.ts';
import { asText, asValue } from '../document/scalars.ts';
import { combineConda } from './conda.ts';
import { flowComponent, isFlow } from './flow.ts';

const MAX_SITE_DEPTH = 40;

const isPath = (value: unknown): value is string => typeof value === 'string' && value !== '' && isLocal(value);

const jobsOf = (batch: Tree): unknown[] => (Array.isArray(batch.jobs) ? batch.jobs : []);

function* batchFileFields(batch: Tree): Generator<FileField> {
  for (const [path, job] of writtenJobs(batch)) yield* fileFieldsOf(job, path);
}

/** Replaces each reference to a job, component, environment or conda file with what the file holds. */
export async function inlineFiles(batch: Tree): Promise<void> {
  const jobs = jobsOf(batch);
  for (const [index, job] of jobs.entries()) {
    if (typeof job === 'string') jobs[index] = await load(batch, ['jobs', index], job);
  }
  if (typeof batch.then === 'string') batch.then = await load(batch, ['then'], batch.then);
  for (const { kind, holder, key, path } of batchFileFields(batch)) {
    const reference = holder[key];
    if (kind === 'conda' && Array.isArray(reference) && reference.length > 0 && reference.every(isPath)) {
      holder[key] = combineConda(await Promise.all(reference.map((file, at) => load(batch, [...path, at], file))));
    }
    if (!isPath(reference) || !namesDocument(kind, reference)) continue;
    if (path.length > MAX_SITE_DEPTH) {
      const message = `The component ${quote(reference)} contains itself.`;
      throw problemAt(batch, { path, code: 'cycle', message, remedy: 'Remove one of the steps in the circle.' });
    }
    const document = await load(batch, path, reference);
    holder[key] = document;
    if (kind === 'component' && isFlow(document))
      holder[key] = await flowComponent(document, (file) => load(batch, [...path, 'flow'], file));
  }
}

/**
 * Whether a reference names a file to read in. `environment: sklearn` is far more often a name that lacks its
 * `azureml:` than a file.
 */
const namesDocument = (kind: FileField['kind'], reference: string): boolean =>
  kind === 'conda' ||
  ((kind === 'environment' || kind === 'component') && /^file:|[/\\]|\.(ya?ml|json)$/i.test(reference));

export async function load(batch: Tree, path: Path, reference: string): Promise<Tree> {
  const file = locate(batch, path, reference);
  const place = placeOf(batch, path);
  const document = parseText(await readText(file, place), file, (_, keys) => mayRepeat([...path, ...keys]));
  if (isTree(document)) return document;
  const message = `${quote(file, 300)} does not hold a map.`;
  throw invalid({ code: 'invalid_value', place, message, remedy: 'Name the YAML file that defines it.' });
}

/** The path of a reference, which starts from the file that it was written in. */
export function locate(batch: Tree, path: Path, reference: string): string {
  let start = '.';
  let node: unknown = batch;
  for (const key of path) {
    const { file, folder } = origins.get(Object(node)) ?? {};
    start = folder ?? (file === undefined ? start : dirname(file));
    node = Reflect.get(Object(node), key);
  }
  const written = reference.startsWith('file:///') ? fileURLToPath(reference) : reference.replace(/^file:/, '');
  const portable = written.replaceAll('\\', '/').replace(/^~(?=\/)/, () => homedir());
  return isAbsolute(portable) ? portable : join(start, portable);
}

/** Makes each path to code or data absolute, and checks that something is there. */
export async function anchorPaths(batch: Tree): Promise<void> {
  for (const field of batchFileFields(batch)) {
    const { kind, holder, key, path } = field;
    const reference = asText(holder[key]);
    if (!isPath(reference) || asValue(holder[key]) === null || !['code', 'data', 'build'].includes(kind)) continue;
    holder[key] = await anchor(batch, path, reference, kind);
    const includes = includesAt(field).map((each) => anchor(batch, path.with(-1, 'additional_includes'), each, kind));
    if (includes.length > 0) holder.additional_includes = await Promise.all(includes);
  }
}

export async function anchor(batch: Tree, path: Path, reference: string, kind: FileField['kind']): Promise<string> {
  const absolute = resolve(locate(batch, path, reference));
  const [fixed, varying] = splitAtParams(absolute);
  if (varying && kind !== 'data') {
    const message = 'A parameter cannot choose a folder of code.';
    throw problemAt(batch, { path, code: 'invalid_value', message, remedy: 'List a job for each under "jobs".' });
  }
  if (await stat(fixed).catch(() => undefined)) return absolute;
  const message = `${quote(fixed, 300)} does not exist.`;
  const remedy = 'Check the path, which starts from the file that names it. An asset is azureml:NAME:VERSION.';
  throw problemAt(batch, { path, code: 'unreadable_file', message, remedy });
}

/**
 * Refuses a sent batch that names a local file. A message comes from another machine, so it must not make this one read
 * or upload anything.
 */
export function refuseLocalFiles(batch: Tree): void {
  for (const [path, job] of writtenJobs(batch)) if (typeof job === 'string') refuseReference(batch, path, job);
  for (const { holder, key, path } of batchFileFields(batch)) {
    const reference = asText(holder[key]);
    if (isPath(reference) && asValue(holder[key]) !== null) refuseReference(batch, path, reference);
  }
}

export function refuseReference(batch: Tree, path: Path, reference: string): never {
  const message = `${quote(reference)} names a local file, which a message or a request cannot do.`;
  const remedy = 'Write it inline or as azureml:NAME:VERSION, or upload it first with "amlherd publish".';
  throw problemAt(batch, { path, code: 'local_reference', message, remedy });
}
