// What an item does, in a form that can be compared with what the items of other batches did.

import { jobFields } from '../../azureml/jobs/job-body.ts';
import { digestOfFields, Links, type References } from '../../azureml/jobs/links.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import { fillText } from '../../core/job/fill.ts';
import { withParams } from '../../core/job/params.ts';
import { type Overrides, renderJob } from '../../core/job/render.ts';
import { type Data, dataOf, withoutUploadHash } from '../../core/results/sameness.ts';
import type { Item } from '../../core/state/item.ts';
import type { WhyNotReused } from '../../core/state/not-reused.ts';
import { digest } from '../../support/digest.ts';

export interface Revision {
  spec: Batch;
  references: References;
}

/** Two items do the same if they have one fingerprint, and share a stamp. A stamp is a digest of an item's `Data`. */
export interface Work extends Data {
  fingerprint: string;
}

/** The fingerprint is what Azure is sent, less what only says where it runs, for how long at most, and what it is called. */
export function workOf(
  workspacePath: string,
  { spec, references }: Revision,
  item: Item,
  overrides?: Overrides,
): Work | WhyNotReused {
  const written = spec.jobs[item.template];
  if (!written) return 'new';
  const job = renderJob(written, item.params, overrides);
  const params = { ...item.params, ...overrides?.params };
  // A row's place in an earlier stage says nothing of its work, unless the job reads it.
  if (spec.stage && !/from_item/i.test(JSON.stringify(job))) delete params['from.item'];
  const data = dataOf(job, params, spec);
  if (typeof data === 'string') return data;
  const fields = jobFields(withParams(job, params, {}), new Links(workspacePath, references));
  const { description: _text, properties: _notes, computeId: _compute, queueSettings: _tier, limits, ...sent } = fields;
  const work = data.uploaded.length > 0 ? withoutHashes(sent, data.uploaded) : sent;
  // A command that names its item's number does other work as another item.
  const number = JSON.stringify(job).includes('AMLHERD_ITEM') ? item.number : null;
  const key = typeof spec.reuse === 'object' ? fillText(spec.reuse.key, params) : null;
  // With no data and no key to tell by, a stage is taken to draw on all that the stages which it needs have done.
  const isBlind = key === null && ![...fileFieldsOf(job)].some(({ kind }) => kind === 'data');
  const after = (isBlind && spec.stage?.after) || [];
  return {
    ...data,
    fingerprint: digestOfFields([
      work,
      job.type === 'command' ? null : limits,
      number,
      spec.secrets,
      key,
      ...[after].flat(),
    ]),
  };
}

/** Each of these addresses gives way to its place in the list, which ties it to its part of a stamp. */
const withoutHashes = (sent: object, uploaded: string[]): unknown =>
  JSON.parse(JSON.stringify(sent), (_, value) =>
    uploaded.includes(value) ? [uploaded.indexOf(value), withoutUploadHash(value)] : value,
  );

/** The stamp that needs no listing. Only data that cannot change has one. */
export const stampOfAddresses = ({ uploaded, stored }: Data): string | undefined =>
  stored.length > 0 ? undefined : digest(...uploaded);

export const hasData = ({ uploaded, stored }: Data): boolean => uploaded.length + stored.length > 0;

/** Names an item's entry in the ledger's stamps. It holds only while the item does the work that was stamped. */
export const stampKey = ({ number }: Item, { fingerprint }: Work): string => `${number} ${fingerprint}`;
