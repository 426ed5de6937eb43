// Which of a batch's targets may be used now.

import { own } from '../base/objects.ts';
import { computeName } from '../job/compute-name.ts';
import type { Head } from './head.ts';
import type { Signs, Target } from './target.ts';

/** Azure's resource names ignore case. */
export const targetOn = (compute: string): Target => (computeName(compute) ?? compute).toLowerCase();

/** The targets among which work can fail over. A batch with fewer than two has none. */
export interface Choice {
  all: Target[];
  well: Target[];
}

export function choiceOf({ policy: { targets = [] }, health }: Head): Choice | undefined {
  const all = targets.map(({ compute }) => targetOn(compute)).filter((name) => !own(health, name)?.isLeftOut);
  return targets.length > 1 ? { all, well: all.filter((name) => !own(health, name)?.fault) } : undefined;
}

export const signsOf = ({ tallies }: Head, target: Target): Signs[] =>
  Object.values(tallies).flatMap(({ signs }) => own(signs, target) ?? []);
