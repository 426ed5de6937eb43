// Decides whether two jobs do the same work. In doubt they count as different: a needless run costs less than a stale
// result.

import { textsIn } from '../base/objects.ts';
import type { Params } from '../base/params.ts';
import type { Job } from '../job/job.ts';

/** Fields that name no input. A conda file may name an index, but its environment is built once. */
const UNREAD_FIELDS = ['$schema', 'description', 'tags', 'properties', 'services', 'conda_file', 'outputs'];

const ADDRESS = /\b[a-z][a-z\d]{1,9}:\/\/\S+/gi;

/**
 * Addresses whose content cannot change: our uploads, which are named for their content, a job's outputs, and a version
 * of an asset.
 */
const LASTING_ADDRESS =
  /\/LocalUpload\/[\da-f]{32,}\/|^azureml:\/\/jobs\/|^azureml:\/\/.*\/(?<!\/paths\/.*)versions\/[^/]+$/;

/** The labels that Azure resolves at each job. The workspace's own `@latest` is resolved by us, to a version. */
const LABEL = /^azureml:(AzureML-[^@]*@|[^@]*@(?!latest$)|.*\/labels\/)/;

/** Whether all that a rendered job reads, and all that it leaves behind, is sure to stay as it is. */
export function isRepeatable(job: Job, params: Params, checkpoint: string[] = []): boolean {
  const read = [...textsIn(job)].filter(({ path }) => !isUnread(path)).map(({ text }) => text);
  const mayChange = (text: string): boolean =>
    LABEL.test(text) || (text.match(ADDRESS) ?? []).some((address) => !LASTING_ADDRESS.test(address));
  const mayBeOverwritten = ([name, output]: [string, string | { path?: string }]): boolean =>
    typeof output === 'object' &&
    !checkpoint.includes(name) &&
    !/\$\{\{\s*name\s*\}\}/.test(output.path ?? '${{name}}');
  return (
    ![...read, ...Object.values(params)].some(mayChange) && !Object.entries(job.outputs ?? {}).some(mayBeOverwritten)
  );
}

/**
 * Whether a path in a job lies within one of `UNREAD_FIELDS`. Below `inputs` and `environment_variables` the keys are
 * the user's, and any of them may be `tags`.
 */
function isUnread(path: string[]): boolean {
  const first = path.find((key) => UNREAD_FIELDS.includes(key) || key === 'inputs' || key === 'environment_variables');
  return first !== undefined && UNREAD_FIELDS.includes(first);
}
