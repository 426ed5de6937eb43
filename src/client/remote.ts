// A running service as the backend. It drives its own batches, so a command only uploads, asks and reads.

import { type Client, createClient } from '../api/client.ts';
import { connector, workspaceNamedBy } from '../azureml/connector.ts';
import { withStudioLinks } from '../azureml/studio.ts';
import { isLoopback } from '../azureml/transport/cloud.ts';
import type { Workspace } from '../azureml/workspace.ts';
import type { Catalog } from '../batches/catalog/catalog.ts';
import type { Herd } from '../batches/herd.ts';
import { Problem } from '../core/base/problem.ts';
import { SECOND } from '../core/base/time.ts';
import type { WorkspaceId } from '../core/base/workspace-id.ts';
import { allJobs } from '../core/batch/batch.ts';
import { localFileFields } from '../core/job/file-fields.ts';
import type { ItemView } from '../core/views/types.ts';
import { clientOf, isLocalWorkspace } from '../hosting/embedded/folders.ts';
import { SERVICE_WORKSPACE, workspaceToken } from '../hosting/service-workspace.ts';
import type { Backend } from './backend.ts';
import type { Settings } from './settings.ts';

interface Service extends Pick<Client, 'workspace'>, Partial<Pick<Client, 'check'>> {
  herd: Herd;
  catalog: Catalog;
  isNear: boolean;
}

export async function overHttp(settings: Settings, url: string): Promise<Backend> {
  const client = createClient({ url, key: settings.variables.AMLHERD_KEY, owner: settings.owner });
  if (Object.values(settings.flagged).some(Boolean)) checkFlags(settings.flagged, await client.workspace());
  const isNear = isLoopback(new URL(url));
  return backendOf(settings, {
    herd: client,
    catalog: client,
    workspace: client.workspace,
    check: client.check,
    isNear,
  });
}

/** For a caller who has the service's storage account, and not its address. */
export async function throughStorage(settings: Settings): Promise<Backend> {
  // Only the service knows its channels, and the workspaces that it may use.
  const {
    channels: _,
    workspaces: _listed,
    ...services
  } = (await import('../hosting/deployed.ts')).servicesFromSettings(settings.variables);
  return backendOf(settings, {
    herd: (await import('../batches/herd.ts')).herdOf({ ...services, caller: settings.owner }),
    catalog: (await import('../batches/catalog/catalog.ts')).catalogOf(services),
    workspace: async () => workspaceNamedBy(settings.variables),
    isNear: false,
  });
}

function backendOf(settings: Settings, service: Service): Backend {
  return {
    herd: withLinks(service.herd, settings),
    catalog: async () => service.catalog,
    leastPauseMs: service.isNear ? 250 : 2 * SECOND,
    async upload(batch, options = {}) {
      if (settings.local) checkIsLocal(options.workspace ?? (await service.workspace()));
      if (localFileFields(allJobs(batch)).length === 0) {
        // The caller then needs no access to the workspace: the service checks, in the one where new batches run.
        const checked = options.workspace ? undefined : await service.check?.(batch);
        if (checked) options.onChecked?.(checked.computes);
        return { batch };
      }
      const { checkAndUpload } = await import('../batches/intake/check-and-upload.ts');
      return {
        batch: await checkAndUpload(await reach(settings, service, options.workspace), batch, {
          ...options,
          runsElsewhere: !service.isNear,
        }),
      };
    },
    view: (workspace) => reach(settings, service, workspace),
    keepDriven: async () => {},
    isDriven: async () => true,
    whatGoesOn: () => 'It goes on in the service, which commands reach through AMLHERD_URL.',
    close: async () => {},
  };
}

function withLinks(herd: Herd, { variables }: Settings): Herd {
  const linker = async (batch: string): Promise<(item: ItemView) => ItemView> => {
    const { workspace } = await herd.get(batch);
    return (item) => withStudioLinks(item, workspace, variables.AMLHERD_ARM_ENDPOINT);
  };
  return {
    ...herd,
    item: async (batch, item) => (await linker(batch))(await herd.item(batch, item)),
    items: async (batch, query) => {
      const [slice, link] = await Promise.all([herd.items(batch, query), linker(batch)]);
      return { ...slice, value: slice.value.map(link) };
    },
  };
}

const FLAGS = [
  ['name', '--workspace'],
  ['resourceGroup', '--resource-group'],
  ['subscriptionId', '--subscription'],
] as const;

/** A service runs batches in its own workspace, which may be in another region than the one that was asked for. */
function checkFlags(flagged: Settings['flagged'], served: WorkspaceId): void {
  for (const [part, flag] of FLAGS) {
    const asked = flagged[part]?.trim();
    if (!asked || asked.toLowerCase() === served[part].toLowerCase()) continue;
    throw new Problem('invalid', {
      code: 'other_workspace',
      place: flag,
      message: `The service at AMLHERD_URL runs batches in ${served[part]}, not in ${asked}.`,
      remedy: `Leave out ${flag} to use the service's workspace, or unset AMLHERD_URL to drive the batch from here.`,
    });
  }
}

/** Someone who means to rehearse must not end up paying for real jobs. */
function checkIsLocal(workspace: WorkspaceId): void {
  if (isLocalWorkspace(workspace)) return;
  throw new Problem('invalid', {
    code: 'not_local',
    place: '--local',
    message: `The service runs this in the workspace ${workspace.name}, not on this machine.`,
    remedy: 'Leave out --local, or unset AMLHERD_URL.',
  });
}

/** The service says which workspace. Only the caller's own settings say where its Azure credential goes. */
async function reach({ variables, person }: Settings, service: Service, pinned?: WorkspaceId): Promise<Workspace> {
  if (pinned && !isLocalWorkspace(pinned)) return connector(variables, person)(pinned);
  const { endpoint, ...current } = await service.workspace();
  const workspace = pinned ?? current;
  if (!isLocalWorkspace(workspace)) return connector(variables, person)(workspace);
  if (endpoint && service.isNear && isLoopback(new URL(endpoint)) && workspace.name === SERVICE_WORKSPACE.name) {
    return clientOf({ endpoint, token: workspaceToken(variables.AMLHERD_KEY?.trim() ?? '') });
  }
  throw new Problem('invalid', {
    code: 'workspace_out_of_reach',
    message: `Files cannot be uploaded to the local workspace ${workspace.name} through the service.`,
    remedy: 'Run this where the service runs, with its AMLHERD_HOME and without AMLHERD_URL.',
  });
}
