// Decides whether two jobs do the same work. In doubt they count as different: a needless run costs less than a stale
// result.

import { isDatastorePath } from '../base/datastore-path.ts';
import { textsIn } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import type { Batch } from '../batch/batch.ts';
import { fileFieldsOf } from '../job/file-fields.ts';
import type { Job } from '../job/job.ts';
import type { WhyNotReused } from '../state/not-reused.ts';

/** Fields that name no input. A conda file may name an index, but its environment is built once. */
const UNREAD_FIELDS = ['$schema', 'description', 'tags', 'properties', 'services', 'conda_file', 'outputs'];

const ADDRESS = /\b[a-z][a-z\d]{1,9}:\/\/\S+/gi;

/** Our uploads are named for their content. */
const UPLOAD = /\/LocalUpload\/[\da-f]{32,}\//;
const PART_OF_UPLOAD = new RegExp(`${UPLOAD.source}[^/]+/.`);

/** Besides an upload, these addresses have a content that cannot change: a job's outputs, and a version of an asset. */
const LASTING_ADDRESS = /^azureml:\/\/jobs\/|^azureml:\/\/.*\/(?<!\/paths\/.*)versions\/[^/]+$/;

/** What an earlier stage gives: a list that is named for its content, or an output that is named for its job. */
const GIVEN_ADDRESS = /\/paths\/amlherd\/manifests\/|\/[\w-]+-[a-z\d]{14}(--\w+)?-\d+-\d+(\/|$)/;

/** The labels that Azure resolves at each job. The workspace's own `@latest` is resolved by us, to a version. */
const LABEL = /^azureml:(AzureML-[^@]*@|[^@]*@(?!latest$)|.*\/labels\/)/;

/** The addresses whose blobs must be compared before one job can stand for another. */
export interface Data {
  /** Files and folders within our uploads. Their address changes with any of their neighbours. */
  uploaded: string[];
  /** Paths in a datastore. Their address stays while their blobs change. */
  stored: string[];
}

/** The data that a rendered job reads, or else why no job can stand for it. */
export function dataOf(job: Job, params: Params, { checkpoint = [], chunk, reuse, stage }: Batch): Data | WhyNotReused {
  if (chunk) return 'chunk';
  const read = [...textsIn(job)].filter(({ path }) => !isUnread(path)).map(({ text }) => text);
  const texts = [...read, ...Object.values(params)];
  if (texts.some((text) => LABEL.test(text))) return 'label';
  const mayBeOverwritten = ([name, output]: [string, string | { path?: string }]): boolean =>
    typeof output === 'object' &&
    !checkpoint.includes(name) &&
    !/\$\{\{\s*name\s*\}\}/.test(output.path ?? '${{name}}');
  if (Object.entries(job.outputs ?? {}).some(mayBeOverwritten)) return 'fixed_output';

  const inputs = closedInputs(job);
  const uploaded = inputs.filter((address) => PART_OF_UPLOAD.test(address));
  // With a key, the user vouches for whatever may change.
  if (typeof reuse === 'object') return { uploaded, stored: [] };
  const stored = inputs.filter((address) => !UPLOAD.test(address));
  const addresses = texts.flatMap((text) => (stored.includes(text) ? [] : (text.match(ADDRESS) ?? [])));
  const lasts = (address: string): boolean =>
    UPLOAD.test(address) || LASTING_ADDRESS.test(address) || (stage !== undefined && GIVEN_ADDRESS.test(address));
  return addresses.every(lasts) ? { uploaded, stored } : 'address';
}

/** An address within an upload, less the hash of the whole upload. */
export const withoutUploadHash = (address: string): string => address.replace(UPLOAD, '/LocalUpload/*/');

/**
 * The datastore paths of the inputs that give a job what lies at that path, and no more. An MLTable may name files
 * anywhere, and so may a program that is handed the address itself. Azure may read `%`, `*` and the like as escapes or
 * patterns.
 */
function closedInputs(job: Job): string[] {
  const isClosed = new Map<string, boolean>();
  for (const { kind, holder } of fileFieldsOf(job)) {
    const { path, type, mode } = holder;
    if (kind !== 'data' || typeof path !== 'string' || !isDatastorePath(path)) continue;
    const mayReadMore = type === 'mltable' || /^(direct|eval_)/.test(String(mode)) || /[%*?[{\\]/.test(path);
    isClosed.set(path, !mayReadMore && isClosed.get(path) !== false);
  }
  return [...isClosed.keys()].filter((path) => isClosed.get(path));
}

/**
 * Whether a path in a job lies within one of `UNREAD_FIELDS`. Below `inputs` and `environment_variables` the keys are
 * the user's, and any of them may be `tags`.
 */
function isUnread(path: string[]): boolean {
  const first = path.find((key) => UNREAD_FIELDS.includes(key) || key === 'inputs' || key === 'environment_variables');
  return first !== undefined && UNREAD_FIELDS.includes(first);
}
