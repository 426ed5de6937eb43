// What the name of a target stands for: which an item may use, what each allows, and how a job is sent there.

import { faultsOn, isTargetsFault } from '../attempts/retry-policy.ts';
import { listedFor, siteOf, withoutSite, workspaceAt } from '../base/site.ts';
import { workspacePath } from '../base/workspace-id.ts';
import type { Batch } from '../batch/batch.ts';
import { targetName } from '../batch/targets.ts';
import type { Job } from '../job/job.ts';
import { demandsOf, type Overrides, renderJob } from '../job/render.ts';
import type { Head } from '../state/head.ts';
import { type Attempt, type Item, recentFailures } from '../state/item.ts';
import type { Target } from '../state/target.ts';
import type { Choice } from '../state/targets.ts';

/** The same for every batch that shares the target, so that they share its seats. */
export const identityOf = ({ workspace }: Head, target: Target): string[] => [
  workspacePath(workspaceAt(siteOf(target), workspace)).toLowerCase(),
  withoutSite(target),
];

/** The most live jobs on a target: of this batch, and of all together. */
interface TargetLimits {
  slots: number;
  cap: number;
}

export const capOn = ({ workspace }: Head, target: Target, caps?: Map<string, number>): number | undefined =>
  listedFor(target, workspace, (name) => caps?.get(name));

/** The targets that have a limit: the batch's own in its order of preference, and then the operator's. */
export function limitedTargets(head: Head, caps = new Map<Target, number>()): Map<Target, TargetLimits> {
  const slots = new Map(head.policy.targets?.map((target) => [targetName(target), target.slots]));
  const capped = [...caps.keys()].map(withoutSite).filter((target) => capOn(head, target, caps));
  const limitsOf = (target: Target): TargetLimits => ({
    slots: slots.get(target) ?? Infinity,
    cap: capOn(head, target, caps) ?? Infinity,
  });
  return new Map([...slots.keys(), ...capped].map((target) => [target, limitsOf(target)]));
}

/** Where an item's next attempt may run, in order of preference. Empty if that is no named compute. `choice` is the item's own. */
export function targetsFor(item: Item, job: Job | undefined, { targets = [] }: Batch, choice?: Choice): Target[] {
  if (targets.length === 0 || item.overrides?.compute || !job) {
    const compute = job && demandsOf(renderJob(job, item.corrected ?? item.params, item.overrides)).compute;
    return compute ? [targetName({ compute })] : [];
  }
  if (!choice) return targets.map(targetName);
  const last = item.attempts.at(-1);
  const hasMoved = last?.cancel?.why === 'move' && choice.well.some((name) => name !== last.target);
  if (hasMoved) return choice.well.filter((name) => name !== last.target);
  // An item that has met a target's fault goes where it has met the fewest, so it is given up only once it has tried all.
  const counts = faultsOn(item, choice);
  const fewest = Math.min(...counts.values());
  return recentFailures(item).some(isTargetsFault)
    ? [...counts.keys()].filter((name) => counts.get(name) === fewest)
    : choice.all;
}

/** How an attempt's job differs from the one that was written: by its target, and by any retry rule. */
export function overridesOf({ target, overrides }: Attempt, { targets }: Batch): Overrides | undefined {
  const compute = targets?.find((each) => targetName(each) === target)?.compute;
  return compute ? { compute, ...overrides } : overrides;
}
