import { json, type Reply, type Route, route, userError } from '../model/http.ts';
import { REGION, RESOURCE_TYPE, STORAGE_ACCOUNT, trackingUri, WORKSPACE, WORKSPACE_PATH } from '../model/identity.ts';
import { ARTIFACT_DATASTORE, containerOf, DEFAULT_DATASTORE } from '../model/locations.ts';
import type { Compute, Service } from '../model/service.ts';
import { guidOf, signature } from '../model/signatures.ts';

/** The workspace itself, its computes and its datastores. */
export function resourceRoutes(service: Service): Route[] {
  const datastores = [DEFAULT_DATASTORE, ARTIFACT_DATASTORE, ...(service.inventory.datastores ?? [])];
  const { defaultDatastore = DEFAULT_DATASTORE } = service.inventory;
  const datastore = (name: string): string => {
    if (datastores.includes(name) || (!service.inventory.datastores && /^\w+$/.test(name))) return name;
    throw userError(404, `Could not find datastore: ${name}.`, 'NotFound');
  };
  return [
    route('workspace', 'GET', /^\/WS$/, ({ origin }) => describeWorkspace(origin)),
    route('discovery', 'GET', /^\/discovery$/, ({ origin }) => json({ api: origin, history: origin })),
    route('asset.read', 'GET', /^\/WS\/computes\/([^/]+)$/, (_call, name) => {
      const compute = findCompute(service, name);
      if (!compute) throw userError(404, `Compute ${name} was not found.`, 'NotFound', 'ComputeNotFound');
      return json(describeCompute(name, compute));
    }),
    route('asset.read', 'GET', /^\/WS\/datastores$/, ({ origin, query }) => {
      const names = query.get('isDefault') === 'true' ? [defaultDatastore] : datastores;
      return json({ value: names.map((name) => describeDatastore(origin, name, defaultDatastore)) });
    }),
    route('asset.read', 'GET', /^\/WS\/datastores\/([^/]+)$/, ({ origin }, name) =>
      json(describeDatastore(origin, datastore(name), defaultDatastore)),
    ),
    route('asset.read', 'POST', /^\/WS\/datastores\/([^/]+)\/listSecrets$/, (_call, name) =>
      json({ secretsType: 'Sas', sasToken: signature(service, containerOf(datastore(name)), 'racwl') }),
    ),
  ];
}

export function findCompute({ inventory: { computes } }: Service, name: string): Required<Compute> | undefined {
  if (computes && !Object.hasOwn(computes, name)) return undefined;
  return { vmSize: 'STANDARD_DS3_V2', vmPriority: 'Dedicated', maxNodeCount: 100, errors: null, ...computes?.[name] };
}

function describeWorkspace(origin: string): Reply {
  const properties = {
    workspaceId: guidOf(WORKSPACE_PATH),
    provisioningState: 'Succeeded',
    discoveryUrl: `${origin}/discovery`,
    mlFlowTrackingUri: trackingUri(origin),
  };
  return json({ id: WORKSPACE_PATH, name: WORKSPACE.name, type: RESOURCE_TYPE, location: REGION, properties });
}

function describeCompute(name: string, { vmSize, vmPriority, maxNodeCount, errors }: Required<Compute>): object {
  const scaleSettings = { minNodeCount: 0, maxNodeCount, nodeIdleTimeBeforeScaleDown: 'PT2M' };
  const cluster = { vmSize, vmPriority, scaleSettings, allocationState: 'Steady', currentNodeCount: 0, errors };
  const properties = { computeType: 'AmlCompute', provisioningState: 'Succeeded', properties: cluster };
  return { id: `${WORKSPACE_PATH}/computes/${name}`, name, type: `${RESOURCE_TYPE}/computes`, properties };
}

/** In Azure, `endpoint` is a suffix such as `core.windows.net`. Here it is a host, and the account starts the path. */
function describeDatastore(origin: string, name: string, defaultDatastore: string): object {
  const [protocol, endpoint] = origin.split('://');
  const properties = {
    datastoreType: 'AzureBlob',
    isDefault: name === defaultDatastore,
    accountName: STORAGE_ACCOUNT,
    containerName: containerOf(name),
    endpoint,
    protocol,
    credentials: { credentialsType: 'Sas' },
  };
  return { id: `${WORKSPACE_PATH}/datastores/${name}`, name, type: `${RESOURCE_TYPE}/datastores`, properties };
}
