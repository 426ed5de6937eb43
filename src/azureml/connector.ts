// From settings to a workspace. The SDKs are slow to load, so they are loaded only when a workspace is needed.
import type { TokenCredential } from '@azure/identity';
import { Problem } from '../core/problem.ts';
import { type WorkspaceId, workspacePath } from '../core/workspace-id.ts';
import { systemClock } from '../support/clock.ts';
import { secureRandom } from '../support/random.ts';
import { cloudOf, PUBLIC_CLOUD, parseEndpoint } from './cloud.ts';
import { fixedCredential } from './tokens.ts';
import type { Workspace } from './workspace.ts';

export type Variables = Record<string, string | undefined>;

const WORKSPACE_VARIABLES = ['AMLHERD_SUBSCRIPTION_ID', 'AMLHERD_RESOURCE_GROUP', 'AMLHERD_WORKSPACE'];

export function workspaceNamedBy(variables: Variables): WorkspaceId {
  const [subscriptionId, resourceGroup, name] = WORKSPACE_VARIABLES.map((variable) => variables[variable]?.trim());
  if (subscriptionId && resourceGroup && name) return { subscriptionId, resourceGroup, name };
  throw new Problem('invalid', {
    code: 'no_workspace_named',
    message: 'No Azure ML workspace is named.',
    remedy: `Set ${WORKSPACE_VARIABLES.filter((variable) => !variables[variable]?.trim()).join(', ')}.`,
  });
}

/** Keeps one `Workspace` for each, so that all batches in this process share its pacers. */
export function connector(variables: Variables): (workspace: WorkspaceId) => Promise<Workspace> {
  const connected = new Map<string, Promise<Workspace>>();
  return (workspace) => {
    const connection = connected.get(workspacePath(workspace)) ?? connect(workspace, variables);
    connected.set(workspacePath(workspace), connection);
    return connection;
  };
}

async function connect(workspace: WorkspaceId, variables: Variables): Promise<Workspace> {
  const endpoint = parseEndpoint(variables.AMLHERD_ARM_ENDPOINT || PUBLIC_CLOUD.endpoint);
  const token = variables.AMLHERD_ARM_TOKEN?.trim();
  const credential = token ? fixedCredential(token) : await defaultCredential(endpoint);
  const { Workspace } = await import('./workspace.ts');
  return new Workspace({ workspace, endpoint: endpoint.origin, credential, clock: systemClock, random: secureRandom });
}

async function defaultCredential(endpoint: URL): Promise<TokenCredential> {
  if (endpoint.protocol === 'http:') {
    throw new Problem('invalid', {
      code: 'no_token',
      message: 'AMLHERD_ARM_ENDPOINT is plain http, so no Azure credential is sent to it.',
      remedy: 'Set AMLHERD_ARM_TOKEN to the token that `amlherd workspace` printed.',
    });
  }
  const { DefaultAzureCredential } = await import('@azure/identity');
  return new DefaultAzureCredential({ authorityHost: cloudOf(endpoint)?.authority });
}
