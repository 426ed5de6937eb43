// From settings to a workspace. The SDKs are slow to load, so they are loaded only when a workspace is needed.

import type { TokenCredential } from '@azure/identity';
import { Problem } from '../core/base/problem.ts';
import { wholeSite } from '../core/base/site.ts';
import type { WorkspaceId } from '../core/base/workspace-id.ts';
import { systemClock } from '../support/clock.ts';
import { secureRandom } from '../support/random.ts';
import type { Credential, Person } from './auth/credential.ts';
import { fixedCredential } from './auth/tokens.ts';
import { cloudOf, PUBLIC_CLOUD, parseEndpoint } from './transport/cloud.ts';
import type { Workspace } from './workspace.ts';

export type Variables = Record<string, string | undefined>;

const WORKSPACE_VARIABLES = ['AMLHERD_SUBSCRIPTION_ID', 'AMLHERD_RESOURCE_GROUP', 'AMLHERD_WORKSPACE'];

export function workspaceIfNamedBy(variables: Variables): WorkspaceId | undefined {
  const [subscriptionId, resourceGroup, name] = WORKSPACE_VARIABLES.map((variable) => variables[variable]?.trim());
  return subscriptionId && resourceGroup && name ? { subscriptionId, resourceGroup, name } : undefined;
}

export function workspaceNamedBy(variables: Variables): WorkspaceId {
  const named = workspaceIfNamedBy(variables);
  if (named) return named;
  throw new Problem('invalid', {
    code: 'no_workspace_named',
    message: 'No Azure ML workspace is named.',
    remedy: `Set ${WORKSPACE_VARIABLES.filter((variable) => !variables[variable]?.trim()).join(', ')}, or keep the workspace's config.json in this folder.`,
  });
}

/** Keeps one `Workspace` for each workspace id, so that all batches in this process share its pacers. */
export function connector(variables: Variables, person?: Person): (workspace: WorkspaceId) => Promise<Workspace> {
  let first: Promise<Workspace> | undefined;
  return async (workspace) => {
    first ??= connect(workspace, variables, person);
    return (await first).at(wholeSite(workspace));
  };
}

async function connect(workspace: WorkspaceId, variables: Variables, person: Person | undefined): Promise<Workspace> {
  const endpoint = endpointNamedBy(variables).origin;
  const credential = await credentialFor(variables, person);
  const { Workspace } = await import('./workspace.ts');
  const isPersonal = person !== undefined;
  return new Workspace({ workspace, endpoint, credential, isPersonal, clock: systemClock, random: secureRandom });
}

export const endpointNamedBy = (variables: Variables): URL =>
  parseEndpoint(variables.AMLHERD_ARM_ENDPOINT || PUBLIC_CLOUD.endpoint);

/** The credential that the settings ask for. `way` says how it signed in, once it has. */
export async function credentialFor(
  variables: Variables,
  person: Person | undefined,
): Promise<TokenCredential & { way: string | undefined }> {
  const endpoint = endpointNamedBy(variables);
  const token = variables.AMLHERD_ARM_TOKEN?.trim();
  if (token) return { ...fixedCredential(token), way: 'AMLHERD_ARM_TOKEN' };
  if (endpoint.protocol === 'http:') {
    throw new Problem('invalid', {
      code: 'no_token',
      message: 'AMLHERD_ARM_ENDPOINT is plain http, so no Azure credential is sent to it.',
      remedy: 'Set AMLHERD_ARM_TOKEN to the token that `amlherd workspace` printed.',
    });
  }
  return signIn(variables, person);
}

/** A credential that works for any of Azure's services, unlike a ready token. */
export async function signIn(variables: Variables, person: Person | undefined): Promise<Credential> {
  const [library, { Credential }] = await Promise.all([import('@azure/identity'), import('./auth/credential.ts')]);
  const authorityHost = cloudOf(endpointNamedBy(variables))?.authority;
  return new Credential({ ...person, library, variables, authorityHost, clock: systemClock });
}
