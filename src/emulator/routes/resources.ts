import { exactly, json, type Reply, type Route, route, userError } from '../model/http.ts';
import { type Identity, RESOURCE_TYPE, trackingUri } from '../model/identity.ts';
import { ARTIFACT_DATASTORE, containerOf, DEFAULT_DATASTORE } from '../model/locations.ts';
import { accountOf, type Compute, type Service } from '../model/service.ts';
import { guidOf, signature } from '../model/signatures.ts';

/** The workspace itself, its computes and its datastores. */
export function resourceRoutes(service: Service): Route[] {
  const datastores = [DEFAULT_DATASTORE, ARTIFACT_DATASTORE, ...(service.inventory.datastores ?? [])];
  const { identity } = service;
  const { defaultDatastore = DEFAULT_DATASTORE } = service.inventory;
  const datastore = (name: string): string => {
    if (datastores.includes(name) || (!service.inventory.datastores && /^\w+$/.test(name))) return name;
    throw userError(404, `Could not find datastore: ${name}.`, 'NotFound');
  };
  return [
    route('workspace', 'GET', /^\/WS$/, ({ origin }) => describeWorkspace(identity, origin)),
    route('discovery', 'GET', exactly(`/${identity.region}/discovery`), ({ origin }) =>
      json({ api: origin, history: origin }),
    ),
    route('asset.read', 'GET', /^\/WS\/computes\/([^/]+)$/, (_call, name) => {
      const compute = findCompute(service, name);
      if (!compute) throw userError(404, `Compute ${name} was not found.`, 'NotFound', 'ComputeNotFound');
      return json(describeCompute(identity, name, compute));
    }),
    route('asset.read', 'GET', /^\/WS\/datastores$/, ({ origin, query }) => {
      const names = query.get('isDefault') === 'true' ? [defaultDatastore] : datastores;
      return json({ value: names.map((name) => describeDatastore(service, origin, name, defaultDatastore)) });
    }),
    route('asset.read', 'GET', /^\/WS\/datastores\/([^/]+)$/, ({ origin }, name) =>
      json(describeDatastore(service, origin, datastore(name), defaultDatastore)),
    ),
    route('asset.read', 'POST', /^\/WS\/datastores\/([^/]+)\/listSecrets$/, (_call, name) =>
      json({
        secretsType: 'Sas',
        sasToken: signature(service, containerOf(datastore(name)), 'racwl', accountOf(service, name)),
      }),
    ),
  ];
}

export function findCompute({ inventory: { computes } }: Service, name: string): Required<Compute> | undefined {
  if (computes && !Object.hasOwn(computes, name)) return undefined;
  return { vmSize: 'STANDARD_DS3_V2', vmPriority: 'Dedicated', maxNodeCount: 100, errors: null, ...computes?.[name] };
}

function describeWorkspace(identity: Identity, origin: string): Reply {
  const { id, path, region } = identity;
  const properties = {
    workspaceId: guidOf(path),
    provisioningState: 'Succeeded',
    discoveryUrl: `${origin}/${region}/discovery`,
    mlFlowTrackingUri: trackingUri(identity, origin),
  };
  return json({ id: path, name: id.name, type: RESOURCE_TYPE, location: region, properties });
}

function describeCompute(
  { path }: Identity,
  name: string,
  { vmSize, vmPriority, maxNodeCount, errors }: Required<Compute>,
): object {
  const scaleSettings = { minNodeCount: 0, maxNodeCount, nodeIdleTimeBeforeScaleDown: 'PT2M' };
  const cluster = { vmSize, vmPriority, scaleSettings, allocationState: 'Steady', currentNodeCount: 0, errors };
  const properties = { computeType: 'AmlCompute', provisioningState: 'Succeeded', properties: cluster };
  return { id: `${path}/computes/${name}`, name, type: `${RESOURCE_TYPE}/computes`, properties };
}

/** In Azure, `endpoint` is a suffix such as `core.windows.net`. Here it is a host, and the account starts the path. */
function describeDatastore(service: Service, origin: string, name: string, defaultDatastore: string): object {
  const [protocol, endpoint] = origin.split('://');
  const properties = {
    datastoreType: 'AzureBlob',
    isDefault: name === defaultDatastore,
    accountName: accountOf(service, name),
    containerName: containerOf(name),
    endpoint,
    protocol,
    credentials: { credentialsType: 'Sas' },
  };
  return { id: `${service.identity.path}/datastores/${name}`, name, type: `${RESOURCE_TYPE}/datastores`, properties };
}
