// What the name of a target stands for: which an item may use, what each allows, and how a job is sent there.

import { workspacePath } from '../base/workspace-id.ts';
import type { Batch } from '../batch/batch.ts';
import type { Job } from '../job/job.ts';
import { computeName, demandsOf, type Overrides, renderJob } from '../job/render.ts';
import type { Head } from '../state/head.ts';
import type { Attempt, Item } from '../state/item.ts';
import type { Target } from '../state/target.ts';

/** Azure's resource names ignore case. */
export const targetOn = (compute: string): Target => (computeName(compute) ?? compute).toLowerCase();

/** The same for every batch that shares the target, so that they share its seats. */
export const identityOf = ({ workspace }: Head, target: Target): string[] => [
  workspacePath(workspace).toLowerCase(),
  target,
];

/** The most live jobs on a target: of this batch, and of all together. */
interface TargetLimits {
  slots: number;
  cap: number;
}

/** The targets that have a limit: the batch's own in its order of preference, and then the operator's. */
export function limitedTargets({ policy }: Head, caps = new Map<Target, number>()): Map<Target, TargetLimits> {
  const slots = new Map(policy.targets?.map(({ compute, slots }) => [targetOn(compute), slots]));
  const limitsOf = (target: Target): TargetLimits => ({
    slots: slots.get(target) ?? Infinity,
    cap: caps.get(target) ?? Infinity,
  });
  return new Map([...slots.keys(), ...caps.keys()].map((target) => [target, limitsOf(target)]));
}

/** Where an item's next attempt may run, in order of preference. Empty if that is no named compute. */
export function targetsFor(item: Item, job: Job | undefined, { targets = [] }: Batch): Target[] {
  if (targets.length === 0 || item.overrides?.compute || !job) {
    const compute = job && demandsOf(renderJob(job, item.corrected ?? item.params, item.overrides)).compute;
    return compute ? [targetOn(compute)] : [];
  }
  const names = targets.map(({ compute }) => targetOn(compute));
  const last = item.attempts.at(-1);
  const mustMove = /^(stuck|preempted)$/.test(last?.end?.failure?.cause ?? '') && names.length > 1;
  return names.filter((name) => !mustMove || name !== last?.target);
}

/** How an attempt's job differs from the one that was written: by its target, and by any retry rule. */
export function overridesOf({ target, overrides }: Attempt, { targets }: Batch): Overrides | undefined {
  const compute = targets?.find((each) => targetOn(each.compute) === target)?.compute;
  return compute ? { compute, ...overrides } : overrides;
}
