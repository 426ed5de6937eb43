// A batch may have targets in other workspaces than its own, which is its home. A site is how it names one of them.

import { Problem } from './problem.ts';
import type { WorkspaceId } from './workspace-id.ts';

/** `[[SUBSCRIPTION/]GROUP/]NAME`. What is left out is as in the home workspace. */
export type Site = string;

export const HOME: Site = '';

/** Azure's rules for the three names, loosely: each is one segment of an address. */
const SITE = /^(?:(?:[\w-]+\/)?[\p{L}\p{N}_().-]*[\p{L}\p{N}_()-]\/)?[\w-]+$/u;

export const isSite = (text: string): boolean => SITE.test(text);

const partsOf = ({ subscriptionId, resourceGroup, name }: WorkspaceId): string[] => [
  subscriptionId,
  resourceGroup,
  name,
];

export function workspaceAt(site: Site | undefined, home: WorkspaceId): WorkspaceId {
  const [name = home.name, resourceGroup = home.resourceGroup, subscriptionId = home.subscriptionId] = site
    ? site.split('/').reverse()
    : [];
  return { subscriptionId, resourceGroup, name };
}

/** Names a workspace from anywhere. */
export const wholeSite = (workspace: WorkspaceId): Site => partsOf(workspace).join('/');

/** The same for all spellings of one workspace, since Azure ignores case. */
export const siteKey = (site: Site, home: WorkspaceId): string => wholeSite(workspaceAt(site, home)).toLowerCase();

export function shortestSite(site: Site, home: WorkspaceId): Site {
  const [parts, ofHome] = [partsOf(workspaceAt(site, home)), partsOf(home)];
  const from = parts.findIndex((part, at) => part.toLowerCase() !== ofHome[at]?.toLowerCase());
  return from < 0 ? HOME : parts.slice(from).join('/');
}

/** A batch calls a compute of another workspace `SITE/NAME`. */
export const inSite = (site: Site | undefined, name: string): string => (site ? `${site}/${name}` : name);

export const siteOf = (compute: string): Site => compute.slice(0, Math.max(0, compute.lastIndexOf('/')));

export const withoutSite = (compute: string): string => compute.slice(compute.lastIndexOf('/') + 1);

/** What an operator's list has for a compute. It may name the workspace at any length, and the longest name counts. */
export function listedFor<T>(
  compute: string,
  home: WorkspaceId,
  entry: (name: string) => T | undefined,
): T | undefined {
  const site = siteOf(compute);
  const parts = [...siteKey(site, home).split('/'), withoutSite(compute)];
  const names = (site ? [0, 1, 2] : [0, 1, 2, 3]).map((from) => parts.slice(from).join('/'));
  return names.map(entry).find((found) => found !== undefined);
}

/** The name in an entry of such a list, in lower case. Undefined if it is none. */
export function readComputeName(text: string): string | undefined {
  const name = text.trim().replace(/(?<=^|\/)azureml:/, '');
  const isSound = /^[\w-]+$/.test(withoutSite(name)) && (!name.includes('/') || isSite(siteOf(name)));
  return isSound ? name.toLowerCase() : undefined;
}

/** Reads `AMLHERD_WORKSPACES`: the workspaces that a service may use beside its own. */
export function parseSites(setting = ''): Site[] {
  const sites = setting.split(',').flatMap((entry) => entry.trim() || []);
  const bad = sites.find((site) => !isSite(site));
  if (bad === undefined) return sites;
  throw new Problem('invalid', {
    code: 'bad_workspace',
    place: 'AMLHERD_WORKSPACES',
    message: `${JSON.stringify(bad)} is no workspace.`,
    remedy: 'Write each as [[SUBSCRIPTION/]GROUP/]NAME, with commas between: lab-us,research-eu/lab-eu',
  });
}
