// Which of a batch's targets may be used now.

import { own } from '../base/objects.ts';
import { type Site, siteOf } from '../base/site.ts';
import { otherSites, targetName } from '../batch/targets.ts';
import type { Head } from './head.ts';
import type { Item } from './item.ts';
import type { Signs, Silence, Target } from './target.ts';

/** The targets among which work can fail over. A batch with fewer than two has none. */
export interface Choice {
  all: Target[];
  well: Target[];
  /** An item's attempts build on each other's outputs, which stay in the workspace where they were written. */
  hasCheckpoints?: boolean;
}

export const isSpread = ({ policy }: Pick<Head, 'policy'>): boolean => otherSites(policy).length > 0;

export const silenceOf = ({ silent }: Head, target: Target): Silence | undefined => own(silent, siteOf(target));

export function choiceOf(head: Head): Choice | undefined {
  const { targets = [], checkpoint = [] } = head.policy;
  if (targets.length < 2) return undefined;
  const all = targets.map(targetName).filter((name) => !own(head.health, name)?.isLeftOut);
  const well = all.filter((name) => !own(head.health, name)?.fault && !silenceOf(head, name));
  return { all, well, hasCheckpoints: checkpoint.length > 0 };
}

/** The part of a choice that is in these workspaces. If that is nothing, it is the whole. */
export function choiceIn(sites: Site[] | undefined, choice: Choice): Choice {
  const isThere = (target: Target): boolean => sites?.includes(siteOf(target)) ?? true;
  return choice.all.some(isThere)
    ? { ...choice, all: choice.all.filter(isThere), well: choice.well.filter(isThere) }
    : choice;
}

/** The workspace that holds an item's checkpoint, as a list of one. Values that were corrected since have a new checkpoint. */
export function checkpointSites({ attempts, corrected }: Item, { hasCheckpoints }: Choice): Site[] | undefined {
  const begun = hasCheckpoints && !corrected && attempts.findLast(({ startedAt, params }) => startedAt && !params);
  return begun ? [siteOf(begun.target)] : undefined;
}

/** The part of a choice that was open to an item's last attempt, and still is. */
export const choiceFor = (item: Item, choice: Choice): Choice =>
  choiceIn(checkpointSites(item, choice), choiceIn(item.attempts.at(-1)?.sites, choice));

export const signsOf = ({ tallies }: Head, target: Target): Signs[] =>
  Object.values(tallies).flatMap(({ signs }) => own(signs, target) ?? []);
