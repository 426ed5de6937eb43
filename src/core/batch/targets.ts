// A batch's `targets`, and the workspaces that they are in.

import { mapValues } from '../base/objects.ts';
import { Problem } from '../base/problem.ts';
import { HOME, inSite, type Site, shortestSite, siteKey } from '../base/site.ts';
import type { WorkspaceId } from '../base/workspace-id.ts';
import { computeName } from '../job/compute-name.ts';
import type { Batch, WrittenTarget } from './batch.ts';

type WithTargets = Pick<Batch, 'targets' | 'stages'>;

/** Azure's resource names ignore case. */
export const targetName = ({ workspace, compute }: Pick<WrittenTarget, 'workspace' | 'compute'>): string =>
  inSite(workspace, (computeName(compute) ?? compute).toLowerCase());

export const allTargets = ({ targets, stages = {} }: WithTargets): WrittenTarget[] =>
  [targets, ...Object.values(stages).map((stage) => stage.targets)].flatMap((each) => each ?? []);

/** The workspaces other than its own in which a batch has targets. */
export const otherSites = (batch: WithTargets): Site[] => [
  ...new Set(allTargets(batch).flatMap(({ workspace }) => workspace ?? [])),
];

/** Whether any of its items may run at home, by their targets. */
export const runsAtHome = ({ targets = [] }: WithTargets): boolean =>
  targets.length === 0 || targets.some(({ workspace }) => !workspace);

/** The batch with one spelling for each workspace, and none for its own. Only such a batch is checked or stored. */
export function withSettledSites(batch: Batch, home: WorkspaceId): Batch {
  if (otherSites(batch).length === 0) return batch;
  const spellings = new Map<string, Site>();
  const settle = <T extends WithTargets>(holder: T): T => {
    const targets = holder.targets?.map(({ workspace: written = HOME, ...target }) => {
      const workspace = spellings.get(siteKey(written, home)) ?? shortestSite(written, home);
      spellings.set(siteKey(written, home), workspace);
      return workspace ? { workspace, ...target } : target;
    });
    const twice = targets?.map(targetName).find((name, at, names) => names.indexOf(name) < at);
    if (!twice) return targets ? { ...holder, targets } : holder;
    const message = `${JSON.stringify(twice)} is a target twice, under two names for its workspace.`;
    throw new Problem('invalid', {
      code: 'bad_value',
      place: 'targets',
      message,
      remedy: 'Add up its slots in one entry.',
    });
  };
  return { ...settle(batch), ...(batch.stages && { stages: mapValues(batch.stages, settle) }) };
}

/** `listed` are the other workspaces that a service may use. Where there is no list, any may be used. */
export const isListed = (site: Site, home: WorkspaceId, listed: Site[] | undefined): boolean =>
  !listed || [HOME, ...listed].some((each) => siteKey(each, home) === siteKey(site, home));

export function checkListed(batch: Batch, home: WorkspaceId, listed: Site[] | undefined): void {
  const stranger = otherSites(batch).find((site) => !isListed(site, home, listed));
  if (stranger === undefined) return;
  throw new Problem('invalid', {
    code: 'workspace_not_listed',
    place: 'targets',
    message: `The service may not use the workspace ${stranger}. It has ${[home.name, ...(listed ?? [])].join(', ')}.`,
    remedy: 'Name one of those, or ask its operator to add this one to AMLHERD_WORKSPACES.',
  });
}
