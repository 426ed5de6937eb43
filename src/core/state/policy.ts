import { type Batch, contentOf } from '../batch/batch.ts';

const POLICY_KEYS = [
  'concurrency',
  'retry',
  'tolerate',
  'poll',
  'stuck',
  'fail_fast',
  'deadline',
  'budget',
  'checkpoint',
  'targets',
  'pack',
  'notify',
] as const;

/** The settings that steer a batch, as opposed to those that say what it runs. They can change in flight. */
export type Policy = Pick<Batch, (typeof POLICY_KEYS)[number]>;

export function splitBatch(batch: Batch): { policy: Policy; work: Omit<Batch, keyof Policy> } {
  const work = { ...contentOf(batch) };
  const policy = Object.fromEntries(POLICY_KEYS.map((key) => [key, work[key]])) as Policy;
  for (const key of POLICY_KEYS) Reflect.deleteProperty(work, key);
  return { policy, work };
}
