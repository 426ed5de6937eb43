// Why the items of a batch with `reuse` had to run.

export const WHY_NOT_REUSED = {
  new: 'No earlier job succeeded with the same code, environment, command, inputs, parameters and key.',
  changed: 'The data has changed.',
  unrecorded: 'What the data was for the earlier job is not known. Its batch had no "reuse", or could not tell.',
  unlisted: 'The data could not be listed, or nothing is at its path. Give "reuse" a "key" to vouch for it.',
  too_many: 'The data has over 100,000 blobs. Give "reuse" a "key" to vouch for it.',
  address: 'The job names an address whose data cannot be compared. Give "reuse" a "key" to vouch for it.',
  label: 'The job names a label that Azure resolves afresh each time. Name a version.',
  fixed_output: 'An output has a fixed path, and may have been overwritten. Put ${{name}} in the path.',
  chunk: 'Chunks of rows are never reused.',
  job_gone: 'The earlier job has been deleted.',
  unreachable: 'The earlier job is in another workspace, which does not answer or may not be used.',
  superseded: 'The earlier job registered an asset, whose latest version is no longer its own.',
  output_gone: 'An output of the earlier job is gone, is empty, or could not be listed.',
};

export type WhyNotReused = keyof typeof WHY_NOT_REUSED;

/** For each reason, how many items it applied to, and the first few of them. */
export type NotReused = Partial<Record<WhyNotReused, { count: number; items: number[] }>>;

const ITEMS_KEPT = 5;

export function noteNotReused(notReused: NotReused, why: WhyNotReused, item: number): void {
  const { count = 0, items = [] } = notReused[why] ?? {};
  notReused[why] = { count: count + 1, items: [...items, item].slice(0, ITEMS_KEPT) };
}
