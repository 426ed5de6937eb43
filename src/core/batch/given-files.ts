// What amlherd itself gives a job as inputs: a chunk's rows, and for `then` the manifest and the best item.

import { datastorePath } from '../base/datastore-path.ts';
import { own, textsIn } from '../base/objects.ts';
import type { Job } from '../job/job.ts';
import { paramsIn } from '../job/params.ts';
import type { Batch } from './batch.ts';

/** Paths within the workspace's default datastore. */
export const chunkPath = (batch: string, span: string): string => `amlherd/${batch}/chunks/${span}.jsonl`;
export const manifestPath = (batch: string, name: string): string => `amlherd/${batch}/manifests/${name}.jsonl`;
/** A stage's lists are named for their content, so that `reuse` finds a job that was given the same one. */
export const listPath = (digest: string): string => `amlherd/manifests/${digest}.jsonl`;
export const addressOf = (path: string): string => datastorePath('workspaceblobstore', path);

const chunkAddress = (batch: string): string => addressOf(chunkPath(batch, '${{params.rows}}'));

/** A batch is settled before it has an id, so a word stands in for the id. */
export const GIVEN_PATHS = { chunk: chunkAddress('BATCH'), manifest: addressOf(manifestPath('BATCH', 'ENDING')) };

/** A job may declare the input itself, to choose its `mode`. */
function withInput(job: Job, name: keyof typeof GIVEN_PATHS, forced?: string): Job {
  const written = own(job.inputs, name) ?? {};
  if (typeof written === 'string') return job;
  const path = forced ?? written.path ?? GIVEN_PATHS[name];
  return { ...job, inputs: { ...job.inputs, [name]: { ...written, type: 'uri_file', path } } };
}

export function withGivenFiles({ jobs, chunk, then }: Batch): Pick<Batch, 'jobs' | 'then'> {
  return { jobs: chunk ? jobs.map((job) => withInput(job, 'chunk')) : jobs, then: then && withInput(then, 'manifest') };
}

/** What a `then` job asks to know of the best item. */
export function bestNames(then: Job): string[] {
  const names = [...textsIn(then)].flatMap(({ text }) => paramsIn(text));
  return [...new Set(names.filter((name) => name.startsWith('best.')))];
}

/** The job with the address of its chunk, which only a stored batch has. */
export const withChunk = (job: Job, batch: string): Job => withInput(job, 'chunk', chunkAddress(batch));
