// Takes note of which of a batch's workspaces answer. `state/target.ts` says what follows for one that does not.

import { own, sum } from '../base/objects.ts';
import { type Site, siteOf, workspaceAt } from '../base/site.ts';
import { MINUTE, NEVER, SECOND } from '../base/time.ts';
import { targetName } from '../batch/targets.ts';
import type { Head } from '../state/head.ts';
import { signsOf } from '../state/targets.ts';

/** By site: why it does not answer, or null if it does. */
export type Knocks = Record<Site, string | null>;

/** A knock that hangs holds up its wave, so they come ever more seldom. */
const KNOCK_PAUSE_MS = { least: SECOND, most: MINUTE };

export function noteKnocks(head: Head, knocks: Knocks, now: number): void {
  const silent = new Map(Object.entries(head.silent ?? {}));
  for (const [site, reason] of Object.entries(knocks)) {
    const since = silent.get(site)?.since ?? now;
    const pauseMs = Math.min(KNOCK_PAUSE_MS.most, Math.max(KNOCK_PAUSE_MS.least, (now - since) / 2));
    if (reason !== null) silent.set(site, { reason, since, knockAt: now + Math.round(pauseMs) });
    // Its jobs have gone unwatched.
    else if (silent.delete(site)) head.look.at = now;
  }
  head.silent = silent.size > 0 ? Object.fromEntries(silent) : undefined;
}

export const knockDueAt = ({ silent = {} }: Head): number =>
  Math.min(NEVER, ...Object.values(silent).map(({ knockAt }) => knockAt));

/** The silent workspaces that the batch cannot do without, in words: they have its live jobs, or all its targets. */
export function awaitedSites(head: Head): string[] {
  if (head.end) return [];
  const targets = (head.policy.targets ?? []).map(targetName);
  const isAllSilent = targets.every(
    (target) => own(head.silent, siteOf(target)) ?? own(head.health, target)?.isLeftOut,
  );
  return Object.entries(head.silent ?? {}).flatMap(([site, { reason }]) => {
    const signs = targets.filter((target) => siteOf(target) === site).flatMap((target) => signsOf(head, target));
    const isAwaited = isAllSilent || sum(signs, ({ live }) => live) > 0;
    return isAwaited ? `The workspace ${workspaceAt(site, head.workspace).name} to answer. ${reason}` : [];
  });
}
